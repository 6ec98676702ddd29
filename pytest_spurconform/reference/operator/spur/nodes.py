"""Keeps the controller's nodes in step with Kubernetes' Nodes, and sends their heartbeats."""

import asyncio
import logging
from dataclasses import dataclass

import grpc

from pytest_spurconform.protocol import Stub
from pytest_spurconform.reference.common import rpc
from pytest_spurconform.reference.common.informer import Informer
from pytest_spurconform.reference.common.kube import NODES, Json, Kube, quantity
from pytest_spurconform.reference.common.work_queue import WorkQueue

log = logging.getLogger(__name__)
_NOT_READY = "node.kubernetes.io/not-ready"


@dataclass
class Acknowledged:
    """What the controller has acknowledged of one node."""

    resources: Json | None = None
    is_down: bool | None = None


def resources_of(node: Json) -> Json:
    allocatable = node["status"].get("allocatable", {})
    memory = quantity(allocatable.get("memory", 0))
    return {"cpus": int(quantity(allocatable.get("cpu", 0))), "memory_mb": int(memory / 2**20)}


def is_not_ready(node: Json) -> bool:
    taints = node["spec"].get("taints", [])
    return any((taint["key"], taint["effect"]) == (_NOT_READY, "NoSchedule") for taint in taints)


def log_registration(name: str, resources: Json) -> None:
    log.info("registered %s with %s", name, resources)


def means_forgotten(code: str) -> bool:
    """Only NOT_FOUND says that the node is unknown. Other errors say nothing about it."""
    return code == "NOT_FOUND"


class Registrar:
    def __init__(
        self, kube: Kube, controller: Stub, selector: str, agent: tuple[str, int], period: float
    ) -> None:
        self.tracked: dict[str, Acknowledged] = {}
        self.queue: WorkQueue[str] = WorkQueue(self._reconcile)
        self.nodes = Informer(kube, NODES, self.node_changed, labels=selector)
        self._controller = controller
        self._agent = agent
        self._period = period

    async def run(self) -> None:
        await asyncio.gather(self.nodes.run(), self.queue.run(), self._send_heartbeats())

    def node_changed(self, node: Json) -> None:
        """It is called for each Node of a list too, since no event tells of those."""
        self.queue.add(node["metadata"]["name"])

    async def after_failed_heartbeat(self, name: str, code: str) -> None:
        if means_forgotten(code) and name in self.tracked:
            await self.recover(name)

    async def recover(self, name: str) -> None:
        """The controller has forgotten the node, so it is all sent afresh."""
        self.tracked[name] = Acknowledged()
        self.queue.add(name)

    def untrack(self, name: str) -> None:
        """No heartbeat follows, so nothing can bring a deleted Node back."""
        del self.tracked[name]

    async def register(self, name: str, resources: Json) -> None:
        host, port = self._agent
        await self._controller.RegisterAgent(
            hostname=name, resources=resources, version="spur-k8s-operator", address=host, port=port
        )
        log_registration(name, resources)

    async def report_readiness(self, name: str, is_down: bool) -> None:
        change = {"state": "NODE_DOWN", "reason": "K8s node NotReady"} if is_down else {"state": "NODE_IDLE"}
        await self._controller.UpdateNode(name=name, **change)

    async def _reconcile(self, name: str) -> None:
        node = self.nodes.objects.get(("", name))
        if node is None:
            if name in self.tracked:
                await self.retire(name)
            return
        acknowledged = self.tracked.setdefault(name, Acknowledged())
        resources = resources_of(node)
        if acknowledged.resources != resources:
            await self.register(name, resources)
            acknowledged.resources = resources
        is_down = is_not_ready(node)
        if acknowledged.is_down != is_down:
            await self.report_readiness(name, is_down)
            acknowledged.is_down = is_down

    async def retire(self, name: str) -> None:
        try:
            await self._controller.UpdateNode(name=name, state="NODE_DOWN", reason="K8s node removed")
        except grpc.aio.AioRpcError:
            known = await self._controller.GetNodes()  # an unknown node gives INTERNAL, as a real fault does
            if any(node.name == name for node in known.nodes):
                raise
        self.untrack(name)

    async def _send_heartbeats(self) -> None:
        while True:
            await asyncio.sleep(self._period)
            for name in [name for name, acknowledged in self.tracked.items() if acknowledged.resources]:
                try:
                    await self._controller.Heartbeat(hostname=name)
                except grpc.aio.AioRpcError as error:
                    log.warning("heartbeat of %s: %s: %s", name, rpc.code_of(error), error.details())
                    await self.after_failed_heartbeat(name, rpc.code_of(error))
