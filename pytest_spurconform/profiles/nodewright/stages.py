"""The Pods or Jobs that run a package's stages."""

import json

from pytest_spurconform import Rule, Trial
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.kube.watch import Watch
from pytest_spurconform.profiles.nodewright.activity import Activity
from pytest_spurconform.profiles.nodewright.custom_resource import CustomResource
from pytest_spurconform.profiles.nodewright.packages import VERSION
from pytest_spurconform.testing.objects import title_of

_STAGES = ("pods", "jobs")


class Stages:
    def __init__(self, trial: Trial, resource: CustomResource, nodes: Watch, activity: Activity) -> None:
        self._trial = trial
        self._kube = trial.deployment.kube
        self._judge = trial.judge
        self._operator = trial.deployment["operator"]
        self._resource = resource
        self._nodes = nodes
        self._activity = activity
        self._stalled: frozenset[str] = frozenset()
        self._stalls_interrupts = False
        self._owned = f"{resource.group}/name={resource.name}"
        self._jobs = trial.objects.watch("batch/v1", "Job", self._operator.namespace, labels=self._owned)
        self._pods = trial.objects.watch("v1", "Pod", self._operator.namespace, labels=self._owned)

    def phase_of(self, pod: Json) -> str:
        """What the kubelet makes of a pod."""
        if self._package_of(pod) in self._stalled or (self._stalls_interrupts and self._is_interrupt(pod)):
            return "Pending"
        # A Job's stage is over when its pod is. A bare pod's is over when its init containers are.
        return "Succeeded" if _job_of(pod) else "Running"

    def stall(self, *packages: str) -> None:
        """Their stages do not end until `let_run`, as when an image is slow to pull."""
        self._stalled |= set(packages)

    def stall_interrupts(self) -> None:
        self._stalls_interrupts = True

    def let_run(self, package: str) -> None:
        self._stalled -= {package}
        self._judge.note("test", "change", f"lets the stages of {package} end")
        for pod in self._pods.resource.list(self._operator.namespace, self._owned):
            if self._package_of(pod) == package:
                self._trial.nodes.set_phase(pod, self.phase_of(pod))

    def on(self, node: str, package: str | None = None) -> list[Json]:
        """Each Job or Pod that has been made for the node. A Job and its pods count as one."""
        made: dict[str, Json] = {}
        for change in self._jobs.history + self._pods.history:
            stage = change.object
            pod = stage["spec"].get("template", stage)
            if pod["spec"].get("nodeName") == node and package in (None, self._package_of(pod)):
                job = name_of(stage) if stage["kind"] == "Job" else _job_of(stage)
                made.setdefault(job or stage["metadata"]["uid"], stage)
        return list(made.values())

    def wait_until_any_started(self, node: str, *packages: str) -> str:
        with self._judge.prerequisite("NW-4"):
            return self._judge.wait_for(
                f"a stage of {' or '.join(packages)} on {node}",
                lambda: next((package for package in packages if self.on(node, package)), None),
                observed=lambda: self._resource.describe(node),
            )

    def wait_until_installed(self, node: str, package: str) -> None:
        """For a package with no interrupt."""

        def progress() -> tuple[object, object]:
            annotations = (self._nodes.get(node) or {}).get("metadata", {}).get("annotations", {})
            state = json.loads(annotations.get(self._resource.key("nodeState"), "{}"))
            entry = state.get(f"{package}|{VERSION}", {})
            return entry.get("stage"), entry.get("state")

        with self._judge.prerequisite("NW-4"):
            self._judge.wait_for(
                f"{package} to be installed on {node}",
                lambda: progress() == ("config", "complete"),
                self._judge.timings["rollout"],
                lambda: f"its stage and state are {progress()}",
            )

    def wait_for_interrupt(self) -> Json:
        """Its pod, once the operator has had time to record that it runs."""
        with self._judge.prerequisite("NW-4"):
            pods = self._judge.wait_for(
                "an interrupt's pod",
                self._interrupts,
                self._judge.timings["rollout"],
                lambda: "none was made",
            )
        self._activity.let_settle()
        return pods[0]

    def lose(self, pod: Json) -> None:
        """Removes the pod, or its Job, which would replace it with no help from the operator."""
        job = _job_of(pod)
        watch = self._jobs if job else self._pods
        stage = self._judge.wait_for("the stage's Pod or Job", lambda: watch.get(job or name_of(pod)))

        def proof() -> str | None:
            deleted = [
                change.object["metadata"]["uid"] for change in watch.history if change.type == "DELETED"
            ]
            return f"{watch} saw it go" if stage["metadata"]["uid"] in deleted else None

        self._kube.delete(stage, grace=0)
        self._judge.fault(f"{title_of(stage)} is removed before it ends", proof)

    def lag_behind(self) -> Rule:
        """Stalls the operator's watches of Pods and Jobs at their next event."""
        return self._operator.api.freeze(resource=_STAGES, must_fire=False)

    def expect_interrupt_again(self, lost: Json) -> None:
        self._judge.expect(
            "a new pod runs the interrupt",
            lambda: [pod for pod in self._interrupts() if pod["metadata"]["uid"] != lost["metadata"]["uid"]],
            observed=lambda: f"nothing replaced {name_of(lost)}",
        )

    def expect_started(self, node: str, package: str) -> None:
        self._judge.expect(
            f"a stage of {package} starts on {node}",
            lambda: self.on(node, package),
            observed=lambda: f"{package} never started; {node} reads {self._resource.status_of(node)}",
        )

    def expect_none(self, node: str, meanwhile: str, package: str | None = None) -> None:
        def first() -> str | None:
            return next((f"{title_of(stage)} ran a stage" for stage in self.on(node, package)), None)

        self._activity.expect_throughout(
            f"no stage of {package or 'any package'} on {node} {meanwhile}", first
        )

    def expect_only_one(self, node: str, lag: Rule) -> None:
        def excess() -> str | None:
            made = self.on(node)
            return f"{len(made)} were made: {', '.join(map(title_of, made))}" if len(made) > 1 else None

        if self._operator.api.watches(resource=_STAGES):  # a build with no such watch has no cache to lag
            lag.wait_until_fired()
            self._judge.fault(lag.description, lag.proof)
        # One window, since a build that tries the same name again on each pass is never at rest.
        self._judge.expect_never(
            f"one Pod or Job runs the stage on {node}", excess, self._judge.timings["hold"]
        )

    def _interrupts(self) -> list[Json]:
        return [pod for pod in self._pods.objects if self._is_interrupt(pod)]

    def _is_interrupt(self, pod: Json) -> bool:
        return self._label(pod, "interrupt") == "True" or self._label(pod, "stage") == "interrupt"

    def _package_of(self, pod: Json) -> str:
        return self._label(pod, "package").removesuffix(f"-{VERSION}")

    def _label(self, pod: Json, name: str) -> str:
        return str(pod["metadata"].get("labels", {}).get(f"{self._resource.group}/{name}", ""))


def _job_of(pod: Json) -> str | None:
    owners = pod["metadata"].get("ownerReferences", [])
    return next((owner["name"] for owner in owners if owner["kind"] == "Job"), None)
