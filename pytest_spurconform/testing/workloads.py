"""The simulated pods of one test."""

import math
from typing import Unpack

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.simulation.pods import SimulatedPods
from pytest_spurconform.cluster.simulation.rules import Exec, PodRule, PodRuleOptions
from pytest_spurconform.faults.matching import require_known
from pytest_spurconform.history import probe_reads
from pytest_spurconform.testing.judge import Judge


class Workloads:
    """Decides what becomes of simulated pods, those that exist and those to come. Left alone, they are healthy."""

    def __init__(self, pods: SimulatedPods, judge: Judge) -> None:
        self._pods = pods
        self._judge = judge

    @property
    def execs(self) -> list[Exec]:
        """The commands that components have run in simulated pods during this test, oldest first."""
        probe_reads.note("outside")
        return list(self._pods.execs)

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
        """The pods of Jobs do not finish."""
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

    def _add(self, behaviour: str, rule: PodRule) -> PodRule:
        options = rule.options
        _require_valid(options)
        selectors = [f"{key}={value}" for key, value in options.items() if key not in ("times", "must_fire")]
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
