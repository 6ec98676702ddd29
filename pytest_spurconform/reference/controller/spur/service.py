"""The SlurmController service."""

import socket
import time
from typing import Any

from google.protobuf.json_format import MessageToDict

from pytest_spurconform import protocol
from pytest_spurconform.reference.common.rpc import Refusal
from pytest_spurconform.reference.controller.spur.dispatch import Dispatcher
from pytest_spurconform.reference.controller.spur.state import ACTIVE, Job, Node, State

Fields = dict[str, Any]
_PARTITIONS = ("", "default")
_OUT_OF_MEMORY = 0x1000  # a flag in a report's signal


def state_after_report(job: Job) -> str:
    """A job ends only when every node has reported, and its first node's exit code decides how."""
    if len(job.exit_codes) < len(job.nodes):
        return "JOB_COMPLETING"
    if job.ran_out_of_memory:
        return "JOB_OUT_OF_MEMORY"
    return "JOB_FAILED" if job.exit_codes[job.nodes[0]] else "JOB_COMPLETED"


class Controller:
    def __init__(self, state: State, dispatcher: Dispatcher) -> None:
        self._state = state
        self._dispatcher = dispatcher

    async def ping(self, request: Any) -> Fields:
        return {"hostname": socket.gethostname(), "version": "reference"}

    def record_for(self, name: str) -> Node:
        """A node that registers again keeps its state and its jobs."""
        return self._state.nodes.get(name) or Node(name)

    async def register_agent(self, request: Any) -> Fields:
        node = self.record_for(request.hostname)
        node.agent = f"{request.address}:{request.port}"
        node.cpus = request.resources.cpus
        node.memory_mb = request.resources.memory_mb
        self._state.heard[node.name] = time.monotonic()
        self._state.save(node)
        return {"accepted": True}

    async def heartbeat(self, request: Any) -> None:
        self._state.heard[self._node(request.hostname).name] = time.monotonic()

    async def get_nodes(self, request: Any) -> Fields:
        return {"nodes": [self._node_info(node) for node in self._state.nodes.values()]}

    async def get_node(self, request: Any) -> Fields:
        return self._node_info(self._node(request.name))

    async def update_node(self, request: Any) -> None:
        node = self._node(request.name, "INTERNAL")
        if request.HasField("state"):
            node.state = protocol.load("slurm").enum_name("NodeState", request.state)
            node.reason = request.reason
            self._state.save(node)
        if node.state == "NODE_DOWN":
            self._fail_jobs_on(node)

    async def deregister_node(self, request: Any) -> Fields:
        node = self._node(request.name)
        if self._state.jobs_on(node) and not request.force:
            raise Refusal("FAILED_PRECONDITION", f"node {node.name} has jobs; use force")
        evicted = self._fail_jobs_on(node)
        self._state.forget(node)
        return {"evicted_jobs_count": evicted}

    async def submit_job(self, request: Any) -> Fields:
        if not request.HasField("spec"):
            raise Refusal("INVALID_ARGUMENT", "a job needs a spec")
        if request.spec.partition not in _PARTITIONS:
            raise Refusal("INVALID_ARGUMENT", f"there is no partition {request.spec.partition}")
        spec = MessageToDict(request.spec, preserving_proto_field_name=True)
        spec["memory_per_node_mb"] = request.spec.memory_per_node_mb  # JSON makes text of a uint64
        job = Job(max(self._state.jobs, default=0) + 1, spec)
        self._state.save(job)
        self._dispatcher.queue.add(job.id)
        return {"job_id": job.id}

    async def get_job(self, request: Any) -> Fields:
        return _job_info(self._job(request.job_id))

    async def get_jobs(self, request: Any) -> Fields:
        named = [job for job in self._state.jobs.values() if request.name in ("", job.spec.get("name"))]
        return {"jobs": [_job_info(job) for job in named]}

    async def cancel_job(self, request: Any) -> None:
        job = self._job(request.job_id, "INTERNAL")
        if job.has_ended:
            raise Refusal("INTERNAL", f"job {job.id} has already ended")
        if request.user not in ("", "root", job.spec.get("user")):
            raise Refusal("PERMISSION_DENIED", f"job {job.id} is not {request.user}'s")
        was_active = job.state in ACTIVE
        job.state = "JOB_CANCELLED"
        self._state.save(job)
        if was_active:
            await self._dispatcher.cancel_on_agents(job)

    async def report_job_status(self, request: Any) -> None:
        job = self._job(request.job_id)
        if job.has_ended or not request.reporting_node:
            return
        if job.state not in ACTIVE or request.reporting_node not in job.nodes:
            raise Refusal("INVALID_ARGUMENT", f"job {job.id} is not running on {request.reporting_node}")
        job.exit_codes[request.reporting_node] = request.exit_code
        job.ran_out_of_memory |= bool(request.signal & _OUT_OF_MEMORY)
        job.state = state_after_report(job)
        self._state.save(job)

    def _node(self, name: str, code: str = "NOT_FOUND") -> Node:
        if name not in self._state.nodes:
            raise Refusal(code, f"no node is registered as {name}")
        return self._state.nodes[name]

    def _job(self, id: int, code: str = "NOT_FOUND") -> Job:
        if id not in self._state.jobs:
            raise Refusal(code, f"there is no job {id}")
        return self._state.jobs[id]

    def _node_info(self, node: Node) -> Fields:
        state, reason = self._state.condition(node)
        resources = {"cpus": node.cpus, "memory_mb": node.memory_mb}
        return {"name": node.name, "state": state, "state_reason": reason, "total_resources": resources}

    def _fail_jobs_on(self, node: Node) -> int:
        jobs = [job for job in self._state.jobs_on(node) if job.state in ACTIVE]
        for job in jobs:
            job.state = "JOB_NODE_FAIL"
            self._state.save(job)
        return len(jobs)


def _job_info(job: Job) -> Fields:
    nodes = [] if job.state == "JOB_PENDING" else job.nodes
    return {
        **{field: job.spec.get(field) for field in ("name", "user", "comment", "num_nodes")},
        **{"job_id": job.id, "state": job.state, "state_reason": job.reason, "nodelist": ",".join(nodes)},
        "exit_code": job.exit_codes.get(nodes[0], 0) if nodes else 0,
    }
