"""Runs a scenario's test once for a sweep."""

from collections.abc import Generator

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.plugin import _compat, outcomes
from pytest_spurconform.plugin.redaction import REDACTION
from pytest_spurconform.plugin.state import SESSION, TRIAL
from pytest_spurconform.report.model import Result
from pytest_spurconform.run.evidence import add_evidence
from pytest_spurconform.sweep.attempt import Attempt


def run_trial(item: pytest.Item, attempt: Attempt) -> None:
    deployment = item.config.stash[SESSION].current
    if deployment and attempt.on_new_pods:
        deployment.needs_new_pods = True
    hooks = _AttemptHooks(attempt)
    item.config.pluginmanager.register(hooks)
    try:
        _compat.run_silently(item)
    finally:
        item.config.pluginmanager.unregister(hooks)


class _AttemptHooks:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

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
        if call.when == "teardown" or (call.when == "setup" and error is None):
            return
        result = outcomes.judged(
            Result(id=item.name, profile="", level="core", outcome="skipped"), error, item, call.when
        )
        trial = item.stash.get(TRIAL, None)
        if call.when == "setup" and result.outcome == "failed":  # no fault had been injected yet
            result.outcome = "error"
            result.reason = str(error)
        if trial and result.outcome == "failed":
            add_evidence(result, trial)
        redaction = item.config.stash[REDACTION]
        self._attempt.conclude(redaction.redacted(result), redaction.redactor.text(self._attempt.proof))
