"""Takes a Node that has a slot one step further: cordon, barrier, drain, stages, uncordon."""

import json
from datetime import UTC, datetime

from pytest_spurconform.reference.common.kube import NODES, PODS, Json, Kube
from pytest_spurconform.reference.operator.nodewright import barrier, cordon, drain
from pytest_spurconform.reference.operator.nodewright.events import Events
from pytest_spurconform.reference.operator.nodewright.model import Host, Package
from pytest_spurconform.reference.operator.nodewright.stages import Stages

NODE = {"apiVersion": "v1", "kind": "Node"}
_NO_DRAIN = dict.fromkeys(["drainStart", "drainBlocked"])


class Steps:
    """Each step ends in at most one write to the Node, and that write brings on the next pass."""

    def __init__(self, kube: Kube, events: Events, stages: Stages) -> None:
        self.kube = kube
        self.events = events
        self._stages = stages

    async def advance(self, host: Host) -> None:
        package = host.package
        if not package:
            if host.has_every_package:
                await self.release(host)
        elif host.stage:
            await self._follow(host, package, host.stage)
        elif not host.needs_drain() or await self.is_drained(host):
            await self._record(host, package, package.stages[0], "in_progress")

    async def hold(self, host: Host, pods: list[Json]) -> None:
        assert host.package
        note = (
            f"{host.rollout.name} waits to drain for {host.package.name}:{host.package.spec['version']} "
            f"until these pods end: {barrier.pod_list(pods)}"
        )
        await self.events.warn(NODE, host.node, barrier.REASON, note, self.occasion(host, pods))

    def occasion(self, host: Host, pods: list[Json]) -> object:
        """A held Node is warned again only when other pods hold it."""
        return host.rollout.uid, sorted(pod["metadata"]["uid"] for pod in pods)

    async def release(self, host: Host) -> None:
        """Lifts this rollout's cordon. The Node stays unschedulable while another rollout has one."""
        if host.annotation("cordon"):
            spec = {} if cordon.is_shared(host) else {"unschedulable": None}
            await self.write(host, {"cordon": None, **_NO_DRAIN}, spec)
        elif host.annotation("drainStart"):  # under a foreign cordon
            await self.write(host, _NO_DRAIN)

    async def write(self, host: Host, annotations: Json, spec: Json | None = None) -> None:
        metadata = {"annotations": {host.rollout.key(name): value for name, value in annotations.items()}}
        await self.kube.patch(NODES, host.node, {"metadata": metadata, "spec": spec or {}}, if_unchanged=True)

    async def is_drained(self, host: Host) -> bool:
        # The cordon comes first, so that no new protected pod can prolong the wait.
        if not cordon.is_in_place(host):
            await self.place_cordon(host)
            return False
        if not (barrier.holders(host) or drain.only_waits(host)):
            # An eviction cannot be taken back, so a cache is not trusted with it.
            pods = await self.kube.list(PODS, fieldSelector=f"spec.nodeName={host.name}")
            host = Host(host.rollout, host.node, pods)
        holders = barrier.holders(host)
        if holders:
            await self.hold(host, holders)
            return False
        left = drain.evictable(host)
        if not left:
            return True
        began = host.annotation("drainStart")
        if not began:
            await self.start_drain_clock(host)
        elif drain.has_timed_out(host):
            note = f"The drain for {host.rollout.name} has timed out; still there: {barrier.pod_list(left)}"
            await self.events.warn(NODE, host.node, "DrainTimeout", note, began)
        else:
            await self._evict(host, left)
        return False

    async def place_cordon(self, host: Host) -> None:
        await self.write(host, {"cordon": "true"}, {"unschedulable": True})

    async def start_drain_clock(self, host: Host) -> None:
        await self.write(host, {"drainStart": datetime.now(UTC).isoformat()})

    async def _evict(self, host: Host, pods: list[Json]) -> None:
        kept = await drain.evict(self.kube, pods)
        uids = " ".join(sorted(pod["metadata"]["uid"] for pod in kept)) or None
        if uids != host.annotation("drainBlocked"):
            await self.write(host, {"drainBlocked": uids})

    async def _follow(self, host: Host, package: Package, stage: str) -> None:
        state = await self._stages.run(host, package, stage)
        later = package.stages[package.stages.index(stage) + 1 :]
        if state == "complete" and later:
            await self._record(host, package, later[0], "in_progress")
        elif state != host.state[package.key]["state"]:
            await self._record(host, package, stage, state)

    async def _record(self, host: Host, package: Package, stage: str, state: str) -> None:
        entries = {key: entry for key, entry in host.state.items() if entry["name"] != package.name}
        if not (package.is_unwanted and state == "complete"):
            run = host.state.get(package.key, {}).get("run", host.node["metadata"]["resourceVersion"])
            identity = {
                "name": package.name,
                "version": package.spec["version"],
                "image": package.spec["image"],
            }
            entries[package.key] = identity | {"stage": stage, "state": state, "run": run}
        await self.write(host, {"nodeState": json.dumps(entries), **_NO_DRAIN})
