"""What the operator does to a node: cordon, drain, stages, uncordon."""

from collections.abc import Callable, Iterator

from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.kube.client import Json, condition, is_true, name_of
from pytest_spurconform.profiles.nodewright.scene import Scene, qualified
from pytest_spurconform.testing.trial import Trial


class Progress(Scene):
    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        objects = trial.objects
        nodes = trial.nodes
        selector = ",".join(f"{key}={value}" for key, value in nodes.labels.items())
        self._nodes = objects.watch("v1", "Node", labels=selector)
        self._stages = [
            objects.watch(api_version, kind, self.operator.namespace, labels=f"{self.group}/name={self.name}")
            for api_version, kind in (("batch/v1", "Job"), ("v1", "Pod"))
        ]

    def expect_cordoned(self, *nodes: str) -> None:
        def missing() -> list[str]:
            return [node for node in nodes if not any(map(self._is_cordoned, self._nodes.versions(node)))]

        self.judge.expect(
            f"{' and '.join(nodes)} cordoned, with {self._key('cordon')}",
            lambda: not missing(),
            observed=lambda: f"never cordoned: {self._describe(*missing())}",
        )

    def expect_cordon_kept(self, node: str) -> None:
        def lapse() -> str | None:
            states = [self._is_cordoned(version) for version in self._nodes.versions(node)]
            return None if all(states[states.index(True) :]) else f"{node} lost its cordon while held"

        self.expect_cordoned(node)
        self.expect_throughout(f"{node} stays cordoned", lapse)

    def expect_undisturbed(self, *nodes: str) -> None:
        """Up to now, and for a while longer, no pod on the nodes is removed and no stage starts there."""
        self.expect_throughout(
            f"no eviction and no stage on {' and '.join(nodes)}",
            lambda: next((found for node in nodes for found in self._disturbances(node)), None),
        )

    def expect_started(self, *nodes: str) -> None:
        def idle() -> list[str]:
            return [node for node in nodes if not self._stage_on(node)]

        self.judge.expect(
            f"a stage starts on {' and '.join(nodes)}",
            lambda: not idle(),
            observed=lambda: f"no stage started: {self._describe(*idle())}",
        )

    def expect_complete(self, node: str, *, give_up: Callable[[], object] = bool) -> None:
        """The node has run its stages and takes pods again."""
        self.judge.expect(
            f"{node} completes",
            lambda: self._status_of(node) == "complete" and self._stage_on(node),
            self.timings["rollout"],
            lambda: f"{self._describe(node)}{f'; {why}' if (why := give_up()) else ''}",
            give_up=give_up,
        )
        self.judge.expect(
            f"{node} is uncordoned",
            lambda: (seen := self._nodes.get(node)) and not seen["spec"].get("unschedulable"),
            observed=lambda: f"{node} is complete and still cordoned",
        )

    def expect_ready(self, status: bool = True) -> None:
        self.judge.expect(
            f"Ready={status}",
            lambda: condition(self.resource, "Ready") and is_true(self.resource, "Ready") == status,
            observed=lambda: f"Ready is {condition(self.resource, 'Ready') or 'absent'}",
        )

    def expect_no_drain_clock(self, node: str, within: Deadline, alarm: Callable[[], object]) -> None:
        """The node's drain has no start time and has not failed. `alarm` may add evidence that it has."""

        def ticking() -> object:
            if self._drain_began(node):
                return f"{node} got {self._key('drainStart')} while held"
            if any(self._status_of(node, version) == "erroring" for version in self.history):
                return f"{node} read erroring while held"
            return alarm()

        self.judge.expect_never(f"the drain clock of {node} does not run", ticking, within)

    def expect_drain_to_time_out(self, node: str, timeout: Deadline) -> None:
        self.judge.expect(
            f"the drain of {node} starts its clock and then times out",
            lambda: self._drain_began(node) and self._status_of(node) == "erroring",
            timeout + self.timings["reaction"],
            lambda: (
                f"{self._describe(node)}, and its clock has {'' if self._drain_began(node) else 'not '}run"
            ),
        )

    def _disturbances(self, node: str) -> Iterator[str]:
        for pod in (pod for pod in self.pods if pod["spec"]["nodeName"] == node):
            name, namespace = name_of(pod), pod["metadata"]["namespace"]
            removals = self.operator.api.calls(
                verb=["create", "delete"], resource="pods", namespace=namespace, name=name
            )
            for call in removals:
                yield f"the operator sent {call}"
            if not (current := self._current(pod)) or "deletionTimestamp" in current["metadata"]:
                yield f"{qualified(pod)} was deleted"
        if stage := self._stage_on(node):
            yield f"{stage['kind']} {name_of(stage)} ran a stage on {node}"

    def _stage_on(self, node: str) -> Json | None:
        for stage in (change.object for watch in self._stages for change in watch.history):
            if stage["spec"].get("template", stage)["spec"].get("nodeName") == node:
                return stage
        return None

    def _key(self, name: str) -> str:
        return f"{self.group}/{name}_{self.name}"

    def _is_cordoned(self, node: Json) -> bool:
        is_owned = node["metadata"].get("annotations", {}).get(self._key("cordon")) == "true"
        return bool(is_owned and node["spec"].get("unschedulable"))

    def _drain_began(self, node: str) -> bool:
        key = self._key("drainStart")
        return any(key in seen["metadata"].get("annotations", {}) for seen in self._nodes.versions(node))

    def _status_of(self, node: str, version: Json | None = None) -> str | None:
        statuses: dict[str, str] = (version or self.resource).get("status", {}).get("nodeStatus") or {}
        return statuses.get(node)

    def _describe(self, *nodes: str) -> str:
        return ", ".join(f"{node} reads {self._status_of(node) or 'nothing'}" for node in nodes)
