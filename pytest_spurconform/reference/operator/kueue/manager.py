"""Every replica watches. Only the leader reconciles, so a term begins by catching up with everything."""

from collections import Counter
from collections.abc import Awaitable, Callable

from pytest_spurconform.reference.common.election import Election
from pytest_spurconform.reference.common.informer import Informer, Key
from pytest_spurconform.reference.common.kube import NODES, PODS, Json, Kube, Resource, key_of
from pytest_spurconform.reference.common.objects import has_ended, time_now
from pytest_spurconform.reference.common.work_queue import WorkQueue
from pytest_spurconform.reference.operator.kueue.placement import (
    Flavor,
    Ledger,
    Pending,
    admission_of,
    is_finished,
)

GROUP = "kueue.x-k8s.io"
WORKLOADS = Resource(f"{GROUP}/v1beta1", "workloads")
GATE = {"name": f"{GROUP}/topology"}
Reconciler = Callable[[Key], Awaitable[None]]
_EVERYTHING = ("", "")  # admission has one key, so that no two decisions spend the same quota


class Manager:
    def __init__(self, kube: Kube) -> None:
        def watch(plural: str, on_change: Callable[[Json], object], version: str = "v1beta1") -> Informer:
            return Informer(kube, Resource(f"{GROUP}/{version}", plural), on_change)

        self._kube = kube
        self._queue: WorkQueue[tuple[Reconciler, Key]] | None = None  # only while leading
        self._cached_flavors: dict[str, Flavor] = {}
        self.flavors = watch(
            "resourceflavors", lambda flavor: self.request(self.cache_flavor, key_of(flavor))
        )
        self.topologies = watch("topologies", lambda topology: self._request_flavors(), "v1alpha1")
        self.cluster_queues = watch("clusterqueues", self._request_admission)
        self.local_queues = watch("localqueues", self._request_admission)
        self.workloads = watch("workloads", self.workload_changed)
        self.nodes = Informer(kube, NODES, self._request_admission)
        self.pods = Informer(
            kube, PODS, lambda pod: self.request(self.ungate, _owner(pod)), labels=f"{GROUP}/tas=true"
        )
        self.informers = [value for value in vars(self).values() if isinstance(value, Informer)]

    async def run(self, election: Election) -> None:
        await election.run(self.lead)

    async def lead(self) -> None:
        self._cached_flavors = {}
        self._queue = WorkQueue(lambda request: request[0](request[1]))
        try:
            for key in self.flavors_to_catch_up():
                self.request(self.cache_flavor, key)
            for key in self.workloads_to_catch_up():
                self.request(self.ungate, key)
            self._request_admission()
            await self._queue.run()
        finally:
            self._queue = None

    def flavors_to_catch_up(self) -> list[Key]:
        return list(self.flavors.objects)

    def workloads_to_catch_up(self) -> list[Key]:
        return list(self.workloads.objects)

    def request(self, reconciler: Reconciler, key: Key) -> None:
        if self._queue:
            self._queue.add((reconciler, key))

    async def cache_flavor(self, key: Key) -> None:
        self._cached_flavors.pop(key[1], None)
        if flavor := self.flavors.objects.get(key):
            spec = flavor.get("spec", {})
            topology = self.topologies.objects.get(("", spec.get("topologyName", "")))
            if topology or not spec.get("topologyName"):
                levels = tuple(level["nodeLabel"] for level in topology["spec"]["levels"]) if topology else ()
                self._cached_flavors[key[1]] = Flavor(spec.get("nodeLabels", {}), levels)
        self._request_admission()

    def is_waiting(self, workload: Json) -> bool:
        """One that was deactivated, or finished before its turn, holds no quota and wants none."""
        is_wanted = workload["spec"].get("active", True) and not is_finished(workload)
        return is_wanted and not workload.get("status", {}).get("admission")

    async def admit(self, _: Key) -> None:
        if not any(map(self.is_waiting, self.workloads.objects.values())):
            return
        # From the server: the cache may lack an admission of ours, or of the last leader.
        workloads = await self._kube.list(WORKLOADS)
        workloads.sort(key=lambda workload: workload["metadata"]["creationTimestamp"])
        for place, workload in enumerate(workloads):
            if not self.is_waiting(workload):
                continue
            status = self.decide(workload, workloads)
            if status != workload.get("status", {}):
                workloads[place] = await self._kube.patch(
                    WORKLOADS, workload, {"status": status}, "status", if_unchanged=True
                )

    async def ungate(self, key: Key) -> None:
        admission = admission_of(self.workloads.objects.get(key, {}))
        if not admission or not any(
            _owner(pod) == key and _is_gated(pod) for pod in self.pods.objects.values()
        ):
            return
        for assignment in admission["podSetAssignments"]:
            if topology := assignment.get("topologyAssignment"):
                selector = f"{GROUP}/podset={assignment['name']}"
                pods = await self._kube.list(PODS, key[0], labelSelector=selector)
                live = [pod for pod in pods if _owner(pod) == key and not has_ended(pod)]
                await self._fill(topology, live)

    async def _fill(self, topology: Json, pods: list[Json]) -> None:
        """Sends each gated pod to a domain that has fewer pods than it was assigned."""
        levels = topology["levels"]
        vacancies = Counter({tuple(domain["values"]): domain["count"] for domain in topology["domains"]})
        vacancies -= Counter(
            tuple(map(pod["spec"].get("nodeSelector", {}).get, levels)) for pod in pods if not _is_gated(pod)
        )
        for pod, values in zip(filter(_is_gated, pods), vacancies.elements(), strict=False):
            gates = [gate for gate in pod["spec"]["schedulingGates"] if gate != GATE]
            spec = {"schedulingGates": gates, "nodeSelector": dict(zip(levels, values, strict=True))}
            await self._kube.patch(PODS, pod, {"spec": spec}, if_unchanged=True)

    def decide(self, workload: Json, workloads: list[Json]) -> Json:
        status: Json = workload.get("status", {})
        local = self.local_queues.objects.get((key_of(workload)[0], workload["spec"].get("queueName")))
        queue = local and self.cluster_queues.objects.get(("", local["spec"]["clusterQueue"]))
        try:
            if not queue:
                raise Pending("its LocalQueue or ClusterQueue does not exist")
            admission = Ledger(self._cached_flavors, self.nodes.objects.values(), workloads).admit(
                workload, queue
            )
        except Pending as reason:
            return _with_condition(status, "QuotaReserved", "False", "Pending", str(reason))
        for type in ("QuotaReserved", "Admitted"):
            status = _with_condition(
                status, type, "True", type, f"by ClusterQueue {admission['clusterQueue']}"
            )
        return status | {"admission": admission}

    def _request_admission(self, changed: Json | None = None) -> None:
        self.request(self.admit, _EVERYTHING)

    def _request_flavors(self) -> None:
        for key in self.flavors.objects:
            self.request(self.cache_flavor, key)

    def workload_changed(self, workload: Json) -> None:
        self._request_admission()
        self.request(self.ungate, key_of(workload))


def _owner(pod: Json) -> Key:
    """Like Kueue since v0.14, it does not heed a pod whose annotations ask for no topology."""
    annotations = pod["metadata"].get("annotations", {})
    asks_for_topology = f"{GROUP}/podset-required-topology" in annotations
    return key_of(pod)[0], annotations.get(f"{GROUP}/workload", "") if asks_for_topology else ""


def _is_gated(pod: Json) -> bool:
    return GATE in pod["spec"].get("schedulingGates", [])


def _with_condition(status: Json, type: str, value: str, reason: str, message: str) -> Json:
    conditions = {found["type"]: found for found in status.get("conditions", [])}
    old = conditions.get(type, {})
    since = old["lastTransitionTime"] if old.get("status") == value else time_now()
    new = {"type": type, "status": value, "reason": reason, "message": message, "lastTransitionTime": since}
    return status | {"conditions": list((conditions | {type: new}).values())}
