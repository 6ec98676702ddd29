"""Plays a CSI driver's provisioner and resizer. Kubernetes' own controllers bind, protect and release."""

import functools
from collections.abc import Callable, Mapping

from pytest_spurconform.cluster.node_agent import NodeAgent
from pytest_spurconform.history.records import Change
from pytest_spurconform.kube.client import ApiError, Json, Kube

PROVISIONER = "spurconform.io/simulated"
DEFAULT_CLASS = "spurconform"
_ASKED_OF = "volume.kubernetes.io/storage-provisioner"  # the binder puts this on a claim that needs a volume
_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"


class Storage:
    def __init__(self, kube: Kube, agent: NodeAgent, labels: Mapping[str, str]) -> None:
        self.claims = kube.resource("v1", "PersistentVolumeClaim")
        self.volumes = kube.resource("v1", "PersistentVolume")
        self._classes = kube.resource("storage.k8s.io/v1", "StorageClass")
        self._kube = kube
        self._agent = agent
        self._labels = labels

    def install(self) -> None:
        annotations = {"storageclass.kubernetes.io/is-default-class": "true"}
        self._kube.create(
            {
                "apiVersion": self._classes.api_version,
                "kind": self._classes.kind,
                "metadata": {"name": DEFAULT_CLASS, "labels": self._labels, "annotations": annotations},
                "provisioner": PROVISIONER,
                "allowVolumeExpansion": True,
            }
        )

    def remove(self) -> None:
        """Also what a killed run left."""
        default = self._classes.get(DEFAULT_CLASS)
        if default:
            self._kube.delete(default)
        for volume in filter(_is_ours, self.volumes.list()):
            self._kube.delete(volume, force=True)

    def notice_claim(self, change: Change) -> None:
        self._submit(self._serve, change)

    def notice_volume(self, change: Change) -> None:
        self._submit(self._reclaim, change)

    def _submit(self, react: Callable[[Json], None], change: Change) -> None:
        if change.type != "DELETED":
            work = functools.partial(_unless_overtaken, react, change.object)
            self._agent.submit(change.object["metadata"]["uid"], work)

    def _serve(self, claim: Json) -> None:
        metadata = claim["metadata"]
        if metadata.get("annotations", {}).get(_ASKED_OF) != PROVISIONER or "deletionTimestamp" in metadata:
            return
        if not claim["spec"].get("volumeName"):
            self._provision(claim)
        elif claim["status"].get("phase") == "Bound":
            self._grow(claim)

    def _provision(self, claim: Json) -> None:
        spec = claim["spec"]
        storage_class = self._classes.get(spec.get("storageClassName") or DEFAULT_CLASS) or {}
        identity = {key: claim["metadata"][key] for key in ("namespace", "name", "uid")}
        name = f"pvc-{identity['uid']}"
        self._kube.create(
            {
                "apiVersion": "v1",
                "kind": "PersistentVolume",
                "metadata": {
                    "name": name,
                    "labels": self._labels,
                    "annotations": {_PROVISIONED_BY: PROVISIONER},
                },
                "spec": {
                    "accessModes": spec["accessModes"],
                    "capacity": {"storage": spec["resources"]["requests"]["storage"]},
                    "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **identity},
                    "csi": {"driver": "simulated.spurconform.io", "volumeHandle": name},
                    "persistentVolumeReclaimPolicy": storage_class.get("reclaimPolicy", "Delete"),
                    "storageClassName": spec.get("storageClassName"),
                    "volumeMode": spec.get("volumeMode"),
                },
            }
        )

    def _grow(self, claim: Json) -> None:
        """The API server has already refused a request that shrinks, or that the class does not allow."""
        capacity = {"storage": claim["spec"]["resources"]["requests"]["storage"]}
        if claim["status"].get("capacity") == capacity:
            return
        volume = self.volumes.get(claim["spec"]["volumeName"])
        if volume and _is_ours(volume):
            self._kube.patch(volume, {"spec": {"capacity": capacity}})
            unchanged = {"resourceVersion": claim["metadata"]["resourceVersion"]}
            self._kube.patch(claim, {"metadata": unchanged, "status": {"capacity": capacity}}, "status")

    def _reclaim(self, volume: Json) -> None:
        is_released = volume["status"].get("phase") == "Released"
        if _is_ours(volume) and is_released and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete":
            self._kube.delete(volume)


def _is_ours(volume: Json) -> bool:
    return bool(volume["metadata"].get("annotations", {}).get(_PROVISIONED_BY) == PROVISIONER)


def _unless_overtaken(react: Callable[[Json], None], obj: Json) -> None:
    try:
        react(obj)
    except ApiError as error:
        if error.status not in (404, 409):  # it has gone, is done, or has a newer version on its way
            raise
