"""One container as a process: its restarts and its probes."""

import functools
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import pod_status
from pytest_spurconform.cluster.local.actions import Actions
from pytest_spurconform.cluster.local.vendor_pod import PROBES
from pytest_spurconform.kube.client import Json

_EAGER_PROBE_SECONDS = 0.05  # while a probe fails, so that success is noticed at once
_EAGER_EXEC_SECONDS = 0.5  # a process costs more than a request
_HOOK_SECONDS = 120
_STABLE_SECONDS = 10
_SLOWEST_START_SECONDS = 60
_LONGEST_BACKOFF_SECONDS = 2


@dataclass(frozen=True)
class Program:
    """What stands in for an image."""

    argv: Sequence[str]
    # The suite's own programs do not fork, take every path and address from settings, and start sooner without.
    needs_supervisor: bool = True
    files: Sequence[Path] = ()
    """For the folder in which it starts."""


@dataclass(frozen=True)
class Surroundings:
    """What a container's processes are given."""

    ip: str
    env: dict[str, str]
    cwd: Path
    isolation: Json


class Probe:
    def __init__(self, spec: Json, answers: Callable[[], bool]) -> None:
        self.passing = False
        self.has_passed = False
        self.has_failed = False
        self._spec = spec
        self._answers = answers
        self._eager_seconds = _EAGER_EXEC_SECONDS if "exec" in spec else _EAGER_PROBE_SECONDS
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
        self.has_passed |= self.passing
        self._due = time.monotonic() + (self._spec["periodSeconds"] if self.passing else self._eager_seconds)

    def _has_lasted(self, answer: bool, threshold: str) -> bool:
        """Whether it has given that answer for as long as so many probes in a row would take."""
        if self._streak is None or self._streak[0] != answer:
            return False
        patience = (self._spec[threshold] - 1) * self._spec["periodSeconds"]
        return bool(time.monotonic() - self._streak[1] >= patience)


class Container:
    def __init__(
        self,
        spec: Json,
        program: Program,
        surroundings: Surroundings,
        restart: str,
        is_ending: Callable[[], bool],
    ) -> None:
        self.spec = spec
        self.log = processes.Log()
        self.process: processes.Process | processes.ProcessTree | None = None
        self.exit_code: int | None = None  # set once it has ended for good
        self._program = program
        self._surroundings = surroundings
        self._actions = Actions(spec, surroundings.ip, lambda argv: self._supervised(argv, processes.Log()))
        self._restart = restart
        self._is_ending = is_ending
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
                # A start that is slow only on this machine must not count as the build's crash.
                is_starting = (
                    not probe.has_passed and time.monotonic() < self._started_at + _SLOWEST_START_SECONDS
                )
                if probe.has_failed and name != "readinessProbe" and not is_starting:
                    self.process.kill()

    def stop(self, is_out_of_time: Callable[[], bool]) -> None:
        process = self.process
        if process is None:
            return
        if not is_out_of_time():
            self._run_hook("preStop", is_out_of_time)
        process.signal(signal.SIGTERM)
        while process.popen.poll() is None and not is_out_of_time():
            time.sleep(0.01)
        process.kill()

    def _run_hook(self, name: str, is_cut_short: Callable[[], bool]) -> bool:
        hook = self.spec.get("lifecycle", {}).get(name)
        return not hook or self._actions.succeeds(hook, _HOOK_SECONDS, is_cut_short)

    def _supervised(self, argv: Sequence[str], log: processes.Log) -> processes.ProcessTree:
        given = self._surroundings
        return processes.ProcessTree(argv, log, env=given.env, cwd=given.cwd, isolation=given.isolation)

    def _passes(self, name: str) -> bool:
        return name not in self._probes or self._probes[name].passing

    def _start(self) -> None:
        argv = self._program.argv
        given = self._surroundings
        try:
            if self._program.needs_supervisor:
                self.process = self._supervised(argv, self.log)
            else:
                self.process = processes.Process(argv, self.log, env=given.env, cwd=given.cwd)
        except HarnessError as error:
            self._state = pod_status.waiting("RunContainerError", str(error))
            self._next_start = time.monotonic() + _LONGEST_BACKOFF_SECONDS
            return
        if not self._run_hook("postStart", self._is_ending):
            self.process.kill()
        probes = {name: self.spec[name] for name in PROBES if name in self.spec}
        if "readinessProbe" in probes:  # it is asked eagerly, so a delay would only make each start slower
            probes["readinessProbe"] = probes["readinessProbe"] | {"initialDelaySeconds": 0}
        self._probes = {name: self._probe(spec) for name, spec in probes.items()}
        self._starts += 1
        self._started_at = time.monotonic()
        self._state = pod_status.running()

    def _probe(self, spec: Json) -> Probe:
        return Probe(spec, functools.partial(self._actions.succeeds, spec, spec["timeoutSeconds"]))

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
