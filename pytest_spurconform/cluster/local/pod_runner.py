"""Runs one pod's containers as processes, as a kubelet would run them as containers."""

import copy
import dataclasses
import shutil
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import pod_status
from pytest_spurconform.cluster.local import isolation
from pytest_spurconform.cluster.local.container import Container, Program, Surroundings
from pytest_spurconform.cluster.local.pod_files import PodFiles
from pytest_spurconform.cluster.local.vendor_pod import PROBES, refuse_unsupported
from pytest_spurconform.kube.client import ApiError, Json, Kube, NoAnswer, containers_of

_TICK_SECONDS = 0.025
_CALM_TICK_SECONDS = 0.1  # many idle pods would otherwise take a good part of a core
_SECONDS_UNTIL_CALM = 3


@dataclasses.dataclass(frozen=True)
class _Status:
    phase: str
    inits: list[Json]
    mains: list[Json]


class PodRunner:
    """`programs` maps an image to what runs for it. The pod's own `command` is never run."""

    def __init__(self, kube: Kube, pod: Json, ip: str, folder: Path, programs: Mapping[str, Program]) -> None:
        self.ip = ip
        self.containers: dict[str, Container] = {}
        self.failure: Exception | None = None
        self._kube = kube
        self._pod = pod
        self._programs = programs
        supervised = {image for image, program in programs.items() if program.needs_supervisor}
        self._supervised = [
            each["name"] for each in containers_of(pod["spec"]) if each["image"] in supervised
        ]
        self._mounted = self._supervised if self._supervised and not isolation.why_no_mounts() else []
        self._files = PodFiles(kube, pod, ip, folder, self._mounted)
        self._has_old_files = False
        self._inits = [spec["name"] for spec in pod["spec"].get("initContainers", [])]
        self._ending = threading.Event()
        self._kill_at = float("inf")
        self._unrunnable: _Status | None = None
        self._published: _Status | None = None
        self._published_at = time.monotonic()
        self._failed_writes = 0  # in a row
        self._next_write = 0.0
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    def end(self, grace_seconds: float) -> None:
        self._kill_at = min(self._kill_at, time.monotonic() + grace_seconds)
        self._ending.set()

    def notice(self, source: Json) -> None:
        """Takes each Secret and ConfigMap that has changed."""
        if self._files.reads(source):
            self._has_old_files = True

    def _run(self) -> None:
        try:
            while not self._ending.is_set():
                self._publish(self._step())
                is_calm = time.monotonic() - self._published_at > _SECONDS_UNTIL_CALM
                self._ending.wait(_CALM_TICK_SECONDS if is_calm else _TICK_SECONDS)
        except Exception as error:  # a bug; the pod goes, so that its owner makes another
            self.failure = error
            self.end(0)
        self._stop_containers()
        shutil.rmtree(self._files.folder, ignore_errors=True)
        self._delete_pod()

    def _step(self) -> _Status:
        if self._unrunnable:
            return self._unrunnable
        if not self.containers:
            try:
                self._prepare()
            except (FileNotFoundError, ApiError, NoAnswer) as error:  # a ConfigMap or account may yet arrive
                return self._waiting("ContainerCreating", error)
            except Exception as error:
                self._unrunnable = self._waiting("CreateContainerConfigError", error)
                return self._unrunnable
        if self._has_old_files:
            self._refresh_files()
        return self._tick()

    def _refresh_files(self) -> None:
        self._has_old_files = False
        try:
            self._files.refresh_volumes()
        except (ApiError, NoAnswer):
            self._has_old_files = True
            self._ending.wait(pod_status.RETRY_SECONDS)

    def _prepare(self) -> None:
        spec = self._pod["spec"]
        refuse_unsupported(spec)
        shutil.rmtree(self._files.folder, ignore_errors=True)
        self._files.create_volumes()
        self.containers = {each["name"]: self._container(each) for each in containers_of(spec)}

    def _container(self, spec: Json) -> Container:
        if spec["image"] not in self._programs:
            raise HarnessError(
                f"the target declares no command for image {spec['image']}, so the local cluster cannot "
                "run it; use --spur-cluster kind"
            )
        env = self._files.environment(spec)
        program = self._programs[spec["image"]]
        command = [self._files.with_address(word) for word in program.argv]
        arguments = [self._files.resolve(word, spec, env) for word in spec.get("args", [])]
        program = dataclasses.replace(program, argv=[*command, *arguments])
        spec = copy.deepcopy(spec)
        for probe in PROBES:
            words = spec.get(probe, {}).get("exec", {}).get("command", [])
            words[:] = [self._files.resolve(word, spec, env) for word in words]
        for source in program.files:
            copy_of = shutil.copytree if source.is_dir() else shutil.copy
            copy_of(source, self._files.home / source.name)
        whole_env = self._files.image_environment(spec) | env
        surroundings = Surroundings(self.ip, whole_env, self._files.home, self._isolation(spec, env, command))
        restart = self._pod["spec"]["restartPolicy"]
        if spec["name"] in self._inits:
            restart = spec.get("restartPolicy", "Never" if restart == "Never" else "OnFailure")
        return Container(spec, program, surroundings, restart, self._ending.is_set)

    def _isolation(self, spec: Json, env: Mapping[str, str], command: list[str]) -> Json:
        mounts = self._files.mounts(spec, env)
        for source in mounts.values():
            if not source.exists():  # a subPath
                source.mkdir(parents=True)
        wanted: Json = {}
        folder = self._files.folder
        if spec["name"] in self._supervised and not isolation.why_no_address():
            wanted |= isolation.address(self.ip, folder / "ports", folder.parent / isolation.DIALS)
            mounts = isolation.resolver_file(folder) | mounts
        if spec["name"] in self._mounted:
            hostname = self._pod["spec"].get("hostname") or self._pod["metadata"]["name"][:63].rstrip("-.")
            mounts = isolation.hosts_file(folder, self.ip, hostname) | mounts
            needed = [*command, str(self._files.home)]  # which a volume at /tmp would hide
            wanted |= isolation.mounts(folder / "roots" / spec["name"], mounts, needed, hostname)
        return wanted

    def _tick(self) -> _Status:
        inits = [container for name, container in self.containers.items() if name in self._inits]
        mains = [container for name, container in self.containers.items() if name not in self._inits]
        phase = "Pending"
        if _initialize(inits):
            for container in mains:
                container.tick()
            phase = _phase_of(mains)
        return _Status(phase, [each.status() for each in inits], [each.status() for each in mains])

    def _waiting(self, reason: str, cause: Exception) -> _Status:
        state = pod_status.waiting(reason, str(cause))
        mains = [pod_status.container_status(spec, state) for spec in self._pod["spec"]["containers"]]
        return _Status("Pending", [], mains)

    def _publish(self, status: _Status) -> None:
        """A write that fails changes nothing about the pod. A later tick writes what is true by then."""
        if status == self._published or time.monotonic() < self._next_write:
            return
        addresses = {"podIP": self.ip, "podIPs": [{"ip": self.ip}]}
        try:
            pod_status.publish(self._kube, self._pod, status.phase, status.inits, status.mains, **addresses)
        except HarnessError as error:
            self._published = None  # it may have taken effect
            self._next_write = time.monotonic() + pod_status.RETRY_SECONDS
            self._failed_writes += 1
            if self._failed_writes % pod_status.ATTEMPTS_BEFORE_FAILURE == 0:
                self.failure = error
        else:
            self._published = status
            self._published_at = time.monotonic()
            self._failed_writes = 0

    def _stop_containers(self) -> None:
        # Sidecars go last, so that a component can still say goodbye through its proxy.
        for container in reversed(self.containers.values()):
            container.stop(lambda: time.monotonic() >= self._kill_at)

    def _delete_pod(self) -> None:
        for attempt in range(1, pod_status.ATTEMPTS_BEFORE_FAILURE + 1):
            try:
                self._kube.delete(self._pod, grace=0)
            except HarnessError as error:
                if attempt == pod_status.ATTEMPTS_BEFORE_FAILURE:
                    self.failure = error
                time.sleep(pod_status.RETRY_SECONDS)
            else:
                return


def _initialize(inits: list[Container]) -> bool:
    """Runs the init containers in order, and says whether the others may run."""
    for container in inits:
        container.tick()
        is_sidecar = "restartPolicy" in container.spec
        is_done = container.has_started if is_sidecar else container.exit_code == 0
        if not is_done:
            return False
    return True


def _phase_of(mains: list[Container]) -> str:
    if any(container.exit_code is None for container in mains):
        return "Running"
    return "Failed" if any(container.exit_code for container in mains) else "Succeeded"
