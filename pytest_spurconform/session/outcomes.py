"""Decides what a finished test means for its requirement."""

import contextlib
import traceback

import pytest

from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.deploy.objects import Objects
from pytest_spurconform.errors import HarnessError, Nonconformance
from pytest_spurconform.report.model import Evidence, FiredFault, Moment, Result
from pytest_spurconform.requirements import NotApplicable

_LOG_CHARACTERS = 100_000
_CALLS_SHOWN = 300


def doubt(deployment: Deployment, *, has_failed: bool) -> HarnessError | None:
    """Why the test's pass or failure cannot be laid at the build's door, if it cannot."""
    try:
        deployment.flush()
        deployment.check_harness()
        if has_failed:
            deployment.kube.open("GET", "/readyz").drain_conn()
        for fault in deployment.judge.faults:
            if not fault.proof():
                raise HarnessError(f"a fault never fired, so there is no verdict: {fault.description}")
    except HarnessError as error:
        return error
    return None


def judged(blank: Result, error: BaseException | None, *, may_fail: bool) -> Result:
    if error is None:
        return blank.model_copy(update={"outcome": "passed"})
    if isinstance(error, pytest.skip.Exception):
        outcome = "not-applicable" if isinstance(error, NotApplicable) else "skipped"
        return blank.model_copy(update={"outcome": outcome, "reason": error.msg})
    if may_fail and isinstance(error, AssertionError | pytest.fail.Exception):
        statement = traceback.extract_tb(error.__traceback__)[-1].line
        seen = (
            (error.expected, error.observed) if isinstance(error, Nonconformance) else (statement, str(error))
        )
        return blank.model_copy(update={"outcome": "failed", "expected": seen[0], "observed": seen[1]})
    reason = (
        str(error)
        if isinstance(error, HarnessError)
        else "".join(traceback.format_exception(error, limit=-4))
    )
    return blank.model_copy(update={"outcome": "error", "reason": reason})


def add_evidence(result: Result, deployment: Deployment, objects: Objects | None) -> None:
    judge = deployment.judge
    result.faults = [FiredFault(description=fault.description, proof=fault.proof()) for fault in judge.faults]
    moments = [(at.time, at.lane, at.kind, at.text) for at in list(judge.timeline)]
    evidence = result.evidence = Evidence()
    if result.outcome in ("failed", "error"):
        for name, component in deployment.components.items():
            calls = [call for call in list(component.rules.recording.calls) if call.time >= judge.started]
            moments += [
                (one.time, name, "fault" if one.faulted else "call", str(one))
                for one in calls[-_CALLS_SHOWN:]
            ]
            with contextlib.suppress(HarnessError):  # the cluster may be what broke
                evidence.logs[name] = component.log()[-_LOG_CHARACTERS:]
            if result.observed and (crashes := sum(replica.crashes for replica in component.replicas)):
                result.observed += f"\n{name} exited by itself {crashes} time{'s' * (crashes > 1)}"
        with contextlib.suppress(HarnessError):
            evidence.objects = objects.snapshot() if objects else []
    for time, lane, kind, text in sorted(moments):
        evidence.timeline.append(
            Moment(seconds=round(time - judge.started, 3), lane=lane, kind=kind, text=text)
        )
