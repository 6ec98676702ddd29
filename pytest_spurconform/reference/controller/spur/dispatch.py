"""Places pending jobs on nodes and asks their agents to launch them."""

import contextlib
import logging
from collections import Counter

import grpc

from pytest_spurconform import protocol
from pytest_spurconform.reference.common import rpc
from pytest_spurconform.reference.common.work_queue import WorkQueue
from pytest_spurconform.reference.controller.spur.state import Job, Node, State

log = logging.getLogger(__name__)
_AGENT = protocol.load("slurm").service("SlurmAgent")
_AGENT_SECONDS = 30
REJECTED = "agent rejected launch"
UNREACHABLE = "agent unreachable"


def category(code: str) -> str:
    """How a failed LaunchJob is put to the user. An agent that answered is not unreachable."""
    if code in ("NOT_FOUND", "FAILED_PRECONDITION"):
        return REJECTED
    return UNREACHABLE if code in ("UNAVAILABLE", "DEADLINE_EXCEEDED") else "dispatch error"


def log_refusal(job: Job, node: Node, message: str) -> None:
    """The reason holds only a category, so the log is the one place for the agent's own words."""
    log.warning("job %d did not launch on %s: %s", job.id, node.name, message)


def requeue(job: Job, why: str) -> None:
    """It stays pending, since a later launch may well succeed."""
    job.nodes = []
    job.reason = f"JobLaunchFailure ({why})"


class Dispatcher:
    def __init__(self, state: State, retry_seconds: float) -> None:
        self._state = state
        self._retry_seconds = retry_seconds
        self.queue: WorkQueue[int] = WorkQueue(self._dispatch)

    async def run(self) -> None:
        for id in self._state.jobs:
            self.queue.add(id)
        await self.queue.run()

    async def cancel_on_agents(self, job: Job) -> None:
        for agent in {self._state.nodes[name].agent for name in job.nodes if name in self._state.nodes}:
            with contextlib.suppress(grpc.aio.AioRpcError):
                async with rpc.channel_to(agent) as channel:
                    await protocol.Stub(channel, _AGENT, _AGENT_SECONDS).CancelJob(job_id=job.id, signal=9)

    async def _dispatch(self, id: int) -> float | None:
        job = self._state.jobs[id]
        if job.state != "JOB_PENDING":
            return None
        job.nodes = []
        nodes = self._place(job)
        if not nodes:
            job.reason = job.reason or "Resources"
            return self._retry_seconds
        job.nodes = [node.name for node in nodes]
        outcomes = [await self.launch(job, node, nodes) for node in nodes]
        failures = Counter(filter(None, outcomes))
        confirmed = len(nodes) - failures.total()
        if confirmed and (failures or job.has_ended):
            await self.cancel_on_agents(job)
        if job.has_ended:
            return None
        if failures:
            causes = ", ".join(f"{count} {cause}" for cause, count in sorted(failures.items()))
            requeue(job, f"dispatch confirmation failed ({confirmed}/{len(nodes)} confirmed): {causes}")
        else:
            job.state = "JOB_RUNNING"
            job.reason = ""
        self._state.save(job)
        return self._retry_seconds if failures else None

    def _place(self, job: Job) -> list[Node]:
        pinned = job.spec.get("nodelist")
        count = job.spec.get("num_nodes", 1)
        fitting = [
            node
            for node in self._state.nodes.values()
            if (not pinned or node.name in pinned.split(","))
            and self._state.condition(node)[0] in ("NODE_IDLE", "NODE_MIXED")
            and self._state.free_cpus(node) >= job.cpus_per_node
        ]
        return fitting[:count] if len(fitting) >= count else []

    async def launch(self, job: Job, node: Node, peers: list[Node]) -> str | None:
        """The category of the failure, if there was one."""
        try:
            async with rpc.channel_to(node.agent) as channel:
                reply = await protocol.Stub(channel, _AGENT, _AGENT_SECONDS).LaunchJob(
                    job_id=job.id,
                    spec=job.spec | {"nodelist": ",".join(job.nodes)},
                    allocated={
                        "cpus": job.cpus_per_node,
                        "memory_mb": int(job.spec.get("memory_per_node_mb", 0)),
                    },
                    peer_nodes=[peer.agent for peer in peers],
                    task_offset=peers.index(node) * job.spec.get("tasks_per_node", 1),
                    target_node=node.name,
                )
        except grpc.aio.AioRpcError as error:
            log_refusal(job, node, f"{rpc.code_of(error)}: {error.details()}")
            return category(rpc.code_of(error))
        if not reply.success:
            log_refusal(job, node, reply.error)
        return None if reply.success else REJECTED
