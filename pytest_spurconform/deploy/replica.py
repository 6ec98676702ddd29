"""One pod of a component."""

import signal
import time
from collections.abc import Callable
from typing import Protocol, TypeVar

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.context import Context
from pytest_spurconform.deploy.sidecar import SIDECAR
from pytest_spurconform.faults.link import Link
from pytest_spurconform.faults.proxies import Proxies
from pytest_spurconform.faults.taps import ApiTap, GrpcTap, Tap
from pytest_spurconform.history import probe_reads
from pytest_spurconform.history.records import Fault, Restart
from pytest_spurconform.kube.client import Json, is_true, name_of

T = TypeVar("T")
_HOPELESS = {"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}
_MISCONFIGURED = {"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}


class Owner(Protocol):
    """What a replica needs of its component."""

    name: str
    container: str
    context: Context
    proxies: Proxies

    def port(self, port: str | int) -> int: ...
    def wait(self, what: str, probe: Callable[[], T | None]) -> T: ...
    def check_can_shrink(self, leaving: "Replica") -> None: ...
    def shrink(self, leaving: "Replica") -> None: ...


class Replica:
    def __init__(self, component: Owner, pod: Json) -> None:
        self.pod = pod
        self.name = name_of(pod)
        self.link: Link | None = None
        self.is_leaving = False  # a test has asked it to go, or it is deleted
        self.is_deleted = False
        self.since = time.monotonic()  # traffic before this came from an earlier process
        tap = Tap(component.proxies, self.name, component.context.current_rulebook)
        self.api = ApiTap(tap)
        self.grpc = GrpcTap(tap, component.context.contract)
        self._component = component
        self._context = component.context
        self._intended_restarts = 0
        self._saved_log = ""

    def __str__(self) -> str:
        return self.name

    @property
    def ip(self) -> str:
        return str(self.pod["status"].get("podIP", ""))

    @property
    def is_running(self) -> bool:
        return self.link is not None and "running" in self._status().get("state", {})

    @property
    def is_ready(self) -> bool:
        return self.is_running and is_true(self.pod, "Ready")

    @property
    def restarts(self) -> int:
        return int(self._status().get("restartCount", 0))

    @property
    def crashes(self) -> int:
        """Restarts that no test asked for."""
        return max(self.restarts - self._intended_restarts, 0)

    @property
    def proxy_has_started(self) -> bool:
        return bool(self.ip and self._status(SIDECAR).get("started"))

    def address(self, port: str | int) -> str:
        """`host:port` at which a test reaches this replica's named or numbered port."""
        host, number = self._context.runtime.address(self.pod, self._component.port(port))
        return f"{host}:{number}"

    def log(self) -> str:
        probe_reads.note("outside")
        self._saved_log = self._context.runtime.log(self.pod, self._component.container) or self._saved_log
        return self._saved_log

    def write_file(self, volume: str, name: str, content: str | None) -> None:
        """Replaces a file in an emptyDir volume or one of `hostVolumes`, in one step. None removes it."""
        containers = self.pod["spec"]["initContainers"]
        mounts = next(one["volumeMounts"] for one in containers if one["name"] == SIDECAR)
        if volume not in (mount["name"] for mount in mounts):
            raise HarnessError(
                f"tests cannot write in the volume {volume!r} of {self}; the container must mount it, "
                "and it must be an emptyDir, or a hostPath that the target lists under `hostVolumes`"
            )
        self._proxy().do("write", volume=volume, name=name, content=content)

    def restart(self, *, graceful: bool = False) -> None:
        """Ends the process and waits until it runs again, in the same pod and with the same files."""
        self._component.wait(f"{self} to run", lambda: self.is_running)
        before = self.restarts
        number = signal.SIGTERM if graceful else signal.SIGKILL
        self._intended_restarts += 1
        self._note_fault(f"{self} gets {number.name} and restarts")
        self._signal(number)
        self._component.wait(f"{self} to run again", lambda: self.restarts > before and self.is_running)

    def stop(self, *, replace: bool = False) -> None:
        """Sends SIGTERM and waits until the pod is gone. With `replace`, a new pod takes its place."""
        self._leave("stops", replace)
        self._go(replace, grace=None)

    def kill(self, *, replace: bool = False) -> None:
        """Ends the pod with no goodbye: from this moment it sends nothing, so a Lease is left to expire."""
        self._leave("is killed", replace)
        if self.is_running:
            # Deleting a pod always sends SIGTERM first, and after SIGKILL the kubelet would start it again.
            self._signal(signal.SIGSTOP)
        self.silence()
        self._go(replace, grace=0)

    def silence(self) -> None:
        """Has the proxy carry no more requests, for good."""
        self.is_leaving = True
        if self.link:
            self.link.do("close")
            self.link.close()  # nothing should wait for a proxy that is about to go

    def notice(self, pod: Json, *, is_deleted: bool) -> None:
        restarts = self.restarts
        crashes = self.crashes
        self.pod = pod
        if is_deleted:
            self.is_leaving = self.is_deleted = True
        if self.restarts > restarts:
            self.since = time.monotonic()
            self._context.history.append(
                Restart(
                    time=self.since,
                    component=self._component.name,
                    replica=self.name,
                    is_crash=self.crashes > crashes,
                )
            )

    def trouble(self) -> str | None:
        """Why this replica will never get ready, as soon as that can be known."""
        for container in (SIDECAR, self._component.container):
            status = self._status(container)
            waiting = status.get("state", {}).get("waiting", {})
            reason = waiting.get("reason")
            message = waiting.get("message", "")
            if reason in _HOPELESS:
                return f"cannot get the image {status['image']} ({reason}: {message}); check its name, or build it first"
            if reason in _MISCONFIGURED:
                return f"cannot start: {message}"
            exits = status.get("restartCount", 0) if container == SIDECAR else self.crashes
            ended = status.get("state", {}).get("terminated") or status.get("lastState", {}).get("terminated")
            is_down_unasked = "running" not in status.get("state", {}) and not self._intended_restarts
            if ended and (exits > 1 or (exits and is_down_unasked)):
                log = (
                    processes.last_lines(self._context.runtime.log(self.pod, container))
                    or "  (its log is empty)"
                )
                return f"keeps exiting (container {container}, status {ended['exitCode']}). Its last lines:\n{log}"
        return None

    def _leave(self, doing: str, replace: bool) -> None:
        if self.is_leaving:
            raise HarnessError(f"{self} has already left; take another from the component's `replicas`")
        if not replace:
            self._component.check_can_shrink(self)
        self.log()
        self.is_leaving = True
        self._note_fault(f"{self} {doing}")

    def _go(self, replace: bool, grace: int | None) -> None:
        def is_gone() -> bool:  # a StatefulSet gives the next pod the same name
            now = self._context.kube.refresh(self.pod)
            return now is None or now["metadata"]["uid"] != self.pod["metadata"]["uid"]

        if not replace:
            self._component.shrink(self)
        self._context.kube.delete(self.pod, grace=grace)
        self._component.wait(f"{self} to be gone", is_gone)

    def _note_fault(self, text: str) -> None:
        self._context.history.append(Fault(time=time.monotonic(), text=text, component=self._component.name))

    def _signal(self, number: signal.Signals) -> None:
        proxy = self._proxy()
        self._context.runtime.signal(
            self.pod, self._component.container, int(number), lambda: proxy.do("signal", number=int(number))
        )

    def _proxy(self) -> Link:
        return self._component.wait(f"the proxy of {self}", lambda: self.link)

    def _status(self, container: str | None = None) -> Json:
        statuses = [
            *self.pod["status"].get("initContainerStatuses", []),
            *self.pod["status"].get("containerStatuses", []),
        ]
        return next((one for one in statuses if one["name"] == (container or self._component.container)), {})
