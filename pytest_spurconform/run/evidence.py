"""What a trial leaves for its report: its faults, its timeline, the logs and the objects."""

import contextlib
import time
from collections.abc import Iterator
from datetime import datetime

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.engine.recording import Recording
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import (
    Call,
    Fault,
    Hole,
    Json,
    Note,
    Output,
    Restart,
    Stall,
    Step,
    StepEnded,
)
from pytest_spurconform.oracles import crashes, objects
from pytest_spurconform.oracles.states import state_changes
from pytest_spurconform.report.model import Evidence, FiredFault, Moment, Result
from pytest_spurconform.run import clues
from pytest_spurconform.testing.trial import Trial

_LOG_CHARACTERS = 100_000
_MOST_OBJECTS = 100
_CALLS_SHOWN = 300
_OTHER_MOMENTS_SHOWN = 2000
_SHORTEST_STALL_SHOWN = 0.2


def add_evidence(result: Result, trial: Trial) -> None:
    elapsed = time.monotonic() - trial.history.start
    started = time.time() - elapsed
    required = trial.rulebook.required
    result.faults = [FiredFault(description=fault.description, proof=fault.proof()) for fault in required]
    result.remarks = [note.text for note in trial.history.of(Note) if note.kind == "remark"] or None
    result.evidence = Evidence(started=started)
    moments = _in_order(list(_moments(trial.history)))[-_OTHER_MOMENTS_SHOWN:]
    if result.went_wrong:
        _add_components(result, trial)
        moments += _call_moments(trial.history)
        with contextlib.suppress(HarnessError):  # the cluster may be what broke
            result.evidence.objects = [_without_managed_fields(obj) for obj in trial.objects.snapshot()]
            watched = {moment.text for moment in moments if moment.kind == "event"}
            moments += [moment for moment in _event_moments(trial, started) if moment.text not in watched]
        steps = trial.history.of(Step)
        if steps and (result.expected or "").startswith(f"{steps[-1].text}, within "):
            moments.append(_moment(elapsed, "test", "unmet", steps[-1].text))
        moments.append(_moment(elapsed, "test", "verdict", result.outcome))
    result.evidence.timeline = _in_order(moments)


def of_recording(run: Recording) -> Evidence:
    history = run.history
    components = dict.fromkeys(output.component for output in history.of(Output))
    moments = _in_order(list(_moments(history)))[-_OTHER_MOMENTS_SHOWN:]
    return Evidence(
        started=time.time() - (time.monotonic() - history.start),
        timeline=_in_order([*moments, *_call_moments(history)]),
        logs={name: _tail(crashes.log_of(history, name)) for name in components},
        objects=[_without_managed_fields(one.object) for one in objects.alive(history)[:_MOST_OBJECTS]],
    )


def _in_order(moments: list[Moment]) -> list[Moment]:
    return sorted(moments, key=lambda moment: moment.seconds)


def _moment(seconds: float, lane: str, kind: str, text: str) -> Moment:
    return Moment(seconds=round(max(seconds, 0), 3), lane=lane, kind=kind, text=text)


def _moments(history: History) -> Iterator[Moment]:
    start = history.start
    for fault in history.of(Fault):
        yield _moment(fault.time - start, fault.component or "test", "fault", fault.text)
    for note in [*history.of(Note), *state_changes(history)]:
        yield _moment(note.time - start, note.lane, note.kind, note.text)
    for step in history.of(Step):
        moment = _moment(step.time - start, "test", "step", step.text)
        moment.sources = list(step.sources) or None
        yield moment
    for ended in (step for step in history.of(StepEnded) if step.text):
        kind = "unmet" if ended.problem or ended.waited else "met"
        yield _moment(ended.time - start, "test", kind, ended.text)
    for restart in history.of(Restart):
        if restart.is_crash:
            yield _moment(
                restart.time - start, restart.component, "change", f"{restart.replica} exited by itself"
            )
    for hole in history.spans(Hole):
        yield _moment(hole.time - start, "cluster", "change", f"a hole in the record: {hole.reason}")
    for stall in history.spans(Stall):
        if stall.cause == "stalled" and stall.seconds >= _SHORTEST_STALL_SHOWN:
            yield _moment(stall.time - start, "cluster", "change", f"{stall.who} stands still")


def _add_components(result: Result, trial: Trial) -> None:
    for name, component in trial.deployment.components.items():
        with contextlib.suppress(HarnessError):
            result.evidence.logs[name] = _tail(component.log())
    if result.observed:
        result.observed = "\n".join([result.observed, *clues.of(trial)])


def _call_moments(history: History) -> Iterator[Moment]:
    """Of each component, the last calls, and the first faulted ones however long ago they were."""
    for name in dict.fromkeys(call.component for call in history.of(Call)):
        calls = [call for call in history.of(Call) if call.component == name]
        faulted = [call for call in calls[:-_CALLS_SHOWN] if call.faulted]
        for call in faulted[:_CALLS_SHOWN] + calls[-_CALLS_SHOWN:]:
            yield _moment(call.time - history.start, name, _kind(call), str(call))


def _kind(call: Call) -> str:
    if call.faulted:
        return "fault"
    return "call" if call.code is None or call.has_succeeded else "refusal"


def _tail(log: str) -> str:
    # Whole lines only: half of a secret would not be recognised.
    return log if len(log) <= _LOG_CHARACTERS else "…\n" + log[-_LOG_CHARACTERS:].partition("\n")[2]


def _without_managed_fields(obj: Json) -> Json:
    return obj | {
        "metadata": {key: value for key, value in obj["metadata"].items() if key != "managedFields"}
    }


def _event_moments(trial: Trial, started: float) -> Iterator[Moment]:
    """Events about the test's objects, and warnings about the components. `started` is a Unix time."""
    events = trial.deployment.kube.resource("v1", "Event")
    namespaces = trial.objects.namespaces
    for namespace in {trial.deployment.namespace, *namespaces}:
        for event in events.list(namespace, fields="" if namespace in namespaces else "type=Warning"):
            stamp = (
                event.get("eventTime") or event.get("lastTimestamp") or event["metadata"]["creationTimestamp"]
            )
            at = datetime.fromisoformat(stamp).timestamp()
            if at >= int(started):  # most events are stamped to the second
                yield _moment(
                    at - started, "cluster", "event", f"{event.get('reason')}: {event.get('message')}"
                )
