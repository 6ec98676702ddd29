"""NodeWright's vocabulary. It serves Skyhook, whose stages are Pods, and NodeWright, whose stages are Jobs."""

from typing import ClassVar

from pytest_spurconform import Deadline, Trial
from pytest_spurconform.kube.client import Json
from pytest_spurconform.profiles.forwarding import Forwarding, moved_to
from pytest_spurconform.profiles.nodewright.activity import Activity
from pytest_spurconform.profiles.nodewright.condition import BARRIER, BlockedCondition
from pytest_spurconform.profiles.nodewright.crd import Crd
from pytest_spurconform.profiles.nodewright.custom_resource import CustomResource
from pytest_spurconform.profiles.nodewright.events import Events
from pytest_spurconform.profiles.nodewright.progress import Progress
from pytest_spurconform.profiles.nodewright.workloads import IMAGE, Workloads

_SELECTED = "spurconform.io/selected"
_TOUCHED = "spurconform.io/touched"


class NodeWright(Forwarding):
    """One test's custom resource: `apply()` makes it, and the other calls are about it."""

    _moved: ClassVar = {
        "resource": "custom_resource.latest",
        "history": "custom_resource.versions",
        "add_pod": "workloads.add",
        "close": "workloads.remove_lingering",
        **moved_to("_trial", "deployment", "objects", "nodes", "judge"),
        **moved_to("_trial.deployment", "kube", "timings"),
        **moved_to("custom_resource", "name", "group"),
        **moved_to("activity", "expect_throughout"),
        **moved_to("workloads", "pods", "finish", "delete"),
        **moved_to("crd", "spec_schema", "expect_barrier_described"),
        **moved_to("progress", "expect_cordoned", "expect_cordon_kept", "expect_undisturbed"),
        **moved_to("progress", "expect_started", "expect_complete", "expect_ready"),
        **moved_to("progress", "expect_no_drain_clock", "expect_drain_to_time_out"),
        **moved_to("condition", "expect_blocked", "expect_dependency_blocked", "expect_message"),
        **moved_to("condition", "expect_unchanged", "expect_no_writes", "expect_cleared", "ever_blocked"),
        **moved_to("events", "warnings", "expect_warning", "expect_pods_named", "expect_no_repeats"),
        **moved_to("events", "expect_at_most", "drain_timeout_warning"),
    }

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._judge = trial.judge
        self._nodes = trial.nodes
        self.operator = trial.deployment["operator"]
        self.custom_resource = CustomResource(trial)
        self._nodes.labels = {_SELECTED: self.custom_resource.name}
        self._nodes.phase_of = _phase_of
        self.activity = Activity(trial)
        self.workloads = Workloads(trial, self.activity, self.custom_resource.name)
        self.progress = Progress(trial, self.custom_resource, self.workloads, self.activity)
        self.condition = BlockedCondition(trial, self.custom_resource, self.activity)
        self.events = Events(trial, self.custom_resource, self.activity, self.touch)
        self.crd = Crd(trial, self.custom_resource)

    def add_held_node(self) -> tuple[str, Json]:
        """A node and its protected pod. The node is selected only once the pod is there."""
        is_under_way = self.custom_resource.exists
        node = self._nodes.create(labels={} if is_under_way else None)
        pod = self.workloads.add(node)
        if is_under_way:
            self.workloads.wait_for_phases()
            self._nodes.label(node, self._nodes.labels)
        return node, pod

    def apply(
        self,
        *,
        budget: int | None = None,
        interrupt: bool = True,
        protects: bool = True,
        uninstalled_dependency: bool = False,
        drain_timeout: Deadline | None = None,
    ) -> None:
        """Makes the resource, with one package for every selected node."""
        package: Json = {"version": "1.0.0", "image": IMAGE}
        packages = {"tuning": package | ({"interrupt": {"type": "reboot"}} if interrupt else {})}
        if uninstalled_dependency:
            packages["base"] = package | {"uninstall": {"enabled": True, "apply": True}}
            packages["child"] = package | {"dependsOn": {"base": "1.0.0"}}
        spec = {
            "nodeSelectors": {"matchLabels": {_SELECTED: self.custom_resource.name}},
            "podNonInterruptLabels": {"matchLabels": self.workloads.protected_labels} if protects else {},
            "additionalTolerations": [self._nodes.toleration],
            "interruptionBudget": {"count": budget} if budget else {},
            "packages": packages,
        }
        if drain_timeout:
            spec["drainConfig"] = {"timeout": f"{drain_timeout.seconds * 1000:.0f}ms"}
        self.workloads.wait_for_phases()
        created = self.custom_resource.create(spec)
        if drain_timeout:
            with self._judge.prerequisite("NW-26"):
                is_kept = "drainConfig" in created["spec"]
                self._judge.expect_that("the CRD has spec.drainConfig", is_kept, "the API server pruned it")

    def deselect(self, node: str) -> None:
        self._nodes.label(node, {_SELECTED: None})
        self._judge.note("test", "change", f"takes the selected label off {node}")

    def remove_dependent_package(self) -> None:
        self.custom_resource.patch({"spec": {"packages": {"child": None}}}, "removes the package child")

    def pause(self) -> None:
        """Pauses the resource, and expects the operator to say so."""
        self._annotate({f"{self.custom_resource.group}/pause": "true"}, "pauses")
        self.progress.expect_paused()

    def resume(self) -> None:
        self._annotate({f"{self.custom_resource.group}/pause": None}, "resumes")

    def touch(self, node: str | None = None) -> None:
        """Gives the resource, or a node, a new version. That brings on a pass."""
        mark = {_TOUCHED: self._trial.objects.name("at")}
        reaction = self._judge.timings["reaction"]
        if node:
            self._nodes.label(node, mark)
            touched = self._trial.deployment.kube.nodes.get(node)
            if touched:
                self.activity.let_see("nodes", touched, reaction)
        else:
            self.activity.let_see(self.custom_resource.type.plural, self._annotate(mark, "touches"), reaction)

    def expect_nothing_reported(self, node: str) -> None:
        self.activity.expect_throughout(
            f"no Blocked condition, and no Warning on the resource or on {node}",
            lambda: self.condition.ever_blocked() or self.events.excess(0) or self.events.excess(0, node),
        )

    def expect_takeover(self) -> None:
        """The condition, which another reason had, comes to have the barrier's."""
        blocked = self.condition.observe(BARRIER)
        observed = self.condition.describe()
        if not blocked:  # a fresh hold tells a missed takeover from a build that reports no hold at all
            self.add_held_node()
            self.condition.wait_until_blocked()
        self._judge.expect_that(f"the condition's reason becomes {BARRIER}", blocked, observed)

    def expect_one_warning(self, *, earlier: int, since: float) -> None:
        """The resource gets one more than `earlier`, or two if the operator shows that it repeated the pass."""
        self.events.expect_warning(beyond=earlier)
        self.events.expect_no_repeats(earlier=earlier)
        # A repeated pass may warn before it writes, so this is judged only after those windows.
        transitions = {blocked.since for blocked in self.condition.with_reason(BARRIER)}
        has_repeated = len(transitions) > 1 or self.activity.has_wasted_a_write(since)
        excess = self.events.excess(earlier + (2 if has_repeated else 1))
        self._judge.expect_that("it gets one Warning, unless a write had to be repeated", not excess, excess)

    def _annotate(self, annotations: Json, doing: str) -> Json:
        return self.custom_resource.patch({"metadata": {"annotations": annotations}}, doing)


def _phase_of(pod: Json) -> str:
    # A Job's stage is over when its pod is. A bare pod's is over when its init containers are.
    owners = [owner["kind"] for owner in pod["metadata"].get("ownerReferences", [])]
    return "Succeeded" if "Job" in owners else "Running"
