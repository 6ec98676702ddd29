"""Starts and stops what is simulated for one deployment."""

import contextlib
import fcntl
import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind.workload_images import WorkloadImages
from pytest_spurconform.cluster.node_agent import NodeAgent
from pytest_spurconform.cluster.runtime import Runtime
from pytest_spurconform.cluster.simulation import node_pool
from pytest_spurconform.cluster.simulation.node_pool import NodePool
from pytest_spurconform.cluster.simulation.pods import SimulatedPods
from pytest_spurconform.cluster.simulation.storage import Storage
from pytest_spurconform.history.records import Change
from pytest_spurconform.kube.client import Kube, Resource
from pytest_spurconform.kube.watch import Watch


class Simulation:
    """Where kubelets are real, it adds no Node and binds no claim: it only serves the Nodes that a test makes."""

    def __init__(self, kube: Kube, cluster: ClusterInfo, agent: NodeAgent) -> None:
        # With an address, a user's pod that tolerates every taint would draw its Service's traffic.
        self.pods = SimulatedPods(kube, agent, gives_addresses=not cluster.belongs_to_user)
        self.pool = NodePool(kube, agent, self.pods)
        self.has_real_kubelets = cluster.runs_containers
        self._kube = kube
        self._agent = agent
        self._watches: list[Watch] = []
        self._demand: list[Watch] = []  # of what needs a Node
        self._images: WorkloadImages | None = None

    def begin_trial(self) -> None:
        self.pods.execs.clear()
        self.pool.open()
        self._consider_pool()
        if self._images:
            self._images.begin_trial()

    def provide_nodes(self) -> None:
        if self._demand:  # else the kubelets are real
            self.pool.fill()

    def require_images(self) -> None:
        if self._images:
            self._images.require_all()

    def check(self) -> None:
        for watch in self._watches:
            if watch.failure:
                raise HarnessError(f"{watch} has died: {watch.failure}") from watch.failure

    def stand_in_for_nodes(self, held: contextlib.ExitStack, runtime: Runtime) -> None:
        # A pod that tolerates every taint may land beside the components.
        self._agent.divert(runtime.lacks_programs_for, self.pods.kubelet())
        held.callback(_quietly, self.pool.close)
        daemon_sets = self._kube.resource("apps/v1", "DaemonSet")
        self._demand = [
            self._watch(held, self._kube.pods, self._notice_unbound, fields="spec.nodeName="),
            self._watch(held, daemon_sets, self._notice_demand),
        ]

    def stand_in_for_storage(self, held: contextlib.ExitStack, labels: Mapping[str, str]) -> None:
        storage = Storage(self._kube, self._agent, labels)
        storage.remove()
        held.callback(_quietly, storage.remove)
        storage.install()
        self._watch(held, storage.claims, storage.notice_claim)
        self._watch(held, storage.volumes, storage.notice_volume)

    def supply_images(self, held: contextlib.ExitStack, cluster: ClusterInfo) -> None:
        self._images = WorkloadImages(self._kube, cluster)
        held.callback(self._images.pending.close)
        self._watches.append(self._images.pending)

    def _watch(
        self,
        held: contextlib.ExitStack,
        resource: Resource,
        on_change: Callable[[Change], None],
        fields: str = "",
    ) -> Watch:
        watch = held.enter_context(contextlib.closing(Watch(resource, fields=fields, on_change=on_change)))
        self._watches.append(watch)
        return watch

    def _notice_unbound(self, change: Change) -> None:
        self._notice_demand(change)
        if change.type != "DELETED":
            key = f"room for {change.object['metadata']['uid']}"
            self._agent.submit(key, functools.partial(self.pool.make_room_for, change.object))

    def _notice_demand(self, change: Change) -> None:
        if change.type != "DELETED":
            self._consider_pool()

    def _consider_pool(self) -> None:
        self._agent.submit("the node pool", self._fill_pool_if_needed)

    def _fill_pool_if_needed(self) -> None:
        if any(watch.objects for watch in self._demand):
            self.pool.fill()


@contextlib.contextmanager
def running(
    kube: Kube,
    cluster: ClusterInfo,
    agent: NodeAgent,
    runtime: Runtime,
    labels: Mapping[str, str],
    *,
    is_wanted: bool,
) -> Iterator[Simulation | None]:
    """A deployment that wants none is kept from ever seeing another's."""
    simulation = Simulation(kube, cluster, agent) if is_wanted else None
    with contextlib.ExitStack() as held:
        if not cluster.runs_containers:
            held.enter_context(_turn(cluster, alone=is_wanted))
            node_pool.remove_leftovers(kube)
            if simulation:
                simulation.stand_in_for_nodes(held, runtime)
                simulation.stand_in_for_storage(held, labels)
        elif simulation and not cluster.belongs_to_user:
            simulation.supply_images(held, cluster)
        yield simulation


@contextlib.contextmanager
def _turn(cluster: ClusterInfo, *, alone: bool) -> Iterator[None]:
    """Any pod may be scheduled to the pool, so a deployment that has one shares the cluster with no other."""
    mode = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
    with Path(cluster.folder, "node-pool.lock").open("a") as lock:
        try:
            fcntl.flock(lock, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for a run of another profile on this cluster to end", file=sys.__stderr__)
            fcntl.flock(lock, mode)
        try:
            yield
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # closing is not enough if a fork holds the file


def _quietly(remove: Callable[[], None]) -> None:
    with contextlib.suppress(HarnessError):  # the cluster may be what broke; the next run removes the rest
        remove()
