"""Plays kubelet for simulated Nodes: their Leases, their pods' status, and their pods' deletion."""

import functools
import queue
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import ownership, pod_status
from pytest_spurconform.history.records import Change
from pytest_spurconform.kube.client import ApiError, Json, Kube, lease_time, name_of

SIMULATED = "spurconform.io/simulated"  # both a label and a taint
TOLERATION = {"key": SIMULATED, "operator": "Exists"}
PHASE = "spurconform.io/phase"  # an annotation that puts a pod on a simulated Node into that phase
LEASE_RENEWAL_SECONDS = 10
_ANSWER_SECONDS = 60

T = TypeVar("T")
Kubelet = Callable[[Change], None]


def simulated_kubelet(kube: Kube, phase_of: Callable[[Json], str]) -> Kubelet:
    def react(change: Change) -> None:
        pod = change.object
        if change.type == "DELETED":
            return
        if pod["metadata"].get("deletionTimestamp"):
            kube.delete(pod, grace=0)
            return
        wanted = phase_of(pod)
        if pod["status"].get("phase") not in (wanted, "Succeeded", "Failed"):
            pod_status.simulate(kube, pod, wanted)

    return react


@dataclass(frozen=True)
class _Task:
    key: str
    work: Callable[[], None]
    failed_attempts: int
    due: float


class NodeAgent:
    def __init__(self, kube: Kube, labels: Mapping[str, str]) -> None:
        self.failure: Exception | None = None
        self._kube = kube
        self._labels = {**labels, SIMULATED: "true"}
        self._kubelets: dict[str, Kubelet] = {}
        self._leases: dict[str, tuple[float, Json]] = {}
        self._diversions: list[tuple[Callable[[Json], bool], Kubelet]] = []
        self._postponed: dict[str, _Task] = {}  # by key, which is mostly an object's uid
        self._tasks: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(
        self,
        name: str,
        kubelet: Kubelet,
        allocatable: Mapping[str, str],
        labels: Mapping[str, str],
        *,
        tainted: bool = True,
    ) -> Json:
        """Registers a Ready Node. It has no address, so that a network plugin adds no route to it."""
        self._kubelets[name] = kubelet
        moment = pod_status.now()
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": moment, "lastTransitionTime": moment}
        taints = [{"key": SIMULATED, "effect": "NoSchedule"}] if tainted else []
        node: Json = {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {**self._labels, "kubernetes.io/hostname": name}},
            "spec": {"taints": taints},
            "status": {"capacity": allocatable, "allocatable": allocatable, "conditions": [ready]},
        }
        node = self._kube.create(ownership.marked(node))
        # Admission adds a not-ready taint. The labels come as it goes, so no selector sees it.
        node = self._kube.patch(node, {"metadata": {"labels": labels}, "spec": {"taints": taints}})
        self._leases[name] = (time.monotonic(), node)
        return node

    def notice(self, change: Change) -> None:
        """Takes each change of a watch on all pods."""
        self.submit(change.object["metadata"]["uid"], functools.partial(self._react, change))

    def submit(self, key: str, work: Callable[[], None], *, after: float = 0) -> None:
        """Has the agent's thread do the work until it succeeds, or until other work with that key replaces it."""
        self._tasks.put(_Task(key, work, 0, time.monotonic() + after))

    def call(self, work: Callable[[], T]) -> T:
        """Has the agent's thread do the work once, between two changes, and returns its result."""
        result: Future[T] = Future()

        def attempt() -> None:
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)

        self.submit("a call", attempt)
        try:
            return result.result(_ANSWER_SECONDS)
        except TimeoutError:
            raise HarnessError(f"the node agent did not answer within {_ANSWER_SECONDS} s") from None

    def divert(self, is_meant: Callable[[Json], bool], kubelet: Kubelet) -> None:
        """Takes some pods away from the kubelet of their Node."""
        self._diversions.append((is_meant, kubelet))

    def forget(self, name: str) -> None:
        self._kubelets.pop(name, None)
        self._leases.pop(name, None)

    def close(self) -> None:
        self._tasks.put(None)
        self._thread.join(5)

    def _run(self) -> None:
        while True:
            try:
                task = self._tasks.get(timeout=pod_status.RETRY_SECONDS)
            except queue.Empty:
                pass
            else:
                if task is None:
                    return
                if task.due > time.monotonic():
                    self._postponed[task.key] = task
                else:
                    self._attempt(task.key, task.work)
            self._renew_leases()
            if self._tasks.empty():  # else a newer change may be about to replace one
                self._do_what_is_due()

    def _attempt(self, key: str, work: Callable[[], None], failed_attempts: int = 0) -> None:
        """Does the work, which replaces any older work on the same object."""
        self._postponed.pop(key, None)
        try:
            work()
        except HarnessError as error:
            failed_attempts += 1
            self._postponed[key] = _Task(
                key, work, failed_attempts, time.monotonic() + pod_status.RETRY_SECONDS
            )
            if failed_attempts == pod_status.ATTEMPTS_BEFORE_FAILURE:
                self.failure = error
        except Exception as error:  # a bug, which another attempt would only repeat
            self.failure = error

    def _do_what_is_due(self) -> None:
        for task in list(self._postponed.values()):
            if time.monotonic() >= task.due:
                self._attempt(task.key, task.work, task.failed_attempts)

    def _react(self, change: Change) -> None:
        pod = change.object
        own = self._kubelets.get(pod["spec"].get("nodeName"))
        if own:
            kubelet = next((other for is_meant, other in self._diversions if is_meant(pod)), own)
            kubelet(change)

    def _renew_leases(self) -> None:
        """The oldest first, until other work comes: with many Nodes a whole round takes seconds."""
        for name, (renewed, node) in sorted(self._leases.copy().items(), key=lambda lease: lease[1][0]):
            if time.monotonic() - renewed > LEASE_RENEWAL_SECONDS and name in self._kubelets:
                self._leases[name] = (time.monotonic(), node)
                self._attempt(node["metadata"]["uid"], functools.partial(self._renew, node))
                if not self._tasks.empty():
                    return

    def _renew(self, node: Json) -> None:
        name = name_of(node)
        if name not in self._kubelets:
            return
        owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"]}
        lease = {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": name, "namespace": "kube-node-lease", "ownerReferences": [owner]},
            "spec": {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": lease_time()},
        }
        try:
            self._kube.patch(lease, lease)
        except ApiError as error:
            if error.status != 404:
                raise
            self._kube.create(lease)
