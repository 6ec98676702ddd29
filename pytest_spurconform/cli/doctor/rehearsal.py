"""Offers a bundle to the API server of a throwaway cluster, which knows best what it would refuse."""

import copy
from collections.abc import Iterator

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import poll
from pytest_spurconform.deploy import manifests
from pytest_spurconform.deploy.bundle import Bundle
from pytest_spurconform.kube.client import ApiError, Json, Kube, containers_of, is_true, name_of

_ESTABLISH_SECONDS = 30
_NEEDED_BY_PODS = ("Namespace", manifests.CRD, "ServiceAccount", "PriorityClass", "RuntimeClass")


class Rehearsal:
    """It creates only what others are checked against. The rest is a dry run, so nothing starts."""

    def __init__(self, kube: Kube, bundle: Bundle) -> None:
        self._kube = kube
        self._bundle = bundle

    def refused_objects(self) -> Iterator[str]:
        objects = self._bundle.objects
        for obj in objects:
            if obj["kind"] == "Namespace":
                yield from self._offer(obj)
        for name in {obj["metadata"].get("namespace", "default") for obj in objects}:
            yield from self._offer({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
            account = {"name": "default", "namespace": name}
            yield from self._offer({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
        for crd in self._bundle.crds:
            yield from self._install_crd(crd)
        for obj in objects:
            if obj["kind"] not in ("Namespace", manifests.CRD):
                yield from self._offer(_with_images(obj) if self._bundle.is_component(obj) else obj)

    def refused_pod(self, component: str) -> Iterator[str]:
        """Admission, and so Pod Security, judges a pod and not its template."""
        workload = _with_images(self._bundle.workloads[component])
        template = workload["spec"]["template"]
        for claim in workload["spec"].get("volumeClaimTemplates", []):
            template["spec"].setdefault("volumes", []).append({"name": name_of(claim), "emptyDir": {}})
        place = {"name": name_of(workload), "namespace": workload["metadata"]["namespace"]}
        metadata = template.get("metadata", {}) | place
        yield from self._offer(template | {"apiVersion": "v1", "kind": "Pod", "metadata": metadata})

    def refused_sample(self, obj: Json) -> str | None:
        """Only for its own fields: its namespace, what it names and its conversion webhook are not there yet."""
        try:
            resource = self._kube.resource(obj["apiVersion"], obj["kind"])
        except HarnessError:  # its CRD was refused, which has been told
            return None
        sample = copy.deepcopy(obj)
        sample["metadata"].pop("namespace", None)
        try:
            self._kube.request(
                "POST", resource.path("default"), sample, dryRun="All", fieldValidation="Strict"
            )
        except ApiError as error:
            return str(error) if error.status in (400, 422) else None
        return None

    def _install_crd(self, crd: Json) -> list[str]:
        refusals = list(self._offer(crd))
        if not refusals:
            self._kube.learn(crd)
            if not poll(lambda: is_true(self._kube.refresh(crd), "Established"), _ESTABLISH_SECONDS):
                return [
                    f"{manifests.title_of(crd)} is never established; give it names that no other CRD has"
                ]
        return refusals

    def _offer(self, obj: Json) -> Iterator[str]:
        try:
            resource = self._kube.resource(obj["apiVersion"], obj["kind"])
        except HarnessError:  # a kind that is not served, which the bundle has told of
            return
        path = resource.path(obj["metadata"].get("namespace"))
        try:
            self._kube.request("POST", path, obj, dryRun="" if obj["kind"] in _NEEDED_BY_PODS else "All")
        except ApiError as error:
            if error.status != 409:
                yield f"{manifests.title_of(obj)} would be refused, so correct or omit it: {error}"


def _with_images(workload: Json) -> Json:
    """A target gives the image or the program of a container that names none."""
    workload = copy.deepcopy(workload)
    for container in containers_of(manifests.pod_spec_of(workload)):
        container["image"] = container.get("image") or "given-by-the-target"
    return workload
