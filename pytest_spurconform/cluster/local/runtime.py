"""A simulated Node whose pods really run, as processes on loopback addresses."""

import contextlib
import functools
import hashlib
import itertools
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from pytest_spurconform._base import names, processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import loopback, no_proxy
from pytest_spurconform.cluster.local import isolation, vendor_pod
from pytest_spurconform.cluster.local.container import Program
from pytest_spurconform.cluster.local.pod_files import ALLOCATABLE
from pytest_spurconform.cluster.local.pod_runner import PodRunner
from pytest_spurconform.cluster.node_agent import TOLERATION, NodeAgent
from pytest_spurconform.cluster.runtime import JOB_COMMAND, POD_IP, Runtime
from pytest_spurconform.history.records import Change
from pytest_spurconform.kube.client import Json, Kube, containers_of
from pytest_spurconform.kube.watch import Watch
from pytest_spurconform.target.schema import ComponentSpec

_REFERENCE = (sys.executable, "-m", "pytest_spurconform.reference")
_ENDED_PODS_KEPT = 20  # for their logs


def command_of(name: str, component: ComponentSpec) -> Sequence[str]:
    if component.is_reference:
        return [*_REFERENCE, str(component.reference)]
    if component.command[:1] == [""]:
        raise HarnessError(
            f"component {name} has an empty `command`; give its variable a program, as in "
            "--spur-var binary=bin/manager, or test an image with --spur-cluster kind"
        )
    if not component.command:
        raise HarnessError(f"component {name} has no `command`, which `local` needs; use --spur-cluster kind")
    program, *arguments = component.command
    found = shutil.which(program)
    if not found:
        raise HarnessError(
            f"component {name} needs the program {program}, which is not on PATH or not executable; "
            "put it on PATH, or give its path as the component's `command`"
        )
    return [str(Path(found).absolute()), *arguments]


@functools.cache
def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"


class ProcessRuntime(Runtime):
    listen = loopback = f"$({POD_IP})"

    def __init__(self, kube: Kube, agent: NodeAgent) -> None:
        self._kube = kube
        self._held = contextlib.ExitStack()
        self._folder = self._held.enter_context(processes.scratch_folder())
        self.loopback_addresses = self._held.enter_context(contextlib.closing(loopback.Subnet())).addresses
        self._addresses = itertools.cycle(self.loopback_addresses)
        self._programs: dict[str, Program] = {}
        self._runners: dict[str, PodRunner] = {}
        self._node = names.fresh("spurconform-host")
        self._closed = False
        for kind in ("Secret", "ConfigMap"):
            self._held.callback(Watch(kube.resource("v1", kind), on_change=self._refresh_volumes).close)
        agent.add(self._node, self._kubelet, ALLOCATABLE, {})

    def adapt(
        self, pod_spec: Json, container: Json, sidecar: Json, name: str, component: ComponentSpec
    ) -> None:
        no_proxy.add_loopback(container, self.loopback)
        proxy = Program([sys.executable, *sidecar.pop("command")[1:]], needs_supervisor=False)
        sidecar["image"] = self._declare("proxy", proxy)
        program = Program(command_of(name, component), not component.is_reference, component.files)
        vendor_pod.fit(pod_spec, container, self._declare(f"component/{name}", program), program.argv)
        pod_spec["nodeName"] = self._node
        pod_spec.setdefault("tolerations", []).append(TOLERATION)

    def job_image(self) -> str:
        return self._declare("job", Program([sys.executable, *JOB_COMMAND[1:]], needs_supervisor=False))

    def worker_nodes(self) -> list[str]:
        return [self._node]

    def lacks_programs_for(self, pod: Json) -> bool:
        has_program = any(container["image"] in self._programs for container in containers_of(pod["spec"]))
        return pod["spec"].get("nodeName") == self._node and not has_program

    def dials(self) -> list[str]:
        file = self._folder / isolation.DIALS
        return file.read_text().split() if file.exists() else []

    def address(self, pod: Json, port: int) -> tuple[str, int]:
        return pod["status"]["podIP"], loopback.host_port(port)

    def log(self, pod: Json, container: str) -> str:
        runner = self._runners.get(pod["metadata"]["uid"])
        return str(runner.containers[container].log) if runner and container in runner.containers else ""

    def identify(self, pod: Json, container: str) -> tuple[str | None, str | None]:
        image = next(spec["image"] for spec in pod["spec"]["containers"] if spec["name"] == container)
        argv = self._programs[image].argv
        if tuple(argv[:-1]) == _REFERENCE:
            return None, None  # the suite's version names it
        # With an interpreter, the last file named is the build.
        program = [path for path in map(Path, argv) if path.is_absolute() and path.is_file()][-1]
        return program.name, _digest(program)

    def pids(self, pod: Json, container: str) -> list[int]:
        runner = self._runners.get(pod["metadata"]["uid"])
        process = runner.containers[container].process if runner and container in runner.containers else None
        return [process.pid] if process else []

    def signal(self, pod: Json, container: str, number: int, through_proxy: Callable[[], object]) -> None:
        process = self._runners[pod["metadata"]["uid"]].containers[container].process
        if process:
            process.signal(number)

    def check(self) -> None:
        for runner in list(self._runners.values()):
            failure = runner.failure
            if failure:
                runner.failure = None  # it spoils this test, and not the later ones
                raise HarnessError(f"the node agent could not run a pod: {failure}") from failure

    def close(self) -> None:
        self._closed = True
        runners = list(self._runners.values())
        for runner in runners:
            runner.end(0)
        for runner in runners:
            runner.thread.join(5)
        self._held.close()

    def _declare(self, name: str, program: Program) -> str:
        image = f"{vendor_pod.OWN_IMAGES}{name}"
        self._programs[image] = program
        return image

    def _refresh_volumes(self, change: Change) -> None:
        for runner in list(self._runners.values()):
            runner.notice(change.object)

    def _kubelet(self, change: Change) -> None:
        metadata = change.object["metadata"]
        runner = self._runners.get(metadata["uid"])
        if change.type == "DELETED" or "deletionTimestamp" in metadata:
            if runner and runner.thread.is_alive():
                runner.end(0 if change.type == "DELETED" else metadata["deletionGracePeriodSeconds"])
            elif change.type != "DELETED":
                self._kube.delete(change.object, grace=0)
        elif not runner and not self._closed:
            ended = [uid for uid, old in self._runners.items() if not old.thread.is_alive()]
            for uid in ended[:-_ENDED_PODS_KEPT]:
                del self._runners[uid]
            taken = {live.ip for live in self._runners.values() if live.thread.is_alive()}
            ip = next(address for address in self._addresses if address not in taken)
            folder = self._folder / metadata["uid"]
            self._runners[metadata["uid"]] = PodRunner(self._kube, change.object, ip, folder, self._programs)
