"""Binds each waiting pod to the best Node that really exists."""

import logging
from collections import defaultdict

from pytest_spurconform.reference.common.informer import Informer, Key
from pytest_spurconform.reference.common.kube import NODES, PODS, ApiError, Json, Kube, key_of
from pytest_spurconform.reference.common.work_queue import WorkQueue
from pytest_spurconform.reference.controller.scheduler import fitting

log = logging.getLogger(__name__)
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
_UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}


class Scheduler:
    def __init__(self, kube: Kube, name: str) -> None:
        self.kube = kube
        self._name = name
        self.nodes = Informer(kube, NODES, self.node_changed)
        self.pods = Informer(kube, PODS, self._pod_changed, fields=_UNFINISHED)
        self.queue = WorkQueue(self._place, workers=1)  # two pods must not be given the same room
        self._promised: dict[str, str] = {}  # by uid, the Nodes of bindings that `pods` does not show yet

    def node_changed(self, node: Json) -> None:
        self._retry_waiting_pods()

    async def still_exists(self, node: Json) -> bool:
        """The server accepts a binding to a missing Node, so only asking first can reveal a missed deletion."""
        # One NotFound may be wrong, and nothing would bring the Node back before its next update.
        return await self.is_found(node) or await self.is_found(node)

    async def is_found(self, node: Json) -> bool:
        return await self.kube.get(NODES, *key_of(node)) is not None

    def after_refused_binding(self, pod: Json, node: Json, error: ApiError) -> None:
        """The pod gets another turn, which asks about the Node anew."""
        raise error

    def _pod_changed(self, pod: Json) -> None:
        is_gone = key_of(pod) not in self.pods.objects
        if is_gone or pod["spec"].get("nodeName"):
            self._promised.pop(pod["metadata"]["uid"], None)
        if is_gone:
            self._retry_waiting_pods()
        elif self._is_waiting(pod):
            self.queue.add(key_of(pod))

    def _retry_waiting_pods(self) -> None:
        for key, pod in self.pods.objects.items():
            if self._is_waiting(pod):
                self.queue.add(key)

    def _is_waiting(self, pod: Json) -> bool:
        spec = pod["spec"]
        is_held = spec.get("schedulingGates") or "deletionTimestamp" in pod["metadata"]
        return spec["schedulerName"] == self._name and not spec.get("nodeName") and not is_held

    async def _place(self, key: Key) -> None:
        pod = self.pods.objects.get(key)
        if not pod or not self._is_waiting(pod):
            return
        for node in self.candidates(pod):
            if await self.still_exists(node):
                await self.bind(pod, node)
                return
            if self.nodes.objects.get(key_of(node)) is node:  # or the watch has brought newer word
                log.info("Node %s is gone, though no watch said so", node["metadata"]["name"])
                self.nodes.remove(node)
        await self.report_unschedulable(pod)

    def candidates(self, pod: Json) -> list[Json]:
        """The Nodes that `pod` fits, best first."""
        tenants = defaultdict(list)
        for other in self.pods.objects.values():
            if other is not pod:
                home = other["spec"].get("nodeName") or self._promised.get(other["metadata"]["uid"])
                tenants[home].append(other)

        def merit(node: Json) -> tuple[bool, int, int]:
            name = node["metadata"]["name"]
            # A binding whose answer was lost may have taken effect, so its room stays taken.
            is_promised = name == self._promised.get(pod["metadata"]["uid"])
            return is_promised, fitting.preference(pod, node), -len(tenants[name])

        roomy = [
            node for (_, name), node in self.nodes.objects.items() if fitting.fits(pod, node, tenants[name])
        ]
        return sorted(roomy, key=merit, reverse=True)

    async def bind(self, pod: Json, node: Json) -> None:
        namespace, name = key_of(pod)
        uid = pod["metadata"]["uid"]
        home = node["metadata"]["name"]
        self._promised[uid] = home
        binding = {"metadata": {"name": name, "uid": uid}, "target": {"kind": "Node", "name": home}}
        try:
            await self.kube.request("POST", PODS.path(namespace, name, "binding"), binding)
        except ApiError as error:
            self.after_refused_binding(pod, node, error)
        else:
            log.info("bound %s/%s to %s", namespace, name, home)

    async def report_unschedulable(self, pod: Json) -> None:
        conditions = pod["status"].get("conditions", [])
        if not any(_UNSCHEDULABLE.items() <= found.items() for found in conditions):
            others = [found for found in conditions if found["type"] != "PodScheduled"]
            status = {"conditions": [*others, _UNSCHEDULABLE | {"message": "it fits no Node"}]}
            await self.kube.patch(PODS, pod, {"status": status}, "status", if_unchanged=True)
