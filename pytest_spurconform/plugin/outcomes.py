"""Decides what a finished test means for its requirement."""

import contextlib
import time
import traceback
from collections.abc import Iterator
from datetime import datetime

import pytest

from pytest_spurconform._base.errors import HarnessError, Nonconformance
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.history.records import Call
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.report.model import Evidence, FiredFault, Moment, Result
from pytest_spurconform.testing.objects import Objects
from pytest_spurconform.testing.requirement import NotApplicable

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
        return blank.model_copy(update={"outcome": outcome, "reason": error.msg or "the test skipped itself"})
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


def namespaces_of(objects: Objects | None) -> set[str]:
    """Where a test has put things."""
    made = objects.made if objects else []
    own = {name_of(obj) for obj in made if obj["kind"] == "Namespace"}
    return own | {obj["metadata"]["namespace"] for obj in made if "namespace" in obj["metadata"]}


def add_evidence(result: Result, deployment: Deployment, objects: Objects | None) -> None:
    judge, now = deployment.judge, time.monotonic()
    started = time.time() - (now - judge.started)
    result.faults = [FiredFault(description=fault.description, proof=fault.proof()) for fault in judge.faults]
    moments = [(at.time - judge.started, at.lane, at.kind, at.text) for at in list(judge.timeline)]
    evidence = result.evidence = Evidence(started=started)
    if result.went_wrong:
        for name, component in deployment.components.items():
            calls = [call for call in list(component.rules.recording.calls) if call.time >= judge.started]
            moments += [(one.time - judge.started, name, _kind(one), str(one)) for one in _telling(calls)]
            with contextlib.suppress(HarnessError):  # the cluster may be what broke
                evidence.logs[name] = _tail(component.log())
            if result.observed and (crashes := sum(replica.crashes for replica in component.replicas)):
                result.observed += f"\n{name} exited by itself {crashes} time{'s' * (crashes > 1)}"
        with contextlib.suppress(HarnessError):
            evidence.objects = [_tidied(obj) for obj in objects.snapshot()] if objects else []
            watched = {text for _, _, kind, text in moments if kind == "event"}
            moments += [
                (max(0, at - started), "cluster", "event", text)
                for at, text in _events(deployment, namespaces_of(objects))
                if at >= int(started) and text not in watched  # most events are stamped to the second
            ]
        moments.append((now - judge.started, "test", "verdict", result.outcome))
    evidence.timeline = [
        Moment(seconds=round(seconds, 3), lane=lane, kind=kind, text=text)
        for seconds, lane, kind, text in sorted(moments)
    ]


def _kind(call: Call) -> str:
    is_fine = call.code < 400 if isinstance(call.code, int) else call.code in (None, "OK")
    return "fault" if call.faulted else "call" if is_fine else "refusal"


def _telling(calls: list[Call]) -> list[Call]:
    """The last calls, and the first faulted ones however long ago they were."""
    return [call for call in calls[:-_CALLS_SHOWN] if call.faulted][:_CALLS_SHOWN] + calls[-_CALLS_SHOWN:]


def _tail(log: str) -> str:
    # Whole lines only: half of a secret would not be recognised.
    return log if len(log) <= _LOG_CHARACTERS else "…\n" + log[-_LOG_CHARACTERS:].partition("\n")[2]


def _tidied(obj: Json) -> Json:
    return obj | {
        "metadata": {key: value for key, value in obj["metadata"].items() if key != "managedFields"}
    }


def _events(deployment: Deployment, namespaces: set[str]) -> Iterator[tuple[float, str]]:
    """Events about the test's objects, and warnings about the components, each with its Unix time."""
    events = deployment.kube.resource("v1", "Event")
    for namespace in {deployment.namespace, *namespaces}:
        for event in events.list(namespace, fields="" if namespace in namespaces else "type=Warning"):
            stamp = (
                event.get("eventTime") or event.get("lastTimestamp") or event["metadata"]["creationTimestamp"]
            )
            yield datetime.fromisoformat(stamp).timestamp(), f"{event.get('reason')}: {event.get('message')}"
