"""Sees, as an administrator, every object that comes into being during a run, whoever makes it."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.info import OWNER
from pytest_spurconform.deploy.component import INSTANCE
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import WRITES, ApiCall, Change, Json, Observed, Record
from pytest_spurconform.kube.client import Resource, name_of
from pytest_spurconform.kube.watch import Watch
from pytest_spurconform.oracles import leaders, objects

# What a scenario or Kubernetes may make. Whatever else a component writes is watched from its first write on.
_BUILT_IN = {
    "v1": "Namespace ConfigMap Secret Service ServiceAccount Pod PersistentVolumeClaim Node Event",
    "apps/v1": "Deployment StatefulSet DaemonSet",
    "batch/v1": "Job CronJob",
    "policy/v1": "PodDisruptionBudget",
    "networking.k8s.io/v1": "Ingress NetworkPolicy",
    "rbac.authorization.k8s.io/v1": "Role RoleBinding",
    "scheduling.k8s.io/v1": "PriorityClass",
    "storage.k8s.io/v1": "StorageClass",
}
# Of what Kubernetes' own controllers make, only these are more than a mirror or a diary of another object.
_WORKLOAD_PARTS = ("Pod", "PersistentVolumeClaim", "Job")


class Observer:
    """Its watches last for as long as the deployment. What is in scope is passed on."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self._watches: dict[tuple[str, str], Watch] = {}  # by group and plural
        self._followed: dict[tuple[str, str], Future[None]] = {}
        self._opener = ThreadPoolExecutor(1)
        self._sink: Callable[[Record], None] | None = None
        self._began = ""
        self._watched_throughout: set[tuple[str, str]] = set()
        self._older: set[str] = set()
        self._passed: set[str] = set()
        self._stirred: set[tuple[str, str]] = set()
        self._foreign_namespaces: set[str] = set()
        self._written_namespaces: set[str] = set()
        self._opening = threading.Lock()
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def passing_to(self, sink: Callable[[Record], None]) -> Iterator[None]:
        kube = self.deployment.kube
        for version, kinds in _BUILT_IN.items():
            for kind in kinds.split():
                self.watch(kube.resource(version, kind))
        for resource in [*self.deployment.context.installation.custom_resources, *self._resources()]:
            self.watch(resource)
        with self._lock:
            self._began = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            self._watched_throughout = set(self._watches)
            self._older = {
                obj["metadata"]["uid"] for watch in self._watches.values() for obj in watch.objects
            }
            namespaces = self._watches["", "namespaces"].objects
            self._foreign_namespaces = {name_of(one) for one in namespaces if not self._is_home(one)}
            self._passed = set()
            self._stirred = set()
            self._written_namespaces = set()
            self._sink = sink
        try:
            yield
        finally:
            self._sink = None

    def watch(self, resource: Resource) -> None:
        watch = self._watches.get(_key(resource))
        if watch is None or watch.failure:
            self._watches[_key(resource)] = Watch(resource, history=_Relay(self, resource))

    def admit(self, resource: Resource, namespace: str) -> None:
        """For what a scenario is about to make."""
        with self._opening:
            self.watch(resource)
        self._written_namespaces.add(namespace)

    def follow(self, call: ApiCall) -> None:
        """Has whatever the call writes watched, of any kind and in any namespace."""
        if call.verb not in WRITES or leaders.is_chatter(call):
            return
        key = (call.facts["group"], call.resource)
        self._stirred.add(key)
        self._written_namespaces.add(call.namespace)
        if key not in self._watches and key not in self._followed:
            self._followed[key] = self._opener.submit(self._open, *key)

    def catch_up(self) -> None:
        for opening in list(self._followed.values()):
            opening.result()
        for key in list(self._stirred & self._watches.keys()):
            watch = self._watches[key]
            watch.catch_up(self.deployment.timings["reaction"].seconds)
            for obj in watch.objects:  # it may have come before the write that made it ours to follow
                if obj["metadata"]["uid"] not in self._passed:
                    self.take(Change(time=time.monotonic(), type="ADDED", object=obj), watch.resource)

    def close(self) -> None:
        self._opener.shutdown()
        for watch in self._watches.values():
            watch.close()

    def take(self, record: Record, resource: Resource) -> None:
        with self._lock:
            if self._sink is None:
                return
            if not isinstance(record, Change):
                self.deployment.context.history.append(record)  # a hole
            elif self._is_new(record.object, resource) and self._is_in_scope(record.object):
                uid = record.object["metadata"]["uid"]
                is_first = uid not in self._passed and record.type != "DELETED"
                self._passed.add(uid)
                if resource.kind != "Event":
                    self._stirred.add(_key(resource))
                event = "ADDED" if is_first else record.type
                self._sink(
                    Observed(
                        time=record.time, type=event, object=_trimmed(record.object), resource=resource.plural
                    )
                )

    def _resources(self) -> list[Resource]:
        return [watch.resource for watch in self._watches.values()]

    def _open(self, group: str, plural: str) -> None:
        with (
            self._opening,
            contextlib.suppress(HarnessError),
        ):  # the build writes to what the cluster does not serve
            if resource := self.deployment.kube.find(group, plural):
                self.watch(resource)

    def _is_home(self, namespace: Json) -> bool:
        """Whether a namespace from before the run is one in which the build is meant to work."""
        name = name_of(namespace)
        homes = {
            "default",
            self.deployment.namespace,
            *(one.namespace for one in self.deployment.components.values()),
        }
        is_installed = namespace["metadata"].get("labels", {}).get(OWNER) == self.deployment.profile.name
        return name in homes or (is_installed and not names.is_fresh(name))

    def _is_new(self, obj: Json, resource: Resource) -> bool:
        if _key(resource) in self._watched_throughout:
            return obj["metadata"]["uid"] not in self._older
        return str(obj["metadata"].get("creationTimestamp")) >= self._began

    def _is_in_scope(self, obj: Json) -> bool:
        metadata = obj["metadata"]
        profile = self.deployment.profile.name
        if metadata.get("labels", {}).get(OWNER, profile) != profile:  # another run's, on a shared cluster
            if obj["kind"] == "Namespace":
                self._foreign_namespaces.add(name_of(obj))
            return False
        namespace = metadata.get("namespace")
        is_foreign = namespace in self._foreign_namespaces and namespace not in self._written_namespaces
        return not is_foreign and not _is_plumbing(obj)


class _Relay(History):
    def __init__(self, observer: Observer, resource: Resource) -> None:
        super().__init__()
        self._observer = observer
        self._resource = resource

    def append(self, record: Record, *, wire_bytes: int = 0) -> None:
        self._observer.take(record, self._resource)


def _key(resource: Resource) -> tuple[str, str]:
    return resource.group, resource.plural


def _is_plumbing(obj: Json) -> bool:
    metadata = obj["metadata"]
    kind = obj["kind"]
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
    if kind == "Event":
        return is_kubernetes_own and obj.get("type") != "Warning"
    return is_kubernetes_own and kind not in _WORKLOAD_PARTS


def _trimmed(obj: Json) -> Json:
    """Of managedFields, which is most of an object, only who wrote when."""
    entries = obj["metadata"].get("managedFields") or []
    writers = [{key: value for key, value in entry.items() if key != "fieldsV1"} for entry in entries]
    return obj | {"metadata": obj["metadata"] | {"managedFields": writers}}
