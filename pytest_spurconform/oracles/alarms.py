"""What a build showed its user as a failure."""

import re
from collections.abc import Iterable, Iterator

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Json, Observed
from pytest_spurconform.oracles import objects
from pytest_spurconform.oracles.symptom import Symptom

_FAILURE = re.compile(r"Degraded|Fail|Error|Stalled|Invalid|Unsupported|Reject|Forbidden|Immutable")


def alarms(history: History) -> list[Symptom]:
    """Warning Events, and the conditions and phases that name a failure, however briefly."""
    return _shown_in(history.of(Observed))


def standing(history: History, since: float, until: float) -> list[Symptom]:
    """The Warnings between those times, and the failures that objects still show at the later."""
    events = [one for one in history.of(Observed, since) if one.kind == "Event" and one.time <= until]
    return _shown_in([*events, *objects.alive(history, until)])


def is_bad(condition_type: str, status: str) -> bool:
    if objects.is_good_when_true(condition_type):
        return status == "False"
    return status == "True" and bool(_FAILURE.search(condition_type))


def names_a_failure(text: str) -> bool:
    return bool(_FAILURE.search(text))


def _shown_in(changes: Iterable[Observed]) -> list[Symptom]:
    texts = set()
    for change in changes:
        if change.kind != "Event":
            texts |= {f"a {change.kind} shows {state}" for state in failures_of(change.object)}
        elif change.object.get("type") == "Warning" and not objects.control_plane_writes(change.object):
            texts.add(f"the user gets the Warning {change.object.get('reason')}")
    return [Symptom("alarm", text, text) for text in sorted(texts)]


def failures_of(obj: Json) -> Iterator[str]:
    status = obj.get("status")
    if not isinstance(status, dict):
        return
    for key in ("phase", "state"):
        if _FAILURE.match(str(status.get(key)).capitalize()):
            yield f"the {key} {status[key]}"
    conditions = status.get("conditions")
    for condition in filter(objects.is_condition, conditions if isinstance(conditions, list) else []):
        is_explained = condition["status"] == "True" or _FAILURE.search(str(condition.get("reason")))
        if is_explained and is_bad(str(condition["type"]), condition["status"]):
            yield f"{condition['type']}={condition['status']}"
