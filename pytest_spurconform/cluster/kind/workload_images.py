"""The images of the pods that an operator makes, when a kind node cannot pull them."""

import contextlib
from collections.abc import Iterator

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import loading
from pytest_spurconform.history.records import Change
from pytest_spurconform.kube.client import ApiError, Json, Kube, name_of
from pytest_spurconform.kube.watch import Watch

_NOT_PULLED = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull")
_COPIED = "spurconform.io/copied-images"


class WorkloadImages:
    """Gives the nodes the engine's copy."""

    def __init__(self, kube: Kube, cluster: ClusterInfo) -> None:
        self._kube = kube
        self._cluster = cluster
        self._excused: set[str] = set()
        self.pending = Watch(kube.pods, fields="status.phase=Pending", on_change=self._notice)

    def begin_trial(self) -> None:
        self._excused = {pod["metadata"]["uid"] for pod in self.pending.objects}

    def require_all(self) -> None:
        """An operator is not to blame while one of this trial's pods waits for an image."""
        for pod in self.pending.objects:
            image = next(_missing_images(pod), None)
            if image and pod["metadata"]["uid"] not in self._excused:
                raise HarnessError(
                    f"pod {pod['metadata']['namespace']}/{name_of(pod)} cannot get the image {image}, so there is "
                    "no verdict. On kind, pods run for real: pull or build the image with your engine, use no "
                    "digest or pull policy Always, and let the deadline allow for copying it into the nodes. "
                    "On Linux, --spur-cluster local simulates such pods."
                )

    def _notice(self, change: Change) -> None:
        missing = set(_missing_images(change.object))
        if not missing or change.type == "DELETED":
            return
        loading.load(self._cluster, *missing)
        if copied := missing.intersection(loading.loaded(self._cluster)):
            # An edit makes the kubelet look again at once. Its backoff would outlast a test's deadline.
            mark = {"metadata": {"annotations": {_COPIED: ",".join(sorted(copied))}}}
            with contextlib.suppress(ApiError):  # the pod is gone, or a webhook guards it
                self._kube.patch(change.object, mark)


def _missing_images(pod: Json) -> Iterator[str]:
    for kind in ("initContainer", "container"):
        images = {container["name"]: container["image"] for container in pod["spec"].get(f"{kind}s", [])}
        for status in pod["status"].get(f"{kind}Statuses", []):
            if status.get("state", {}).get("waiting", {}).get("reason") in _NOT_PULLED:
                yield images[status["name"]]
