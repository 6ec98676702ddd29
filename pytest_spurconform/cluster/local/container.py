"""One container as a process: its restarts and its probes."""

import socket
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import urllib3

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import pod_status
from pytest_spurconform.kube.client import Json

_EAGER_PROBE_SECONDS = 0.05  # while a probe fails, so that success is noticed at once
_STABLE_SECONDS = 10
_LONGEST_BACKOFF_SECONDS = 2


@dataclass(frozen=True)
class Program:
    """What stands in for an image."""

    argv: Sequence[str]
    may_fork: bool = True  # the suite's own programs do not, and start sooner with no supervisor


class Probe:
    def __init__(self, spec: Json, ip: str, ports: Mapping[str, int]) -> None:
        self.passing = False
        self.has_failed = False
        self._spec = spec
        self._ip = ip
        self._ports = ports
        self._due = time.monotonic() + spec.get("initialDelaySeconds", 0)
        self._streak: tuple[bool, float] | None = None  # the last answer, and since when it has been so

    def tick(self) -> None:
        if time.monotonic() < self._due:
            return
        answer = self._answers()
        if self._streak is None or self._streak[0] != answer:
            self._streak = (answer, time.monotonic())
        self.has_failed = self._has_lasted(False, "failureThreshold")
        self.passing = not self.has_failed if self.passing else self._has_lasted(True, "successThreshold")
        self._due = time.monotonic() + (self._spec["periodSeconds"] if self.passing else _EAGER_PROBE_SECONDS)

    def _has_lasted(self, answer: bool, threshold: str) -> bool:
        """Whether it has given that answer for as long as so many probes in a row would take."""
        if self._streak is None or self._streak[0] != answer:
            return False
        patience = (self._spec[threshold] - 1) * self._spec["periodSeconds"]
        return bool(time.monotonic() - self._streak[1] >= patience)

    def _answers(self) -> bool:
        way = self._spec.get("httpGet") or self._spec["tcpSocket"]
        port = self._ports.get(way["port"], way["port"])
        timeout = self._spec["timeoutSeconds"]
        try:
            if "tcpSocket" in self._spec:
                socket.create_connection((self._ip, port), timeout).close()
                return True
            headers = {header["name"]: header["value"] for header in way.get("httpHeaders", [])}
            url = f"{way['scheme'].lower()}://{self._ip}:{port}"
            unverified = {"cert_reqs": "CERT_NONE"} if way["scheme"] == "HTTPS" else {}
            with urllib3.connection_from_url(url, timeout=timeout, retries=False, **unverified) as pool:
                return 200 <= pool.request("GET", way.get("path", "/"), headers=headers).status < 400
        except (OSError, urllib3.exceptions.HTTPError):
            return False


class Container:
    def __init__(
        self, spec: Json, program: Program, env: dict[str, str], cwd: Path, ip: str, restart: str
    ) -> None:
        self.spec = spec
        self.log = processes.Log()
        self.process: processes.Process | processes.ProcessTree | None = None
        self.exit_code: int | None = None  # set once it has ended for good
        self._program = program
        self._env = env
        self._cwd = cwd
        self._ip = ip
        self._restart = restart
        self._probes: dict[str, Probe] = {}
        self._state = pod_status.waiting("PodInitializing")
        self._last_state: Json = {}
        self._starts = 0
        self._crashes = 0
        self._started_at = 0.0
        self._next_start = 0.0

    @property
    def has_started(self) -> bool:
        return self.process is not None and self._passes("startupProbe")

    def status(self) -> Json:
        ready = self.has_started and self._passes("readinessProbe")
        status = pod_status.container_status(
            self.spec, self._state, ready=ready, restarts=max(self._starts - 1, 0)
        )
        return status | {"started": self.has_started, "lastState": self._last_state}

    def tick(self) -> None:
        if self.process is None:
            if self.exit_code is None and time.monotonic() >= self._next_start:
                self._start()
            return
        code = self.process.popen.poll()
        if code is not None:
            self.process.kill()  # whatever it spawned
            self._ended(code if code >= 0 else 128 - code)
            return
        for name in ("readinessProbe", "livenessProbe") if self.has_started else ("startupProbe",):
            probe = self._probes.get(name)
            if probe:
                probe.tick()
                if probe.has_failed and name != "readinessProbe":
                    self.process.kill()

    def _passes(self, name: str) -> bool:
        return name not in self._probes or self._probes[name].passing

    def _start(self) -> None:
        start = processes.ProcessTree if self._program.may_fork else processes.Process
        try:
            self.process = start(self._program.argv, self.log, env=self._env, cwd=self._cwd)
        except HarnessError as error:
            self._state = pod_status.waiting("RunContainerError", str(error))
            self._next_start = time.monotonic() + _LONGEST_BACKOFF_SECONDS
            return
        ports = {port.get("name"): port["containerPort"] for port in self.spec.get("ports", [])}
        self._probes = {
            key: Probe(spec, self._ip, ports) for key, spec in self.spec.items() if "Probe" in key
        }
        self._starts += 1
        self._started_at = time.monotonic()
        self._state = pod_status.running()

    def _ended(self, code: int) -> None:
        self.process = None
        if self._restart == "Never" or (self._restart == "OnFailure" and code == 0):
            self.exit_code = code
            self._state = pod_status.terminated(code)
            return
        was_stable = time.monotonic() - self._started_at > _STABLE_SECONDS
        self._crashes = 0 if was_stable else min(self._crashes + 1, 10)
        self._next_start = time.monotonic() + min(0.05 * 2**self._crashes, _LONGEST_BACKOFF_SECONDS)
        self._state = pod_status.waiting("Restarting")
        self._last_state = pod_status.terminated(code)
