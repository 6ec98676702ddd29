"""How a deployment's pods are run and reached: the one thing that differs between clusters."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from pytest_spurconform.kube.client import Json
from pytest_spurconform.target.schema import ComponentSpec

POD_IP = "SPURCONFORM_POD_IP"  # a variable that holds the pod's address, in a component and its proxy
JOB_COMMAND = (
    "python",
    "-c",
    "import os; print('job', os.getenv('SPUR_JOB_ID'), 'ran on', os.getenv('SPUR_TARGET_NODE'))",
)


class Runtime(ABC):
    listen: str  # where a pod's process listens for other pods
    loopback: str  # where it listens for its own pod
    loopback_addresses: list[str]  # every value that `loopback` can take

    @abstractmethod
    def adapt(
        self, pod_spec: Json, container: Json, sidecar: Json, name: str, component: ComponentSpec
    ) -> None:
        """Makes a component's pod and its proxy runnable here."""

    @abstractmethod
    def job_image(self) -> str:
        """An image in which JOB_COMMAND runs."""

    @abstractmethod
    def worker_nodes(self) -> list[str]:
        """Nodes on which a pod really runs."""

    def lacks_programs_for(self, pod: Json) -> bool:
        """Whether a pod is on one of `worker_nodes`, and none of its containers can run there."""
        return False

    def dials(self) -> list[str] | None:
        """Each `host:port` of a pod or Service that was refused, and each name looked up. None where pods answer."""
        return None

    @abstractmethod
    def address(self, pod: Json, port: int) -> tuple[str, int]:
        """Where the harness reaches a pod's port."""

    @abstractmethod
    def log(self, pod: Json, container: str) -> str: ...

    @abstractmethod
    def identify(self, pod: Json, container: str) -> tuple[str | None, str | None]:
        """The name and the digest of what a container runs."""

    @abstractmethod
    def pids(self, pod: Json, container: str) -> list[int] | None:
        """The container's first process, if it runs. None where only the pod's own proxy can see it."""

    @abstractmethod
    def signal(self, pod: Json, container: str, number: int, through_proxy: Callable[[], object]) -> None:
        """`through_proxy` has the pod's proxy send the signal, where we cannot."""

    @abstractmethod
    def check(self) -> None:
        """Raises HarnessError if this runtime has broken."""

    @abstractmethod
    def close(self) -> None: ...
