"""One pass over a NodeWright resource: report on all its Nodes, then advance those that have a slot."""

import asyncio
from collections import defaultdict

from pytest_spurconform.reference.common.informer import Informer
from pytest_spurconform.reference.common.kube import NODES, PODS, Json, Kube
from pytest_spurconform.reference.common.work_queue import WorkQueue
from pytest_spurconform.reference.operator.nodewright import barrier, status
from pytest_spurconform.reference.operator.nodewright.diagnostics import Diagnostics
from pytest_spurconform.reference.operator.nodewright.events import Events
from pytest_spurconform.reference.operator.nodewright.model import GROUP, NODEWRIGHTS, Host, Rollout
from pytest_spurconform.reference.operator.nodewright.stages import Stages
from pytest_spurconform.reference.operator.nodewright.steps import Steps

FINALIZER = f"{GROUP}/nodewright"
NODEWRIGHT = {"apiVersion": NODEWRIGHTS.api_version, "kind": "NodeWright"}


class Reconciler:
    def __init__(self, kube: Kube, recheck_seconds: float) -> None:
        self._kube = kube
        self._recheck_seconds = recheck_seconds
        self._queue: WorkQueue[str] = WorkQueue(self.reconcile)
        self.events = Events(kube)
        self._diagnostics = Diagnostics()
        self._stages = Stages(kube, self._notice)
        self._steps = Steps(kube, self.events, self._stages)
        self._rollouts = Informer(kube, NODEWRIGHTS, self._notice)
        self._nodes = Informer(kube, NODES, self._notice)
        self._pods = Informer(kube, PODS, self._notice)
        self.informers = [self._rollouts, self._nodes, self._pods, self._stages.jobs]

    async def run(self) -> None:
        synced = [informer.synced for informer in self.informers]
        await asyncio.gather(self._queue.run(*synced), *(informer.run() for informer in self.informers))

    def _notice(self, changed: Json) -> None:
        for _, name in self._rollouts.objects:
            self._queue.add(name)

    async def reconcile(self, name: str) -> float | None:
        resource = self._rollouts.objects.get(("", name))
        if not resource:
            self._diagnostics.forget(name)
            return None
        rollout = Rollout(resource)
        finalizers = resource["metadata"].get("finalizers", [])
        if "deletionTimestamp" in resource["metadata"]:
            if FINALIZER in finalizers:
                await self._undo(rollout)
                rest = [one for one in finalizers if one != FINALIZER]
                await self._kube.set_finalizers(NODEWRIGHTS, resource, rest)
            return None
        if FINALIZER not in finalizers:
            await self._kube.set_finalizers(NODEWRIGHTS, resource, [*finalizers, FINALIZER])
            return None

        hosts, others = self._hosts(rollout)
        # Before any early return, so that no way out of a hold leaves its report behind. It also puts each
        # slot on record before the slot is used.
        current = await self._report(rollout, hosts)
        if not self.may_work(rollout):
            return None
        steps = [self._steps.advance(host) for host in self.due(hosts, current)]
        steps += [self._steps.release(host) for host in others]
        for outcome in await asyncio.gather(*steps, return_exceptions=True):  # one Node stops no other
            if outcome:
                raise outcome
        return None if current["status"] == "complete" else self._recheck_seconds

    def may_work(self, rollout: Rollout) -> bool:
        return not rollout.halt

    def due(self, hosts: list[Host], current: Json) -> list[Host]:
        return [host for host in hosts if host.name in current["nodePriority"]]

    def _hosts(self, rollout: Rollout) -> tuple[list[Host], list[Host]]:
        """The selected Nodes, and the rest."""
        pods: dict[str, list[Json]] = defaultdict(list)
        for pod in self._pods.objects.values():
            pods[pod["spec"].get("nodeName")].append(pod)
        selected: list[Host] = []
        others: list[Host] = []
        for (_, name), node in self._nodes.objects.items():
            hosts = selected if rollout.selects_node(node) else others
            hosts.append(Host(rollout, node, pods[name]))
        return selected, others

    async def _report(self, rollout: Rollout, hosts: list[Host]) -> Json:
        self._diagnostics.update(rollout, hosts)
        current = status.compute(rollout, hosts)
        if current["holds"] > rollout.status.get("holds", 0):
            # First, so that a crash cannot lose it. The hold's number keeps a second attempt from doubling it.
            await self.announce(rollout, hosts, current["holds"])
        if status.needs_writing(rollout, current):
            path = NODEWRIGHTS.path(name=rollout.name, subresource="status")
            await self._kube.request("PUT", path, rollout.resource | {"status": current})
        return current

    async def announce(self, rollout: Rollout, hosts: list[Host], hold: int) -> None:
        note = barrier.summary([host.name for host in hosts if barrier.holders(host)])
        await self.events.warn(NODEWRIGHT, rollout.resource, barrier.REASON, note, hold)

    async def _undo(self, rollout: Rollout) -> None:
        await self._stages.delete_all(rollout)
        for node in await self._kube.list(NODES):  # the cache may not show the latest cordon yet
            await self._steps.release(Host(rollout, node, []))
