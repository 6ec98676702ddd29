"""Runs one pod's containers as processes, as a kubelet would run them as containers."""

import shutil
import signal
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import pod_status
from pytest_spurconform.cluster.local.container import Container
from pytest_spurconform.cluster.local.pod_files import PodFiles, refuse_unsupported
from pytest_spurconform.kube.client import ApiError, Json, Kube

_TICK_SECONDS = 0.025


class PodRunner:
    """`programs` maps an image to its command. The pod's own `command` is never run."""

    def __init__(
        self, kube: Kube, pod: Json, ip: str, folder: Path, programs: Mapping[str, Sequence[str]]
    ) -> None:
        self.containers: dict[str, Container] = {}
        self.failure: Exception | None = None
        self._kube, self._pod, self.ip, self._programs = kube, pod, ip, programs
        self._files = PodFiles(kube, pod, ip, folder)
        self._inits = [spec["name"] for spec in pod["spec"].get("initContainers", [])]
        self._ending = threading.Event()
        self._kill_at = float("inf")
        self._published: object = None
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    def end(self, grace_seconds: float) -> None:
        self._kill_at = min(self._kill_at, time.monotonic() + grace_seconds)
        self._ending.set()

    def _run(self) -> None:
        try:
            try:
                self._live()
            finally:
                self._stop_containers()
                shutil.rmtree(self._files.folder, ignore_errors=True)
            self._kube.delete(self._pod, grace=0)
        except Exception as error:
            self.failure = error

    def _live(self) -> None:
        while not self._ending.wait(_TICK_SECONDS if self.containers or self._published else 0):
            try:
                if not self.containers:
                    self._prepare()
                self._tick()
            except (FileNotFoundError, ApiError) as error:  # a ConfigMap or an account may yet arrive
                self._report_blocked("ContainerCreating", error)
            except HarnessError as error:
                self._report_blocked("CreateContainerConfigError", error)
                self._ending.wait()

    def _prepare(self) -> None:
        spec = self._pod["spec"]
        refuse_unsupported(spec)
        shutil.rmtree(self._files.folder, ignore_errors=True)
        self._files.write_volumes()
        containers = {}
        for each in [*spec.get("initContainers", []), *spec["containers"]]:
            if each["image"] not in self._programs:
                raise HarnessError(
                    f"the target declares no command for image {each['image']}, so the local cluster cannot "
                    "run it; use --spur-cluster kind"
                )
            env = self._files.environment(each)
            argv = [*self._programs[each["image"]], *self._files.arguments(each, env)]
            restart = spec["restartPolicy"]
            if each["name"] in self._inits:
                restart = each.get("restartPolicy", "Never" if restart == "Never" else "OnFailure")
            containers[each["name"]] = Container(
                each, argv, env, self._files.folder / "home", self.ip, restart
            )
        self.containers = containers

    def _tick(self) -> None:
        phase = "Pending"
        for name, container in self.containers.items():
            container.tick()
            is_sidecar = "restartPolicy" in container.spec
            if name in self._inits and not (
                container.has_started if is_sidecar else container.exit_code == 0
            ):
                break
        else:
            phase = "Running"
        inits = [container.status() for name, container in self.containers.items() if name in self._inits]
        mains = [container for name, container in self.containers.items() if name not in self._inits]
        if all(container.exit_code is not None for container in mains):
            phase = "Failed" if any(container.exit_code for container in mains) else "Succeeded"
        self._publish(phase, inits, [container.status() for container in mains])

    def _report_blocked(self, reason: str, cause: Exception) -> None:
        state = pod_status.waiting(reason, str(cause))
        self._publish(
            "Pending", [], [pod_status.container_status(c, state) for c in self._pod["spec"]["containers"]]
        )

    def _publish(self, phase: str, inits: list[Json], mains: list[Json]) -> None:
        if self._published != (phase, inits, mains):
            addresses = {"podIP": self.ip, "podIPs": [{"ip": self.ip}]}
            pod_status.publish(self._kube, self._pod, phase, inits, mains, **addresses)
            self._published = (phase, inits, mains)

    def _stop_containers(self) -> None:
        # Sidecars go last, so that a component can still say goodbye through its proxy.
        for container in reversed(self.containers.values()):
            if process := container.process:
                process.signal(signal.SIGTERM)
                while process.popen.poll() is None and time.monotonic() < self._kill_at:
                    time.sleep(0.01)
                process.kill()
