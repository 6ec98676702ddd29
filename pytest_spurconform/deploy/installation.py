"""Puts a profile's objects into the cluster and takes them out, touching nothing that it did not make."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterator

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import poll
from pytest_spurconform.cluster import ownership
from pytest_spurconform.cluster.info import OWNER, ClusterInfo
from pytest_spurconform.deploy.manifests import CRD, WEBHOOKS
from pytest_spurconform.history.waiter import Waiter
from pytest_spurconform.kube.client import ApiError, Json, Kube, NoAnswer, Resource, is_true, name_of

_CONTENT = "spurconform.io/content"
_MOST_UNANSWERED = 3  # then the server is gone, and each further step would only wait out its timeout
_ADMISSION_CACHE_SECONDS = 5
_CLUSTER_WIDE = (
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    ("apiregistration.k8s.io/v1", "APIService"),
    ("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"),
    ("rbac.authorization.k8s.io/v1", "RoleBinding"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
    ("v1", "Node"),
)
_OUTLIVE_A_KILLED_RUN = {"Namespace", CRD, *(kind for _, kind in _CLUSTER_WIDE)}


class _Steps:
    """The errors of steps that do not depend on each other."""

    def __init__(self) -> None:
        self._errors: list[HarnessError] = []
        self._unanswered_in_a_row = 0

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except HarnessError as error:
            self._errors.append(error)
            self._unanswered_in_a_row = self._unanswered_in_a_row + 1 if isinstance(error, NoAnswer) else 0
            if self._unanswered_in_a_row == _MOST_UNANSWERED:
                self.raise_errors()
        else:
            self._unanswered_in_a_row = 0

    def raise_errors(self) -> None:
        if self._errors:
            causes = "\n".join(dict.fromkeys(f"  {error}" for error in self._errors))
            raise HarnessError(f"could not remove all that the suite made:\n{causes}") from self._errors[0]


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
        self._claimed: set[str] = set()  # uids
        self._stored_versions: dict[tuple[str, str], str] = {}  # by each apiVersion and kind

    def labelled(self, obj: Json) -> Json:
        """For an object that is about to be made. The label finds it again; only the mark proves it ours."""
        metadata = obj["metadata"] | {"labels": (obj["metadata"].get("labels") or {}) | self.labels}
        if obj["kind"] not in _OUTLIVE_A_KILLED_RUN:
            return obj | {"metadata": metadata}
        if obj["kind"] != "RoleBinding":
            metadata.pop("namespace", None)  # as the API server will
        return ownership.marked(obj | {"metadata": metadata})

    def claim(self, obj: Json) -> Json:
        """For a caller with proof that this run or its build made the object, such as the reply to its create."""
        if "uid" in obj["metadata"]:
            self._claimed.add(obj["metadata"]["uid"])
        return obj

    def is_ours(self, obj: Json) -> bool:
        """Whether it was claimed, bears its own mark, or lies in a namespace that is ours."""
        if self._is_proven(obj):
            return True
        name = obj["metadata"].get("namespace")
        home = self._kube.resource("v1", "Namespace").get(name) if name else None
        return home is not None and self._is_proven(home)

    def delete(self, obj: Json, *, grace: int | None = None, force: bool = False) -> bool:
        """Deletes the object with that very uid, if it is ours. Returns whether it was."""
        may_go = "uid" in obj["metadata"] and self.is_ours(obj)
        if may_go:
            self._kube.delete(self.as_stored(obj), grace=grace, force=force)
        return may_go

    def create(self, obj: Json, namespace: str) -> Json:
        if self._kube.resource(obj["apiVersion"], obj["kind"]).namespaced:
            obj = obj | {"metadata": {"namespace": namespace} | obj["metadata"]}
        try:
            self._made.append(self.claim(self._kube.create(self.labelled(obj))))
        except ApiError as error:
            if error.status != 409:
                raise
            raise HarnessError(
                f"{obj['kind']} {name_of(obj)} already exists and is not ours; is another copy of the operator "
                "installed? Remove it, or use a cluster without it."
            ) from error
        return self._made[-1]

    def apply(self, obj: Json, namespace: str) -> None:
        """Creates it, or lays it over the one of that name which we made."""
        if obj["kind"] == CRD:
            obj = _stamped(obj)
        resource = self._kube.resource(obj["apiVersion"], obj["kind"])
        present = resource.get(name_of(obj), obj["metadata"].get("namespace", namespace))
        if present and self._is_proven(present):
            self._kube.patch(present, obj)
        else:
            self.create(obj, namespace)

    def ensure_namespace(self, name: str, metadata: Json | None = None) -> None:
        """One that is there already stays as it is."""
        namespaces = self._kube.resource("v1", "Namespace")
        self._wait(
            f"an earlier namespace {name} to be gone",
            lambda: "deletionTimestamp" not in (namespaces.get(name) or {}).get("metadata", {}),
        )
        if namespaces.get(name) is None:
            metadata = (metadata or {}) | {"name": name}
            self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, name)

    def install_crds(self, crds: list[Json]) -> None:
        """Keeps an earlier run's CRD only if it is the same: the server slows a new CRD's first creates."""
        wanted = {name_of(crd): (crd, _digest(crd)) for crd in crds}
        for old in self._our_crds():
            steps = _Steps()
            self._empty(steps, old)
            steps.raise_errors()
            is_same = old["metadata"]["annotations"][_CONTENT] == wanted.get(name_of(old), ("", ""))[1]
            if not is_same or "deletionTimestamp" in old["metadata"]:
                self._delete_and_wait(old)
        for name, (crd, _) in wanted.items():
            present = self._crds.get(name)
            if present is None:
                self._kube.create(self.labelled(_stamped(crd)))
            elif not self._is_proven(present):
                raise HarnessError(
                    f"the CRD {name} already exists and is not ours to replace; use a cluster without it"
                )
            served = self._served_versions(crd)
            self.custom_resources += served[:1]
            self._stored_versions |= {(one.api_version, one.kind): served[0].api_version for one in served}
        self._wait(
            "the CRDs to be established",
            lambda: all(is_true(crd, "Established") for crd in self._our_crds()),
        )

    def remove(self) -> None:
        """Removes what this deployment made, and whatever a killed run of the same profile left.

        An error stops nothing but its own step. All are raised together at the end.
        """
        steps = _Steps()
        for api_version, kind in _CLUSTER_WIDE:
            for obj in self._ours(steps, api_version, kind):
                if "deletionTimestamp" not in obj["metadata"]:
                    with steps.attempt():
                        self._kube.delete(obj)
        while self._made:
            obj = self._made.pop()
            if obj["kind"] != "Namespace":
                with steps.attempt():
                    self._kube.delete(self.as_stored(obj))
        self._remove_namespaces(steps)
        for crd in self._ours(steps, self._crds.api_version, CRD):
            self._empty(steps, crd)
            # With its webhook gone, it would stall the garbage collector and the deletion of every namespace.
            is_converted = crd["spec"]["conversion"]["strategy"] == "Webhook"
            if self._cluster.belongs_to_user or is_converted:
                with steps.attempt():
                    self._delete_and_wait(crd)
        steps.raise_errors()

    def as_stored(self, obj: Json) -> Json:
        """Names the object in the version that can be read and deleted without a conversion webhook."""
        version = self._stored_versions.get((obj["apiVersion"], obj["kind"]), obj["apiVersion"])
        return obj | {"apiVersion": version}

    def force_out(self, objects: list[Json]) -> None:
        """Deletes objects and drops their finalizers, past the webhooks of components that no longer run."""
        configurations = [obj for obj in self._made if obj["kind"] in WEBHOOKS]
        steps = _Steps()
        with contextlib.ExitStack() as lifted:
            for present in filter(None, map(self._kube.refresh, configurations)):
                lifted.callback(self._kube.patch, present, {"webhooks": present.get("webhooks")})
                self._kube.patch(present, {"webhooks": None})
            for obj in objects:
                with steps.attempt():
                    self._force_delete(obj)
        steps.raise_errors()

    def remove_pods(self, namespace: str, labels: str = "") -> None:
        # At once: their kubelet may be simulated and gone, and nothing would finish the deletion.
        for pod in self._kube.pods.list(namespace, labels):
            self._kube.delete(pod, force=True)

    def _wait(self, what: str, probe: Callable[[], object]) -> None:
        self._waiter.wait_for(what, probe, self._waiter.timings["startup"], str)

    def _is_proven(self, obj: Json) -> bool:
        is_labelled = self.labels.items() <= (obj["metadata"].get("labels") or {}).items()
        return obj["metadata"].get("uid") in self._claimed or (is_labelled and ownership.is_marked(obj))

    def _our_crds(self) -> list[Json]:
        return list(filter(self._is_proven, self._crds.list(labels=self._selector)))

    def _ours(self, steps: _Steps, api_version: str, kind: str) -> list[Json]:
        selector = "" if kind == "Namespace" else self._selector  # one that the build made has no label
        with steps.attempt():
            return list(filter(self._is_proven, self._kube.resource(api_version, kind).list(labels=selector)))
        return []

    def _remove_namespaces(self, steps: _Steps) -> None:
        ours = {name_of(obj): obj for obj in self._ours(steps, "v1", "Namespace")}
        for name, namespace in ours.items():
            # Deleting one costs the control plane over a hundred requests, and a fresh name is in nobody's way.
            can_stay = self._cluster.is_disposable and names.is_fresh(name)
            if not (can_stay or "deletionTimestamp" in namespace["metadata"]):
                with steps.attempt():
                    self._kube.delete(namespace)
        pods: list[Json] = []
        with steps.attempt():
            pods = self._kube.pods.list() if ours else []
        for pod in pods:
            if pod["metadata"]["namespace"] in ours:
                with steps.attempt():
                    self._kube.delete(pod, force=True)

    def _served_versions(self, crd: Json) -> list[Resource]:
        """The stored one first: any other may need the conversion webhook of an operator that has gone."""
        stored = next(version["name"] for version in crd["spec"]["versions"] if version["storage"])
        return sorted(self._kube.learn(crd), key=lambda one: not one.api_version.endswith(f"/{stored}"))

    def _empty(self, steps: _Steps, crd: Json) -> None:
        served = self._served_versions(crd)
        objects: list[Json] = []
        with steps.attempt(), contextlib.suppress(ApiError):  # it may never have been established
            objects = served[0].list() if served else []
        for obj in objects:
            with steps.attempt():
                self._force_delete(obj)

    def _force_delete(self, obj: Json) -> None:
        """For once our admission webhooks are gone, of which the API server's own cache learns a moment later."""

        def is_past_webhooks() -> bool:
            try:
                self._kube.delete(obj, force=True)
            except ApiError as error:
                if "failed calling webhook" not in str(error):
                    raise
                return False
            return True

        if not poll(is_past_webhooks, _ADMISSION_CACHE_SECONDS):
            self._kube.delete(obj, force=True)  # for its error: the webhook is someone else's

    def _delete_and_wait(self, crd: Json) -> None:
        self._kube.delete(crd)
        gone = f"the CRD {name_of(crd)} to be gone"
        self._wait(gone, lambda: not self._kube.refresh(crd))


def _stamped(crd: Json) -> Json:
    annotations = (crd["metadata"].get("annotations") or {}) | {_CONTENT: _digest(crd)}
    return crd | {"metadata": crd["metadata"] | {"annotations": annotations}}


def _digest(obj: Json) -> str:
    return hashlib.sha256(json.dumps(obj, sort_keys=True).encode()).hexdigest()
