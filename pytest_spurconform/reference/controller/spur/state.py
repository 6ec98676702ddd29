"""Nodes and jobs, with a journal that brings them back after a restart."""

import contextlib
import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

ACTIVE = ("JOB_RUNNING", "JOB_COMPLETING")


@dataclass
class Node:
    name: str
    agent: str = ""  # host:port
    cpus: int = 0
    memory_mb: int = 0
    state: str = "NODE_IDLE"  # as last set by UpdateNode
    reason: str = ""


@dataclass
class Job:
    id: int
    spec: dict[str, Any]
    state: str = "JOB_PENDING"
    reason: str = ""
    nodes: list[str] = field(default_factory=list)  # held from the moment a launch begins
    exit_codes: dict[str, int] = field(default_factory=dict)
    ran_out_of_memory: bool = False

    @property
    def has_ended(self) -> bool:
        return self.state not in ("JOB_PENDING", *ACTIVE)

    @property
    def cpus_per_node(self) -> int:
        return int(self.spec.get("tasks_per_node", 1) * self.spec.get("cpus_per_task", 1))


class State:
    def __init__(self, journal: Path, heartbeat_timeout: float) -> None:
        self.nodes: dict[str, Node] = {}
        self.jobs: dict[int, Job] = {}
        self.heard: dict[str, float] = {}
        self._timeout = heartbeat_timeout
        self._started = time.monotonic()
        for line in journal.read_text().splitlines() if journal.exists() else []:
            with contextlib.suppress(ValueError):  # a crash may have cut a line short
                self._replay(*json.loads(line))
        self._journal = journal.open("a", buffering=1)
        self._journal.write("\n")

    def save(self, record: Node | Job) -> None:
        if isinstance(record, Node):
            self.nodes[record.name] = record
        else:
            self.jobs[record.id] = record
        print(json.dumps([type(record).__name__, asdict(record)]), file=self._journal)

    def forget(self, node: Node) -> None:
        del self.nodes[node.name]
        print(json.dumps(["forget", node.name]), file=self._journal)

    def jobs_on(self, node: Node) -> list[Job]:
        return [job for job in self.jobs.values() if node.name in job.nodes and not job.has_ended]

    def free_cpus(self, node: Node) -> int:
        return node.cpus - sum(job.cpus_per_node for job in self.jobs_on(node))

    def condition(self, node: Node) -> tuple[str, str]:
        """The node's state as clients see it, and the reason."""
        if node.state != "NODE_IDLE":
            return node.state, node.reason
        if time.monotonic() - self.heard.get(node.name, self._started) > self._timeout:
            return "NODE_DOWN", "Not responding"
        free = self.free_cpus(node)
        if free == node.cpus:
            return "NODE_IDLE", ""
        return "NODE_MIXED" if free > 0 else "NODE_ALLOCATED", ""

    def _replay(self, kind: str, content: Any) -> None:
        if kind == "Node":
            self.nodes[content["name"]] = Node(**content)
        elif kind == "Job":
            self.jobs[content["id"]] = Job(**content)
        else:
            del self.nodes[content]
