"""One run of a scenario, clean or with one plan."""

import contextlib
import time
from collections.abc import Generator
from typing import Literal

import pytest
from _pytest.runner import runtestprotocol

from pytest_spurconform._base.errors import GaveUp, HarnessError, Nonconformance
from pytest_spurconform._base.timings import poll
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.plugin import outcomes
from pytest_spurconform.plugin.hooks import DEPLOYMENT, OBJECTS, SESSION
from pytest_spurconform.plugin.redaction import REDACTION
from pytest_spurconform.report.model import Evidence, Model, Result
from pytest_spurconform.sweep import end_state
from pytest_spurconform.sweep.end_state import State
from pytest_spurconform.sweep.faults import Injection, Steps
from pytest_spurconform.sweep.model import SweepPlan, digest
from pytest_spurconform.sweep.noise import masked
from pytest_spurconform.sweep.plans import Trace, trace_of

_STILL_SECONDS = 0.4
_SAME_END = "the objects end as they do with no fault"


class Outcome(Model):
    verdict: Literal["passed", "suspect", "not fired", "no verdict"] = "passed"
    proof: str = ""
    expected: str = ""
    observed: str = ""  # or why there is no verdict
    evidence: Evidence | None = None

    @property
    def symptom(self) -> str:
        return digest(masked(self.expected), masked(self.observed.partition("\n")[0]))

    def __str__(self) -> str:
        return f"expected: {self.expected}; observed: {self.observed}" if self.expected else self.observed


class Trial:
    """A pytest plugin for the length of the run. `clean_ends` are the end states to compare with."""

    def __init__(self, item: pytest.Item, plan: SweepPlan | None, clean_ends: list[State]) -> None:
        self.outcome = Outcome()
        self.trace = Trace()
        self.end: State = {}
        self._item, self._plan, self._clean_ends = item, plan, clean_ends
        self._injection: Injection | None = None

    def run(self, *, on_new_pods: bool = True) -> Outcome:
        config = self._item.config
        if on_new_pods and (deployment := config.stash[SESSION].current):
            deployment.is_spoiled = True
        with contextlib.suppress(KeyError):  # those of the last run
            del self._item.stash[DEPLOYMENT], self._item.stash[OBJECTS]
        self._item._report_sections.clear()
        config.pluginmanager.register(self)
        try:
            runtestprotocol(self._item, log=False)
        finally:
            config.pluginmanager.unregister(self)
        return self.outcome

    @pytest.hookimpl(wrapper=True, trylast=True)  # inside the wrapper that doubts a verdict
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        if not (deployment := item.stash.get(DEPLOYMENT, None)):
            raise HarnessError("the scenario uses no component; ask for `components` or a profile's fixture")
        judge, began = deployment.judge, deployment.now()
        injection = self._injection = Injection(self._plan, deployment) if self._plan else None
        steps = Steps(injection.after_step if injection else lambda step, occurrence: None)
        try:
            if injection:
                judge.allowance = deployment.timings["recovery"]
                injection.arm()
            judge.around_wait = steps.around_wait
            try:
                yield
            finally:
                judge.around_wait = lambda what, within: contextlib.nullcontext()
                if injection:
                    injection.finish()
            self._judge_end(deployment)
        except GaveUp as error:
            if not injection:
                raise
            # The clean runs got past this wait, so the build owes it.
            raise Nonconformance(
                f"{error.what}, within {error.within}", str(error.seen or "it did not happen")
            ) from None
        finally:
            judge.allowance = None
        if not injection:
            deployment.flush()
            self.trace = trace_of(deployment, began, steps.ended)

    def _judge_end(self, deployment: Deployment) -> None:
        objects = self._item.stash.get(OBJECTS, None)
        scope = end_state.Scope(deployment, objects.made if objects else [])

        def is_still() -> bool:
            self.end = scope.state()
            time.sleep(_STILL_SECONDS)
            return self.end == scope.state()

        def differences() -> list[str]:
            time.sleep(_STILL_SECONDS)  # an extra object takes a moment to appear
            return end_state.differences(self._clean_ends, scope.state())

        if not self._clean_ends:
            poll(is_still, deployment.timings["reaction"].seconds)
        elif not self._injection or self._injection.proof:
            deployment.judge.expect(
                _SAME_END, lambda: not differences(), observed=lambda: "; ".join(differences())
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        error = call.excinfo.value if call.excinfo else None
        if call.when == "teardown" or (call.when == "setup" and error is None):
            return
        blank = Result(id=item.name, profile="", level="core", outcome="skipped")
        result = outcomes.judged(blank, error, may_fail=call.when == "call")
        secrecy = item.config.stash[REDACTION]
        proof = self._injection and secrecy.redactor.text(self._injection.proof or "")
        if result.outcome not in ("passed", "failed"):
            self.outcome = Outcome(verdict="no verdict", observed=secrecy.redacted(result).reason or "")
        elif self._plan and not proof:
            self.outcome = Outcome(verdict="not fired")
        elif result.outcome == "failed":
            outcomes.add_evidence(result, item.stash[DEPLOYMENT], item.stash.get(OBJECTS, None))
            result = secrecy.redacted(result)
            self.outcome = Outcome(
                verdict="suspect",
                proof=proof or "",
                expected=result.expected or "",
                observed=result.observed or "",
                evidence=result.evidence,
            )
