"""What the operator does to a node: cordon, drain, stages, uncordon."""

from collections.abc import Callable, Iterator

from pytest_spurconform import Deadline, Trial
from pytest_spurconform.kube.client import Json, condition, is_true, name_of
from pytest_spurconform.kube.watch import Watch
from pytest_spurconform.profiles.nodewright.activity import Activity
from pytest_spurconform.profiles.nodewright.custom_resource import CustomResource
from pytest_spurconform.profiles.nodewright.stages import Stages
from pytest_spurconform.profiles.nodewright.workloads import Workloads, namespaced_name
from pytest_spurconform.testing.objects import title_of

_BY_NODE = ("nodeStatus", "nodeState", "nodePriority", "nodeBootIds")


class Progress:
    def __init__(
        self,
        trial: Trial,
        resource: CustomResource,
        nodes: Watch,
        workloads: Workloads,
        stages: Stages,
        activity: Activity,
    ) -> None:
        self._judge = trial.judge
        self._operator = trial.deployment["operator"]
        self._resource = resource
        self._workloads = workloads
        self._activity = activity
        self._nodes = nodes
        self._stages = stages

    def wait_until_cordoned(self, *nodes: str) -> None:
        with self._judge.prerequisite("NW-2"):
            self.expect_cordoned(*nodes)

    def wait_until_started(self, node: str) -> None:
        """For a node that nothing holds."""
        with self._judge.prerequisite("NW-4"):
            self.expect_started(node)

    def wait_until_complete(self, *nodes: str, prerequisite: str = "NW-4") -> None:
        """For nodes that nothing holds."""
        with self._judge.prerequisite(prerequisite):
            for node in nodes:
                self.expect_complete(node)

    def wait_until_stages_done(self, node: str, resource: CustomResource | None = None) -> None:
        """The node reads complete, for this resource or another. It may still be cordoned."""
        owner = resource or self._resource
        with self._judge.prerequisite("NW-4"):
            self._judge.wait_for(
                f"{owner.name} to complete on {node}",
                lambda: owner.status_of(node) == "complete",
                self._judge.timings["rollout"],
                lambda: owner.describe(node),
            )

    def expect_cordoned(self, *nodes: str) -> None:
        def missing() -> list[str]:
            return [node for node in nodes if not any(self._cordon_states(node))]

        self._judge.expect(
            f"{' and '.join(nodes)} cordoned, with {self._resource.key('cordon')}",
            lambda: not missing(),
            observed=lambda: f"never cordoned: {self._resource.describe(*missing())}",
        )

    def expect_cordon_kept(self, node: str) -> None:
        def lapse() -> str | None:
            states = self._cordon_states(node)
            return None if all(states[states.index(True) :]) else f"{node} lost its cordon while held"

        self.expect_cordoned(node)
        self._activity.expect_throughout(f"{node} stays cordoned", lapse)

    def expect_undisturbed(self, *nodes: str) -> None:
        """Up to now, and for a while longer, no pod on the nodes is removed and no stage starts there."""
        self._activity.expect_throughout(
            f"no eviction and no stage on {' and '.join(nodes)}",
            lambda: next(self._disturbances(*nodes), None),
        )

    def expect_started(self, *nodes: str) -> None:
        def idle() -> list[str]:
            return [node for node in nodes if not self._stages.on(node)]

        self._judge.expect(
            f"a stage starts on {' and '.join(nodes)}",
            lambda: not idle(),
            observed=lambda: f"no stage started: {self._resource.describe(*idle())}",
        )

    def expect_complete(self, node: str, *, give_up: Callable[[], object] = bool) -> None:
        """The node has run its stages and takes pods again."""

        def describe() -> str:
            cause = give_up()
            return f"{self._resource.describe(node)}; {cause}" if cause else self._resource.describe(node)

        def is_schedulable() -> bool:
            latest = self._nodes.get(node)
            return latest is not None and not latest["spec"].get("unschedulable")

        self._judge.expect(
            f"{node} completes",
            lambda: self._resource.status_of(node) == "complete" and self._stages.on(node),
            self._judge.timings["rollout"],
            describe,
            give_up=give_up,
        )
        self._judge.expect(
            f"{node} is uncordoned", is_schedulable, observed=lambda: f"{node} is complete and still cordoned"
        )

    def expect_rollout_complete(self, last_node: str) -> None:
        self.expect_complete(last_node)
        self.expect_ready()

    def expect_ready(self, status: bool = True) -> None:
        def has_status() -> bool:
            latest = self._resource.latest
            return condition(latest, "Ready") is not None and is_true(latest, "Ready") == status

        self._judge.expect(
            f"Ready={status}",
            has_status,
            observed=lambda: f"Ready is {condition(self._resource.latest, 'Ready') or 'absent'}",
        )

    def expect_forgotten(self, node: str) -> None:
        def traces() -> list[str]:
            status = self._resource.latest.get("status", {})
            return [field for field in _BY_NODE if node in (status.get(field) or {})]

        self._judge.expect(
            f"the status no longer has {node}",
            lambda: not traces(),
            observed=lambda: f"it is still in {', '.join(traces())}",
        )

    def expect_status(self, wanted: str) -> None:
        def status() -> object:
            return self._resource.latest.get("status", {}).get("status")

        self._judge.expect(
            f"the status reads {wanted}", lambda: status() == wanted, observed=lambda: f"it reads {status()}"
        )

    def expect_no_drain_clock(self, node: str, within: Deadline, alarm: Callable[[], object]) -> None:
        """The node's drain has no start time and has not failed. `alarm` may add evidence that it has."""

        def ticking() -> object:
            if self._has_drain_begun(node):
                return f"{node} got {self._resource.key('drainStart')} while held"
            if any(
                self._resource.status_of(node, version) == "erroring" for version in self._resource.versions
            ):
                return f"{node} read erroring while held"
            return alarm()

        # Or the window could end before a slow build has come to the barrier.
        self._activity.let_settle()
        self._judge.expect_never(f"the drain clock of {node} does not run", ticking, within)

    def expect_drain_to_time_out(self, node: str, timeout: Deadline) -> None:
        def describe() -> str:
            clock = "has run" if self._has_drain_begun(node) else "has not run"
            return f"{self._resource.describe(node)}, and its clock {clock}"

        self._judge.expect(
            f"the drain of {node} starts its clock and then times out",
            lambda: self._has_drain_begun(node) and self._resource.status_of(node) == "erroring",
            timeout + self._judge.timings["reaction"],
            describe,
        )

    def _disturbances(self, *nodes: str) -> Iterator[str]:
        for node in nodes:
            for pod in self._workloads.on(node):
                yield from self._removals(pod)
            for stage in self._stages.on(node):
                yield f"{title_of(stage)} ran a stage on {node}"

    def _removals(self, pod: Json) -> Iterator[str]:
        calls = self._operator.api.calls(
            verb=["create", "delete"],  # an eviction is created
            resource="pods",
            namespace=pod["metadata"]["namespace"],
            name=name_of(pod),
        )
        for call in calls:
            yield f"the operator sent {call}"
        latest = self._workloads.latest(pod)
        if not latest or "deletionTimestamp" in latest["metadata"]:
            yield f"{namespaced_name(pod)} was deleted"

    def _cordon_states(self, node: str) -> list[bool]:
        return [self._is_cordoned(version) for version in self._nodes.versions(node)]

    def _is_cordoned(self, node: Json) -> bool:
        is_owned = node["metadata"].get("annotations", {}).get(self._resource.key("cordon")) == "true"
        return bool(is_owned and node["spec"].get("unschedulable"))

    def _has_drain_begun(self, node: str) -> bool:
        key = self._resource.key("drainStart")
        return any(key in seen["metadata"].get("annotations", {}) for seen in self._nodes.versions(node))
