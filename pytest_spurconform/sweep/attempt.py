"""What a sweep adds to one trial of a scenario: a plan's fault, or none, and the comparison of the end state."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator

from pytest_spurconform._base.errors import GaveUp
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.report.model import Result
from pytest_spurconform.sweep import end_state, faults
from pytest_spurconform.sweep.end_state import State
from pytest_spurconform.sweep.injection import Injection
from pytest_spurconform.sweep.model import SweepPlan
from pytest_spurconform.sweep.noise import without_names
from pytest_spurconform.sweep.outcome import Outcome
from pytest_spurconform.sweep.plans import Trace, trace_of
from pytest_spurconform.testing.trial import Trial

_STILL_SECONDS = 0.4
_SAME_END = "the objects end as they do with no fault"


class Attempt:
    """`clean_ends` are the end states to compare with."""

    def __init__(self, plan: SweepPlan | None, clean_ends: list[State], *, on_new_pods: bool = True) -> None:
        self.on_new_pods = on_new_pods
        self.outcome = Outcome()
        self.trace = Trace()
        self.end: State = {}
        self.kubernetes_version: str | None = None
        self._plan = plan
        self._clean_ends = clean_ends
        self._injection: Injection | None = None
        self._steps: list[tuple[float, str]] = []  # when each of the scenario's waits ended
        self._step_counts: Counter[str] = Counter()

    @property
    def proof(self) -> str:
        return (self._injection.proof if self._injection else None) or ""

    @contextlib.contextmanager
    def around_scenario(self, trial: Trial) -> Iterator[None]:
        self.kubernetes_version = trial.deployment.version
        waiter = trial.deployment.context.waiter
        began = trial.deployment.now()
        if self._plan:
            self._injection = faults.KINDS[self._plan.fault](self._plan, trial)
        allowance = trial.judge.timings["recovery"] if self._plan else None
        try:
            with waiter.allowing(allowance):
                with self._injection or contextlib.nullcontext(), waiter.announcing_steps(self._after_step):
                    yield
                self._judge_end(trial)
        except GaveUp as error:
            if not self._plan:
                raise
            raise error.as_failure() from error  # the clean runs got past this wait, so the build owes it
        if not self._plan:
            self.trace = trace_of(trial, began, self._steps)

    def conclude(self, result: Result, proof: str) -> None:
        """Takes the trial's result and this attempt's proof, both fit to be shown."""
        if result.outcome not in ("passed", "failed"):
            self.outcome = Outcome(verdict="no verdict", observed=result.reason or "")
        elif self._plan and not proof:
            self.outcome = Outcome(verdict="not fired")
        elif result.outcome == "failed":
            self.outcome = Outcome(
                verdict="suspect",
                proof=proof,
                expected=result.expected or "",
                observed=result.observed or "",
                evidence=result.evidence,
            )

    def _after_step(self, what: str, within: Deadline) -> None:
        if within.name.startswith("startup"):  # the harness waited for a pod, and is about to use it
            return
        step = without_names(what)
        self._steps.append((time.monotonic(), step))
        self._step_counts[step] += 1
        if self._injection:
            self._injection.after_step(step, self._step_counts[step])

    def _judge_end(self, trial: Trial) -> None:
        scope = end_state.Scope(trial.deployment, trial.objects.made)

        def is_at_rest() -> bool:
            self.end = scope.state()
            time.sleep(_STILL_SECONDS)
            return self.end == scope.state()

        def differences() -> list[str]:
            time.sleep(_STILL_SECONDS)  # an extra object takes a moment to appear
            return end_state.differences(self._clean_ends, scope.state())

        if not self._clean_ends:
            trial.judge.observe(is_at_rest, trial.judge.timings["reaction"])
        elif self.proof or not self._plan:
            trial.judge.expect(
                _SAME_END, lambda: not differences(), observed=lambda: "; ".join(differences())
            )
