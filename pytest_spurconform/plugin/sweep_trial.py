"""Runs a scenario's test for a sweep, once for each attempt."""

from collections.abc import Generator
from typing import Self

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.plugin import _compat, outcomes, turns
from pytest_spurconform.plugin.redaction import REDACTION
from pytest_spurconform.plugin.state import SESSION, TRIAL
from pytest_spurconform.report.model import Result
from pytest_spurconform.run.evidence import add_evidence
from pytest_spurconform.sweep.attempt import Attempt
from pytest_spurconform.sweep.observer import Observer
from pytest_spurconform.testing.trial import Trial


class TrialRunner:
    """Its hooks are in force inside its `with` block."""

    _attempt: Attempt

    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        self._observer: Observer | None = None

    def __enter__(self) -> Self:
        self._item.config.pluginmanager.register(self)
        return self

    def __exit__(self, *exception: object) -> None:
        self._item.config.pluginmanager.unregister(self)
        if self._observer:
            self._observer.close()

    def run(self, attempt: Attempt) -> None:
        deployment = self._item.config.stash[SESSION].current
        if deployment and attempt.on_new_pods:
            deployment.needs_new_pods = True
        self._attempt = attempt
        with turns.taken(self._item.config):
            _compat.run_silently(self._item)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
        value = yield
        if fixturedef.argname == "spur_trial" and isinstance(value, Trial):
            self._observer = self._observer or Observer(value.deployment)
            self._attempt.begin(value, self._observer)
        return value

    @pytest.hookimpl(wrapper=True, trylast=True)  # inside the wrapper that asks for proof of a verdict
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        trial = item.stash.get(TRIAL, None)
        if trial is None:
            raise HarnessError("the scenario uses no component; ask for `components` or a profile's fixture")
        with self._attempt.around_scenario(trial):
            yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        error = call.excinfo.value if call.excinfo else None
        if call.when == "setup" and error is None:
            return
        blank = Result(id=item.name, profile="", level="core", outcome="skipped")
        result = outcomes.judged(blank, error, item, call.when)
        trial = item.stash.get(TRIAL, None)
        redaction = item.config.stash[REDACTION]
        hide = redaction.redactor.text
        if call.when == "teardown":
            if error:
                self._attempt.note_failed_teardown(hide(result.reason or ""))
            for problem in trial.cleanup.problems if trial else []:
                self._attempt.outcome.warnings.append(
                    hide(f"clean-up may have left something behind: {problem}")
                )
            return
        if call.when == "setup" and result.outcome == "failed":  # no fault had been injected yet
            result.outcome = "error"
            result.reason = str(error)
        if trial and result.went_wrong:
            add_evidence(result, trial)
        self._attempt.conclude(redaction.redacted(result), hide)
