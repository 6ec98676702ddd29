"""All that the Substrate suite needs to know of a build."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NoReturn, Protocol

import pytest
import urllib3

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.kube.client import Json

FILE = "sandbox-runtimes.json"


@dataclass(frozen=True)
class WorkerRecord:
    """What the control plane holds on one worker."""

    state: str  # ACTIVE, UNAVAILABLE or DRAINING
    epoch: int  # the registered one, or 0
    has_capacity: bool
    classes: Mapping[str, Mapping[str, str]]  # each sandbox class, with the version of its default runtime

    def __str__(self) -> str:
        classes = ", ".join(f"class {name} {dict(sorted(one.items()))}" for name, one in self.classes.items())
        capacity = "" if self.has_capacity else " and no capacity"
        return f"{self.state} at epoch {self.epoch} with {classes or 'no classes'}{capacity}"


class Outage(Protocol):
    """A fault in force. The rule that `worker.grpc.fail(...)` returns is one."""

    @property
    def fired(self) -> int:
        """How many calls it has failed."""

    def lift(self) -> None:
        """Ends it. It may be called more than once."""


class SubstrateAdapter:
    """Subclass it, and return an instance from the hook `pytest_spurconform_substrate_adapter`.

    `worker` is always one pod of the worker component. A requirement that needs a method which the subclass
    lacks is skipped. Raise HarnessError where the build cannot be reached.
    """

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment

    def record(self, worker: Replica) -> WorkerRecord | None:
        """The control plane's record of the worker, or None while it has none."""
        self._lacks("record")

    def fail_reports(self, worker: Replica) -> Outage:
        """Answers UNAVAILABLE to the worker's SetWorkerSandboxRuntimes calls, and to no other call."""
        self._lacks("fail_reports")

    def fail_registrations(self) -> Outage:
        """Answers UNAVAILABLE to the RegisterWorker calls of every worker, also of one that starts later."""
        self._lacks("fail_registrations")

    def report(self, worker: Replica, epoch: int, version: Mapping[str, str]) -> str:
        """Sends a valid SetWorkerSandboxRuntimes in the worker's name, and returns the gRPC code's name."""
        self._lacks("report")

    def run_workload(self, worker: Replica, name: str) -> str:
        """Sends a valid workload straight to the worker, and returns the name of the worker's own gRPC code."""
        self._lacks("run_workload")

    def workloads(self, worker: Replica) -> list[str]:
        """The names of the workloads that the worker has started."""
        self._lacks("workloads")

    def write_runtimes(self, worker: Replica, content: str | None) -> None:
        """Plays the node agent: replaces the file in one step, or removes it. Nothing else may write it."""
        volume = self._volume(worker)
        name = self._file_of(worker.pod["metadata"]["uid"]) if "hostPath" in volume else FILE
        worker.write_file(volume["name"], name, content)

    def write_foreign_runtimes(self, worker: Replica, content: str) -> None:
        """Puts a file where the node agent would for another worker on the same Node."""
        worker.write_file(self._volume(worker)["name"], self._file_of(str(uuid.uuid4())), content)

    def readyz(self, worker: Replica) -> int | None:
        """The HTTP status of /readyz on the port named `health`, or None if nothing answers."""
        url = f"http://{worker.address('health')}"
        timeout = self.deployment.timings["reaction"].seconds
        try:
            with urllib3.connection_from_url(url, timeout=timeout, retries=False) as pool:
                return pool.request("GET", "/readyz").status
        except urllib3.exceptions.HTTPError:
            return None

    def complaints(self, worker: Replica) -> list[str]:
        """The lines of the worker's log that speak of the file."""
        return [line for line in worker.log().splitlines() if re.search("sandbox.runtimes", line, re.I)]

    def close(self) -> None:
        """Called when the test ends."""

    def _volume(self, worker: Replica) -> Json:
        name = self.deployment.settings["runtimesVolume"]
        found: Json | None = next((one for one in worker.pod["spec"]["volumes"] if one["name"] == name), None)
        if found is None:
            raise HarnessError(
                f"{worker} has no volume {name!r} to hold {FILE}; name it in the setting runtimesVolume"
            )
        return found

    def _file_of(self, pod_uid: str) -> str:
        """A hostPath outlives its pods, so a folder that they shared would carry one test's file into the next."""
        folder = PurePosixPath(self.deployment.settings["runtimesFolder"])
        if "{podUID}" not in str(folder) or folder.is_absolute() or ".." in folder.parts:
            raise HarnessError(
                f"the setting runtimesFolder is {str(folder)!r}; give a path inside the volume with {{podUID}} in it"
            )
        return str(folder / FILE).replace("{podUID}", pod_uid)

    def _lacks(self, method: str) -> NoReturn:
        pytest.skip(f"the adapter {type(self).__name__} does not implement {method}()")
