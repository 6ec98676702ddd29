"""The Workloads service. It keeps the names of what it accepted, and starts no sandbox."""

from typing import Any

from pytest_spurconform.reference.common.rpc import Refusal
from pytest_spurconform.reference.worker.substrate.registration import CAPACITY, Worker


class Workloads:
    def __init__(self, worker: Worker, sandbox_class: str) -> None:
        self.worker = worker
        self._sandbox_class = sandbox_class
        self._names: set[str] = set()

    def is_open(self) -> bool:
        return self.worker.is_ready()

    async def run_workload(self, request: Any) -> None:
        if not request.name or request.sandbox_class != self._sandbox_class:
            raise Refusal("INVALID_ARGUMENT", f"a workload needs a name and the class {self._sandbox_class}")
        if not self.is_open():
            raise Refusal("UNAVAILABLE", "this worker has not reported its sandbox runtimes")
        if len(self._names | {request.name}) > CAPACITY["actors"]:
            raise Refusal("RESOURCE_EXHAUSTED", "this worker is full")
        self._names.add(request.name)

    async def list_workloads(self, request: Any) -> dict[str, Any]:
        return {"names": sorted(self._names)}
