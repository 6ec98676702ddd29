"""What a test sets up and changes: the custom resource, and the pods on its nodes."""

import time
from collections.abc import Callable

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.testing.trial import Trial

BARRIER = "NonInterruptPodsRunning"
_SELECTED, _PROTECTED = "spurconform.io/selected", "spurconform.io/protected"
_LINGERING, _TOUCHED = "spurconform.io/lingering", "spurconform.io/touched"
_IMAGE = "spurconform.invalid/nothing"  # nothing runs on a simulated Node


class Scene:
    def __init__(self, trial: Trial) -> None:
        deployment = trial.deployment
        objects = trial.objects
        nodes = trial.nodes
        trial.at_end(self.close)
        self.deployment, self.objects, self.nodes = deployment, objects, nodes
        self.kube, self.judge, self.timings = deployment.kube, trial.judge, deployment.timings
        self.operator = deployment["operator"]
        self.group, kind = deployment.settings["group"], deployment.settings["kind"]
        self.name = names.fresh("rollout")
        self.pods: list[Json] = []
        self._type = self.kube.resource(f"{self.group}/v1alpha1", kind)
        self._made: Json | None = None
        self._resources = objects.watch(self._type.api_version, kind, fields=f"metadata.name={self.name}")
        self._pods = objects.watch("v1", "Pod", labels=_PROTECTED)
        nodes.labels = {_SELECTED: self.name}
        nodes.phase_of = _phase_of

    @property
    def resource(self) -> Json:
        return self._resources.get(self.name) or {}

    @property
    def history(self) -> list[Json]:
        """Every version of the resource, oldest first."""
        return self._resources.versions(self.name)

    def add_pod(
        self,
        node: str,
        name: str | None = None,
        *,
        namespace: str | None = None,
        phase: str = "Running",
        protected: bool = True,
        lingers: bool = False,
    ) -> Json:
        """Puts a workload on the node. One that `lingers` stays there after its eviction."""
        metadata = {
            "name": name or names.fresh("training" if protected else "bystander"),
            "namespace": namespace or self.objects.namespace,
            "labels": {_PROTECTED: self.name if protected else "no"},
            "annotations": self.nodes.in_phase(phase),
            "finalizers": [_LINGERING] if lingers else [],
        }
        containers = [{"name": "work", "image": _IMAGE}]
        spec = {"nodeName": node, "containers": containers, "tolerations": [self.nodes.toleration]}
        pod = self.objects.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        self.pods.append(pod)
        return pod

    def add_held_node(self) -> tuple[str, Json]:
        """A node and its protected pod. The node is selected only once the pod is there."""
        node = self.nodes.create(labels={} if self._made else None)
        pod = self.add_pod(node)
        if self._made:
            self._wait_for_pods()
            self.nodes.label(node, self.nodes.labels)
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
        package: Json = {"version": "1.0.0", "image": _IMAGE}
        packages = {"tuning": package | ({"interrupt": {"type": "reboot"}} if interrupt else {})}
        if uninstalled_dependency:
            packages["base"] = package | {"uninstall": {"enabled": True, "apply": True}}
            packages["child"] = package | {"dependsOn": {"base": "1.0.0"}}
        spec = {
            "nodeSelectors": {"matchLabels": {_SELECTED: self.name}},
            "podNonInterruptLabels": {"matchLabels": {_PROTECTED: self.name}} if protects else {},
            "additionalTolerations": [self.nodes.toleration],
            "interruptionBudget": {"count": budget} if budget else {},
            "packages": packages,
        }
        if drain_timeout:
            spec["drainConfig"] = {"timeout": f"{drain_timeout.seconds * 1000:.0f}ms"}
        self._wait_for_pods()
        identity = {"apiVersion": self._type.api_version, "kind": self._type.kind}
        self._made = self.objects.create(identity | {"metadata": {"name": self.name}, "spec": spec})
        if drain_timeout:
            kept = "drainConfig" in self._made["spec"]
            self.judge.expect_that("the CRD has spec.drainConfig", kept, "the API server pruned the field")

    def finish(self, pod: Json) -> None:
        self.nodes.set_phase(pod, "Succeeded")
        self._wait_for_phase(pod, "Succeeded")

    def delete(self, pod: Json) -> None:
        self.kube.delete(pod)
        self.judge.wait_for(f"{qualified(pod)} to be gone", lambda: not self._current(pod))

    def deselect(self, node: str) -> None:
        self.nodes.label(node, {_SELECTED: None})
        self.judge.note("test", "change", f"takes the selected label off {node}")

    def remove_dependent_package(self) -> None:
        self._patch({"spec": {"packages": {"child": None}}}, "removes the package child")

    def pause(self) -> None:
        """Pauses the resource, and expects the operator to say so."""
        self._patch({"metadata": {"annotations": {f"{self.group}/pause": "true"}}}, "pauses")
        self.judge.expect(
            "the status reads paused",
            lambda: self.resource.get("status", {}).get("status") == "paused",
            observed=lambda: f"it reads {self.resource.get('status', {}).get('status')}",
        )

    def resume(self) -> None:
        self._patch({"metadata": {"annotations": {f"{self.group}/pause": None}}}, "resumes")

    def touch(self, node: str | None = None) -> None:
        """Gives the resource, or a node, a new version. That brings on a pass."""
        mark = {_TOUCHED: names.fresh("at")}
        if node:
            self.nodes.label(node, mark)
        else:
            self._patch({"metadata": {"annotations": mark}}, "touches")

    def expect_throughout(self, what: str, violation: Callable[[], object]) -> None:
        """Watches for `hold`, and beyond that while the operator is still acting, as on a busy machine."""
        hold, grace = self.timings["hold"], self.timings["reaction"]
        self.judge.expect_never(what, violation, hold)
        self.judge.observe(lambda: violation() or not self._is_acting(hold.seconds / 2), grace)
        found = violation()
        self.judge.expect_that(what, not found, found)

    def spec_schema(self) -> Json:
        """The fields of `spec`, as the installed CRD describes them."""
        crds = self.kube.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition")
        crd = crds.get(f"{self._type.plural}.{self.group}")
        assert crd
        version = next(one for one in crd["spec"]["versions"] if one["name"] == "v1alpha1")
        spec = version["schema"]["openAPIV3Schema"].get("properties", {}).get("spec", {})
        return dict(spec.get("properties", {}))

    def close(self) -> None:
        for pod in self.pods:
            if pod["metadata"].get("finalizers"):
                self.kube.delete(pod, force=True)

    def _is_acting(self, seconds: float) -> bool:
        recently = time.monotonic() - seconds
        # Events and Leases may be written on every pass, and so say nothing of work in hand.
        return any(
            not call.ended or (call.ended > recently and call.facts["resource"] not in ("events", "leases"))
            for call in self.operator.api.calls(verb=["list", "create", "update", "patch", "delete"])
        )

    def _patch(self, patch: Json, doing: str) -> None:
        if not self._made:
            raise HarnessError("there is no resource yet; call apply() first")
        self.kube.patch(self._made, patch)
        self.judge.note("test", "change", f"{doing}: {self.name}")

    def _current(self, pod: Json) -> Json | None:
        return self._pods.get(name_of(pod), pod["metadata"]["namespace"])

    def _wait_for_pods(self) -> None:
        for pod in self.pods:
            if current := self._current(pod) or self.kube.refresh(pod):
                self._wait_for_phase(pod, self.nodes.wanted_phase(current))

    def _wait_for_phase(self, pod: Json, phase: str) -> None:
        current = self.judge.wait_for(
            f"{qualified(pod)} to be {phase}",
            lambda: seen if (seen := self._current(pod)) and seen["status"]["phase"] == phase else None,
        )
        # Watches keep no order among themselves, so what the test does next could overtake the pod.
        # A build need not watch pods, and so it is no error if this version is never sent to it.
        api, version = self.operator.api, current["metadata"]["resourceVersion"]
        if api.watches(resource="pods", namespace=""):
            self.judge.observe(lambda: api.events(resource="pods", version=version), self.timings["hold"])


def qualified(pod: Json) -> str:
    return f"{pod['metadata']['namespace']}/{name_of(pod)}"


def _phase_of(pod: Json) -> str:
    # A Job's stage is over when its pod is. A bare pod's is over when its init containers are.
    owners = [owner["kind"] for owner in pod["metadata"].get("ownerReferences", [])]
    return "Succeeded" if "Job" in owners else "Running"
