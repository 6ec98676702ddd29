"""The harness's own calls to Spur's controller and agent."""

from dataclasses import dataclass
from typing import Any

from pytest_spurconform import protocol
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.testing.rpc import Answer, Client

SLURM = protocol.load("slurm")
_UNDER_WAY = ("PENDING", "RUNNING", "COMPLETING")


@dataclass(frozen=True)
class NodeRecord:
    name: str
    state: str
    reason: str
    cpus: int
    memory_mb: int

    def __str__(self) -> str:
        return f"{self.name} is {self.state} with {self.cpus} CPUs and {self.memory_mb} MiB"


@dataclass(frozen=True)
class JobRecord:
    state: str
    reason: str
    id: int = 0

    @property
    def is_under_way(self) -> bool:
        return self.state in _UNDER_WAY

    def __str__(self) -> str:
        return f"the job is {self.state} with reason {self.reason!r}"


class SpurClient:
    def __init__(self, deployment: Deployment) -> None:
        timings = deployment.timings
        self._controller = deployment["controller"]
        self._operator = deployment["operator"]
        self._controller_client = Client(SLURM.service("SlurmController"), timings["reaction"])
        # Longer than the agent's lookup, or our own deadline would imitate the bug.
        self._agent_client = Client(SLURM.service("SlurmAgent"), timings["lookup"] + timings["reaction"])

    def ask(self, method: str, /, **fields: Any) -> Answer:
        return self._controller_client.call(self._controller.replica.address("grpc"), method, **fields)

    def ask_agent(self, method: str, /, **fields: Any) -> Answer:
        return self._agent_client.call(self._operator.replica.address("grpc"), method, **fields)

    def register(self, node: str, *, cpus: int, memory_mb: int, **address: object) -> Answer:
        """Sends the RegisterAgent that the operator would, which must succeed."""
        resources = {"cpus": cpus, "memory_mb": memory_mb}
        answer = self.ask(
            "RegisterAgent", hostname=node, resources=resources, version="spur-k8s-operator", **address
        )
        answer.required()
        return answer

    def wait_for_leader(self) -> None:
        # Ping works with no leader; a heartbeat does not.
        self._controller.wait(
            "the controller to elect a leader",
            lambda: self.ask("Heartbeat", hostname="nobody").code == "NOT_FOUND",
        )

    def nodes(self) -> dict[str, NodeRecord]:
        return {node.name: _node_record(node) for node in self.ask("GetNodes").required().nodes}

    def describe(self, *nodes: str) -> str:
        known = self.nodes()
        return "; ".join(str(known.get(node) or f"the controller does not know {node}") for node in nodes)

    def job(self, job_id: int) -> JobRecord:
        answer = self.ask("GetJob", job_id=job_id)
        if answer.code == "NOT_FOUND":
            return JobRecord("unknown to the controller", "")
        return _job_record(answer.required())

    def jobs_named(self, name: str) -> list[JobRecord]:
        return [_job_record(job) for job in self.ask("GetJobs", name=name).required().jobs]

    def cancel_all_jobs(self) -> None:
        for job in map(_job_record, self.ask("GetJobs").required().jobs):
            if job.is_under_way:
                self.ask("CancelJob", job_id=job.id)

    def close(self) -> None:
        self._controller_client.close()
        self._agent_client.close()


def _node_record(info: Any) -> NodeRecord:
    state = SLURM.enum_name("NodeState", info.state).removeprefix("NODE_")
    resources = info.total_resources
    return NodeRecord(info.name, state, info.state_reason, resources.cpus, resources.memory_mb)


def _job_record(info: Any) -> JobRecord:
    state = SLURM.enum_name("JobState", info.state).removeprefix("JOB_")
    return JobRecord(state, info.state_reason, info.job_id)
