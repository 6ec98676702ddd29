"""The adapter for builds that speak protocol/substrate.proto, as the reference does."""

from collections.abc import Mapping
from typing import Any

from pytest_spurconform import protocol
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.profiles.substrate.adapter import Outage, SubstrateAdapter, WorkerRecord
from pytest_spurconform.testing.rpc import Answer, Client

_CONTRACT = protocol.load("substrate")


class GrpcSubstrateAdapter(SubstrateAdapter):
    def __init__(self, deployment: Deployment) -> None:
        super().__init__(deployment)
        methods = {method.name: method for method in _CONTRACT.methods.values()}
        self._client = Client(methods, deployment.timings["reaction"])
        self._class = deployment.settings["sandboxClass"]

    def record(self, worker: Replica) -> WorkerRecord | None:
        answer = self._ask_about(worker, "GetWorker")
        if answer.code == "NOT_FOUND":
            return None
        found = answer.required()
        return WorkerRecord(
            _CONTRACT.enum_name("WorkerState", found.state).removeprefix("WORKER_STATE_"),
            found.registered_epoch,
            found.HasField("capacity"),
            {entry.sandbox_class: dict(entry.default_runtime.version) for entry in found.sandbox_classes},
        )

    def fail_reports(self, worker: Replica) -> Outage:
        # The driver records the fault, as it does for any adapter.
        return worker.grpc.fail("SetWorkerSandboxRuntimes", code="UNAVAILABLE", must_fire=False)

    def fail_registrations(self) -> Outage:
        return self.deployment["worker"].grpc.fail("RegisterWorker", code="UNAVAILABLE", must_fire=False)

    def report(self, worker: Replica, epoch: int, version: Mapping[str, str]) -> str:
        entry = {"sandbox_class": self._class, "default_runtime": {"version": version}}
        return self._ask_about(worker, "SetWorkerSandboxRuntimes", epoch=epoch, sandbox_classes=[entry]).code

    def run_workload(self, worker: Replica, name: str) -> str:
        self.workloads(worker)  # a port that nobody serves would give UNAVAILABLE too
        return self._client.call(
            worker.address("grpc"), "RunWorkload", name=name, sandbox_class=self._class
        ).code

    def workloads(self, worker: Replica) -> list[str]:
        return list(self._client.call(worker.address("grpc"), "ListWorkloads").required().names)

    def close(self) -> None:
        self._client.close()

    def _ask_about(self, worker: Replica, method: str, **fields: Any) -> Answer:
        address = self.deployment["controller"].replica.address("grpc")
        return self._client.call(address, method, worker=worker.pod["metadata"]["uid"], **fields)
