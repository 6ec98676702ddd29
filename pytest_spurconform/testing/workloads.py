"""The simulated pods of one test."""

import math
from typing import Unpack

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import disruptions
from pytest_spurconform.cluster.simulation.lifecycle import Simulation
from pytest_spurconform.cluster.simulation.rules import Exec, PodRule, PodRuleOptions
from pytest_spurconform.faults.matching import require_known
from pytest_spurconform.history import probe_reads
from pytest_spurconform.kube.client import Json, Kube, name_of
from pytest_spurconform.testing.judge import Judge


class Workloads:
    """Decides what becomes of simulated pods, those that exist and those to come. Left alone, they are healthy.

    Any thread may call it. `evict`, `fail`, `lose` and `drain` act on one pod, once, and return when the API server
    has the change. Each returns whether it acted, and records a fault if so. The first three leave alone a pod
    whose phase is not Running.
    """

    def __init__(self, simulation: Simulation, kube: Kube, judge: Judge) -> None:
        self.are_simulated = not simulation.has_real_kubelets
        """False where pods really run. There, rules and `fail` reach only the pods on a test's own Nodes."""
        self._pods = simulation.pods
        self._kube = kube
        self._judge = judge

    @property
    def execs(self) -> list[Exec]:
        """The commands that components have run in simulated pods during this test, oldest first."""
        probe_reads.note("outside")
        return list(self._pods.execs)

    def is_meant_to_end(self, pod: Json) -> bool:
        """Whether it is a Job's, or is not restarted and has no port or probe. If simulated, such a pod finishes."""
        return self._pods.is_meant_to_end(pod)

    def evict(self, pod: Json) -> bool:
        """As a kubelet that is short of memory does: the pod stays, Failed and Evicted. A real pod is deleted."""
        has_acted = self._delete_real(pod, grace=None) if self._is_real(pod) else self._pods.evict(pod)
        return self._record(has_acted, pod, "is evicted")

    def fail(self, pod: Json, exit_code: int = 1) -> bool:
        """Its containers exit once. They are restarted, or with `restartPolicy: Never` the pod is Failed."""
        _require_exit_code(exit_code, lowest=1)
        if self._is_real(pod):
            raise HarnessError(
                f"pod {name_of(pod)} really runs, so it cannot be made to fail; "
                "use --spur-cluster local, or ask `workloads.are_simulated` first"
            )
        return self._record(self._pods.fail(pod, exit_code), pod, f"exits with code {exit_code}")

    def lose(self, pod: Json) -> bool:
        """As if its Node had gone: it is unready, then Failed, then deleted. A real pod is deleted with no grace.

        The Node stays, and so do its other pods.
        """
        if self._is_real(pod):
            has_acted = self._delete_real(pod, grace=0)
        elif has_acted := self._pods.abandon(pod):
            disruptions.collect_orphan(self._kube, pod)
        return self._record(has_acted, pod, "loses its Node")

    def drain(self, pod: Json) -> bool:
        """Asks the Eviction API for it, as a drain does. False if a disruption budget forbids that for now."""
        return self._record(disruptions.request_eviction(self._kube, pod), pod, "is drained")

    def slow(self, seconds: float | None = None, **options: Unpack[PodRuleOptions]) -> PodRule:
        """New pods stay Pending for that long after they get a Node, or until the rule is lifted."""
        if seconds is not None and not (isinstance(seconds, int | float) and 0 <= seconds < math.inf):
            raise HarnessError(f"`seconds` is {seconds!r}; give a number from 0, or none to wait for lift()")
        return self._add("are slow to start", PodRule("slow", options, self._pods.remove, seconds=seconds))

    def unready(self, **options: Unpack[PodRuleOptions]) -> PodRule:
        """Pods run, and fail their readiness probes."""
        return self._add("are not ready", PodRule("unready", options, self._pods.remove))

    def crash(self, exit_code: int = 1, **options: Unpack[PodRuleOptions]) -> PodRule:
        """Pods go into CrashLoopBackOff, or fail if their restartPolicy is Never."""
        _require_exit_code(exit_code, lowest=1)
        rule = PodRule("crash", options, self._pods.remove, exit_code=exit_code)
        return self._add(f"crash with exit code {exit_code}", rule)

    def keep_running(self, **options: Unpack[PodRuleOptions]) -> PodRule:
        """Pods that are meant to end do not."""
        return self._add("do not finish", PodRule("keep_running", options, self._pods.remove))

    def on_exec(
        self,
        containing: str = "",
        *,
        stdout: str = "",
        stderr: str = "",
        exit_code: int = 0,
        **options: Unpack[PodRuleOptions],
    ) -> PodRule:
        """Gives the result of each command that holds that text. Any other succeeds, and prints nothing."""
        _require_exit_code(exit_code, lowest=0)
        for keyword, text in {"containing": containing, "stdout": stdout, "stderr": stderr}.items():
            if not isinstance(text, str):
                raise HarnessError(f"`{keyword}` takes a str, but is a {type(text).__name__}")
        rule = PodRule(
            "exec",
            options,
            self._pods.remove,
            containing=containing,
            stdout=stdout,
            stderr=stderr,
            exit_code=exit_code,
        )
        return self._add(f"answer commands that hold {containing!r} with exit code {exit_code}", rule)

    def _is_real(self, pod: Json) -> bool:
        return not (self.are_simulated or self._pods.knows(pod))

    def _delete_real(self, pod: Json, grace: int | None) -> bool:
        now = self._kube.refresh(pod)
        if not now or now["metadata"]["uid"] != pod["metadata"]["uid"] or now["status"]["phase"] != "Running":
            return False
        self._kube.delete(pod, grace=grace)
        return True

    def _record(self, has_acted: bool, pod: Json, event: str) -> bool:
        if has_acted:
            self._judge.fault(f"pod {pod['metadata']['namespace']}/{name_of(pod)} {event}", "done")
        return has_acted

    def _add(self, behaviour: str, rule: PodRule) -> PodRule:
        options = rule.options
        _require_valid(options)
        selectors = [
            f"{key}={value}" for key, value in options.items() if key in ("name", "namespace", "labels")
        ]
        if "unlike" in options:
            selectors.append("a new template")
        description = " ".join(["simulated pods", *(["with", *selectors] if selectors else []), behaviour])

        def proof() -> str | None:
            return f"fired on {', '.join(dict.fromkeys(rule.pods))}" if rule.pods else None

        if options.get("must_fire", True):
            self._judge.fault(description, proof)
        self._pods.add(rule)
        return rule


def _require_exit_code(code: int, *, lowest: int) -> None:
    if not (isinstance(code, int) and lowest <= code <= 255):
        raise HarnessError(f"`exit_code` is {code!r}; give a number from {lowest} to 255")


def _require_valid(options: PodRuleOptions) -> None:
    require_known("thing to match on", list(options), PodRuleOptions.__annotations__)
    times = options.get("times", 1)
    if not (isinstance(times, int) and times > 0):
        raise HarnessError(f"`times` counts from 1, but is {times!r}")
    if not isinstance(options.get("name", ""), str):
        raise HarnessError('`name` takes one pod\'s name, or a pattern such as "db-*"')
    if not hasattr(options.get("labels", {}), "items"):
        raise HarnessError('`labels` takes a dict, such as {"app": "db"}')
    if not isinstance(options.get("unlike", []), list | tuple):
        raise HarnessError("`unlike` takes a list of pods")
    if not callable(options.get("where", bool)):
        raise HarnessError("`where` takes a function of a pod")
