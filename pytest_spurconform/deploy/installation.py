"""Puts a profile's objects into the cluster and takes them out, touching nothing that it did not make."""

import contextlib
import hashlib
import json
from collections.abc import Callable

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.info import OWNER, ClusterInfo
from pytest_spurconform.deploy.manifests import CRD
from pytest_spurconform.history.waiter import Waiter
from pytest_spurconform.kube.client import ApiError, Json, Kube, Resource, is_true, name_of

_CONTENT = "spurconform.io/content"
_CLUSTER_WIDE = (
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    ("apiregistration.k8s.io/v1", "APIService"),
    ("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"),
    ("rbac.authorization.k8s.io/v1", "RoleBinding"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
    ("v1", "Node"),
)


class Installation:
    def __init__(self, kube: Kube, waiter: Waiter, profile: str, cluster: ClusterInfo) -> None:
        self.labels = {OWNER: profile}
        self.custom_resources: list[Resource] = []
        self._kube = kube
        self._waiter = waiter
        self._cluster = cluster
        self._selector = f"{OWNER}={profile}"
        self._crds = Resource(kube, "apiextensions.k8s.io/v1", CRD, "customresourcedefinitions", False)
        self._made: list[Json] = []

    def labelled(self, obj: Json) -> Json:
        return obj | {
            "metadata": obj["metadata"] | {"labels": (obj["metadata"].get("labels") or {}) | self.labels}
        }

    def create(self, obj: Json, namespace: str) -> Json:
        obj = self.labelled(obj)
        if self._kube.resource(obj["apiVersion"], obj["kind"]).namespaced:
            obj["metadata"].setdefault("namespace", namespace)
        try:
            self._made.append(self._kube.create(obj))
        except ApiError as error:
            if error.status != 409:
                raise
            raise HarnessError(
                f"{obj['kind']} {name_of(obj)} already exists and is not ours; is another copy of the operator "
                "installed? Remove it, or use a cluster without it."
            ) from None
        return self._made[-1]

    def ensure_namespace(self, name: str) -> None:
        namespaces = self._kube.resource("v1", "Namespace")
        self._wait(
            f"an earlier namespace {name} to be gone",
            lambda: "deletionTimestamp" not in (namespaces.get(name) or {}).get("metadata", {}),
        )
        if namespaces.get(name) is None:
            self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}, name)

    def install_crds(self, crds: list[Json]) -> None:
        """Keeps an earlier run's CRD only if it is the same: the server slows a new CRD's first creates."""
        wanted = {name_of(crd): (crd, _digest(crd)) for crd in crds}
        for old in self._crds.list(labels=self._selector):
            self._empty(old)
            is_same = old["metadata"]["annotations"][_CONTENT] == wanted.get(name_of(old), ("", ""))[1]
            if not is_same or "deletionTimestamp" in old["metadata"]:
                self._delete_and_wait(old)
        for name, (crd, digest) in wanted.items():
            if (present := self._crds.get(name)) is None:
                annotations = (crd["metadata"].get("annotations") or {}) | {_CONTENT: digest}
                self._kube.create(
                    self.labelled(crd | {"metadata": crd["metadata"] | {"annotations": annotations}})
                )
            elif present["metadata"].get("labels", {}).get(OWNER) != self.labels[OWNER]:
                raise HarnessError(
                    f"the CRD {name} already exists and is not ours to replace; use a cluster without it"
                )
            self.custom_resources.append(self._kube.learn(crd)[0])
        self._wait(
            "the CRDs to be established",
            lambda: all(is_true(crd, "Established") for crd in self._crds.list(labels=self._selector)),
        )

    def remove(self) -> None:
        """Removes what this deployment made, and whatever a killed run of the same profile left."""
        for api_version, kind in _CLUSTER_WIDE:
            for obj in self._kube.resource(api_version, kind).list(labels=self._selector):
                if "deletionTimestamp" not in obj["metadata"]:
                    self._kube.delete(obj)
        while self._made:
            with contextlib.suppress(ApiError):
                if (obj := self._made.pop())["kind"] != "Namespace":
                    self._kube.delete(obj)
        self._remove_namespaces()
        for crd in self._crds.list(labels=self._selector):
            self._empty(crd)
            if self._cluster.kind == "existing":
                self._delete_and_wait(crd)

    def remove_pods(self, namespace: str, labels: str = "") -> None:
        # At once: their kubelet may be simulated and gone, and nothing would finish the deletion.
        for pod in self._kube.pods.list(namespace, labels):
            self._kube.delete(pod, force=True)

    def _wait(self, what: str, probe: Callable[[], object]) -> None:
        self._waiter.wait_for(what, probe, self._waiter.timings["startup"], str)

    def _remove_namespaces(self) -> None:
        ours = {
            name_of(obj): obj for obj in self._kube.resource("v1", "Namespace").list(labels=self._selector)
        }
        for name, namespace in ours.items():
            # Deleting one costs the control plane over a hundred requests, and a fresh name is in nobody's way.
            can_stay = self._cluster.is_disposable and names.is_fresh(name)
            if not (can_stay or "deletionTimestamp" in namespace["metadata"]):
                self._kube.delete(namespace)
        for pod in self._kube.pods.list() if ours else []:
            if pod["metadata"]["namespace"] in ours:
                self._kube.delete(pod, force=True)

    def _empty(self, crd: Json) -> None:
        with contextlib.suppress(ApiError):  # it may never have been established
            for obj in self._kube.learn(crd)[0].list():
                self._kube.delete(obj, force=True)

    def _delete_and_wait(self, crd: Json) -> None:
        self._kube.delete(crd)
        gone = f"the CRD {name_of(crd)} to be gone"
        self._wait(gone, lambda: not self._kube.refresh(crd))


def _digest(obj: Json) -> str:
    return hashlib.sha256(json.dumps(obj, sort_keys=True).encode()).hexdigest()
