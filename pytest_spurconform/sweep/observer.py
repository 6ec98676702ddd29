"""Records, as an administrator, every object that comes into being during a trial, whoever makes it."""

import hashlib
import threading

from pytest_spurconform._base import names
from pytest_spurconform.cluster.info import OWNER
from pytest_spurconform.deploy.component import INSTANCE
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Change, Json, Observed, Record
from pytest_spurconform.kube.client import Resource, name_of
from pytest_spurconform.kube.watch import Watch
from pytest_spurconform.oracles import leaders, objects

_BUILT_IN = {
    "v1": "Namespace ConfigMap Secret Service ServiceAccount Pod PersistentVolumeClaim Node Event "
    "ResourceQuota LimitRange Endpoints",
    "apps/v1": "Deployment StatefulSet DaemonSet ReplicaSet",
    "batch/v1": "Job CronJob",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "policy/v1": "PodDisruptionBudget",
    "networking.k8s.io/v1": "Ingress NetworkPolicy",
    "rbac.authorization.k8s.io/v1": "Role RoleBinding ClusterRole ClusterRoleBinding",
    "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    "scheduling.k8s.io/v1": "PriorityClass",
    "storage.k8s.io/v1": "StorageClass",
}
# Of what Kubernetes' own controllers make, only these are more than a mirror or a diary of another object.
_WORKLOAD_PARTS = ("Pod", "PersistentVolumeClaim", "Job", "Event")


class Observer(History):
    """Its watches last for as long as the deployment. They write here, and what is in scope is passed on."""

    def __init__(self, deployment: Deployment) -> None:
        super().__init__()
        self.deployment = deployment
        self._watches: dict[tuple[str, str], Watch] = {}  # by apiVersion and kind
        self._trial_history: History | None = None
        self._older: set[str] = set()
        self._foreign_namespaces: set[str] = set()
        self._lock = threading.Lock()

    def begin(self, history: History) -> None:
        self.end()
        for resource in self._resources():
            watch = self._watches.get((resource.api_version, resource.kind))
            if watch is None or watch.failure:
                self._watches[resource.api_version, resource.kind] = Watch(resource, history=self)
        with self._lock:
            existing = [obj for watch in self._watches.values() for obj in watch.objects]
            self._older = {obj["metadata"]["uid"] for obj in existing}
            namespaces = self._watches["v1", "Namespace"].objects
            self._foreign_namespaces = {name_of(one) for one in namespaces if not self._is_home(one)}
            self._trial_history = history

    def end(self) -> None:
        self._trial_history = None

    def catch_up(self) -> None:
        for watch in self._watches.values():
            watch.catch_up(self.deployment.timings["reaction"].seconds)

    def close(self) -> None:
        self.end()
        for watch in self._watches.values():
            watch.close()

    def append(self, record: Record, *, wire_bytes: int = 0) -> None:
        with self._lock:
            history = self._trial_history
            if history is None:
                return
            if not isinstance(record, Change):
                history.append(record)  # a hole
            elif self._is_in_scope(record.object):
                obj = record.object
                plural = self._watches[obj["apiVersion"], obj["kind"]].resource.plural
                seen = Observed(time=record.time, type=record.type, object=_sealed(obj), resource=plural)
                history.append(seen, wire_bytes=wire_bytes)

    def _resources(self) -> list[Resource]:
        kube = self.deployment.kube
        found = [
            kube.resource(version, kind) for version, kinds in _BUILT_IN.items() for kind in kinds.split()
        ]
        return found + self.deployment.context.installation.custom_resources

    def _is_home(self, namespace: Json) -> bool:
        """Whether a namespace from before the trial is one in which the build is meant to work."""
        name = name_of(namespace)
        homes = {
            "default",
            self.deployment.namespace,
            *(one.namespace for one in self.deployment.components.values()),
        }
        is_installed = namespace["metadata"].get("labels", {}).get(OWNER) == self.deployment.profile.name
        return name in homes or (is_installed and not names.is_fresh(name))

    def _is_in_scope(self, obj: Json) -> bool:
        metadata = obj["metadata"]
        profile = self.deployment.profile.name
        if metadata.get("labels", {}).get(OWNER, profile) != profile:  # another run's, on a shared cluster
            if obj["kind"] == "Namespace":
                self._foreign_namespaces.add(name_of(obj))
            return False
        is_new = metadata["uid"] not in self._older
        return is_new and metadata.get("namespace") not in self._foreign_namespaces and not _is_plumbing(obj)


def _is_plumbing(obj: Json) -> bool:
    metadata = obj["metadata"]
    kind = obj["kind"]
    if kind == "Event":
        return False
    if kind in ("Deployment", "StatefulSet") and INSTANCE in obj["spec"]["selector"].get("matchLabels", {}):
        return True
    if INSTANCE in metadata.get("labels", {}) or leaders.LOCK_ANNOTATION in metadata.get("annotations", {}):
        return True
    if kind == "Node":
        return name_of(obj).startswith("spurconform-")
    if kind == "ServiceAccount":
        return name_of(obj) == "default"
    writers = [entry for entry in metadata.get("managedFields") or [] if not entry.get("subresource")]
    is_kubernetes_own = bool(writers) and writers == objects.control_plane_writes(obj)
    return is_kubernetes_own and kind not in _WORKLOAD_PARTS


def _sealed(obj: Json) -> Json:
    """A Secret's values become digests. So do its annotations, where kubectl keeps a copy of them."""
    if obj["kind"] != "Secret":
        return obj

    def digests(values: dict[str, str] | None) -> dict[str, str]:
        return {key: hashlib.sha256(value.encode()).hexdigest() for key, value in (values or {}).items()}

    metadata = obj["metadata"] | {"annotations": digests(obj["metadata"].get("annotations"))}
    return obj | {"metadata": metadata, "data": digests(obj.get("data"))}
