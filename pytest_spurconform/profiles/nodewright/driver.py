"""NodeWright's vocabulary. It serves Skyhook, whose stages are Pods, and NodeWright, whose stages are Jobs."""

from pytest_spurconform import Deadline, Trial
from pytest_spurconform.kube.client import ApiError, Json
from pytest_spurconform.profiles.nodewright.activity import Activity
from pytest_spurconform.profiles.nodewright.condition import BARRIER, BlockedCondition
from pytest_spurconform.profiles.nodewright.cordons import Cordons
from pytest_spurconform.profiles.nodewright.crd import Crd
from pytest_spurconform.profiles.nodewright.custom_resource import CustomResource
from pytest_spurconform.profiles.nodewright.drain import Drain
from pytest_spurconform.profiles.nodewright.events import Events
from pytest_spurconform.profiles.nodewright.log import Log
from pytest_spurconform.profiles.nodewright.packages import package
from pytest_spurconform.profiles.nodewright.progress import Progress
from pytest_spurconform.profiles.nodewright.stages import Stages
from pytest_spurconform.profiles.nodewright.text import mentioned
from pytest_spurconform.profiles.nodewright.workloads import Workloads

_SELECTED = "spurconform.io/selected"
_TOUCHED = "spurconform.io/touched"
_TUNING = "tuning"
_INVALID = (400, 403, 422)  # as a webhook or the CRD's own rules refuse an object


class NodeWright:
    """One test's custom resource: `apply()` makes it, and the other calls are about it."""

    package = staticmethod(package)

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._judge = trial.judge
        self._nodes = trial.nodes
        self.operator = trial.deployment["operator"]
        self.custom_resource = CustomResource(trial)
        self._nodes.labels = {_SELECTED: self.custom_resource.name}
        selected = trial.objects.watch("v1", "Node", labels=f"{_SELECTED}={self.custom_resource.name}")
        self.activity = Activity(trial)
        self.workloads = Workloads(trial, self.activity, self.custom_resource.name)
        self.stages = Stages(trial, self.custom_resource, selected, self.activity)
        self._nodes.phase_of = self.stages.phase_of
        self.progress = Progress(
            trial, self.custom_resource, selected, self.workloads, self.stages, self.activity
        )
        self.cordons = Cordons(trial, selected, self.activity)
        self.drain = Drain(trial, self.custom_resource)
        self.log = Log(trial, self.activity, self.touch)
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
        packages: Json | None = None,
    ) -> None:
        """Makes the resource, with one package or with `packages`, for every selected node."""
        packages = packages or {_TUNING: package(interrupt=interrupt)}
        if uninstalled_dependency:
            base = package() | {"uninstall": {"enabled": True, "apply": True}}
            packages = packages | {"base": base, "child": package("base")}
        spec = self._spec(packages, budget=budget, protects=protects)
        if drain_timeout:
            spec["drainConfig"] = {"timeout": f"{drain_timeout.seconds * 1000:.0f}ms"}
        self.workloads.wait_for_phases()
        created = self.custom_resource.create(spec)
        if drain_timeout:
            with self._judge.prerequisite("NW-26"):
                is_kept = "drainConfig" in created["spec"]
                self._judge.expect_that("the CRD has spec.drainConfig", is_kept, "the API server pruned it")

    def apply_another(self) -> CustomResource:
        """A second resource for the same nodes. It interrupts them too, and protects no pod."""
        other = CustomResource(self._trial)
        other.create(self._spec({"other": package(interrupt=True)}, budget=None, protects=False))
        return other

    def try_to_apply(self, packages: Json) -> str:
        """Returns the API server's refusal, or nothing."""
        try:
            self.apply(packages=packages)
        except ApiError as error:
            if error.status not in _INVALID:
                raise
            return str(error)
        return ""

    def wait_until_slot_taken(self, held: str) -> None:
        """A build may record the slot only after the cordon, and need a second pass for it after a conflict."""
        self.progress.wait_until_cordoned(held)
        self.activity.let_settle()

    def add_package(self, name: str) -> None:
        self.custom_resource.patch({"spec": {"packages": {name: package()}}}, f"adds the package {name}")

    def upgrade(self) -> None:
        self.workloads.wait_for_phases()
        patch = {"spec": {"packages": {_TUNING: {"version": "2.0.0"}}}}
        self.custom_resource.patch(patch, f"raises the version of {_TUNING}")

    def ignore(self, node: str) -> None:
        self._nodes.label(node, {f"{self.custom_resource.group}/ignore": "true"})
        self._judge.note("test", "change", f"labels {node} to be ignored")

    def deselect(self, node: str) -> None:
        self._nodes.label(node, {_SELECTED: None})
        self._judge.note("test", "change", f"takes the selected label off {node}")

    def remove_dependent_package(self) -> None:
        self.custom_resource.patch({"spec": {"packages": {"child": None}}}, "removes the package child")

    def pause(self) -> None:
        """Pauses the resource, and expects the operator to say so."""
        self._annotate({f"{self.custom_resource.group}/pause": "true"}, "pauses")
        self.progress.expect_status("paused")

    def resume(self) -> None:
        self._annotate({f"{self.custom_resource.group}/pause": None}, "resumes")

    def disable(self) -> None:
        """Disables the resource, and expects the operator to say so."""
        self._annotate({f"{self.custom_resource.group}/disable": "true"}, "disables")
        self.progress.expect_status("disabled")

    def enable(self) -> None:
        self._annotate({f"{self.custom_resource.group}/disable": None}, "enables")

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

    def expect_told_of(self, name: str, refusal: str) -> None:
        def is_told() -> bool:
            conditions = self.custom_resource.latest.get("status", {}).get("conditions") or []
            texts = [refusal, *(one.get("message", "") for one in conditions)]
            return bool(mentioned([name], "\n".join(texts)) or self.log.about([name]))

        self._judge.expect(
            f"a refusal of the resource, a condition or the log names {name}",
            is_told,
            observed=lambda: "the resource was accepted, and nothing names it",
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

    def _spec(self, packages: Json, *, budget: int | None, protects: bool) -> Json:
        return {
            "nodeSelectors": {"matchLabels": {_SELECTED: self.custom_resource.name}},
            "podNonInterruptLabels": {"matchLabels": self.workloads.protected_labels} if protects else {},
            "additionalTolerations": [self._nodes.toleration],
            "interruptionBudget": {"count": budget} if budget else {},
            "packages": packages,
        }

    def _annotate(self, annotations: Json, doing: str) -> Json:
        return self.custom_resource.patch({"metadata": {"annotations": annotations}}, doing)
