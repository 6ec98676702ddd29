"""What a build showed its user as a failure, however briefly."""

import re
from collections.abc import Iterator

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Json, Observed
from pytest_spurconform.oracles import objects
from pytest_spurconform.oracles.symptom import Symptom

_FAILURE = re.compile(r"Degraded|Fail|Error|Stalled")


def alarms(history: History) -> list[Symptom]:
    """Warning Events, and the conditions and phases that name a failure."""
    texts = set()
    for change in history.of(Observed):
        if change.kind != "Event":
            texts |= {f"a {change.kind} shows {state}" for state in _failures(change.object)}
        elif change.object.get("type") == "Warning" and not objects.control_plane_writes(change.object):
            texts.add(f"the user gets the Warning {change.object.get('reason')}")
    return [Symptom("alarm", text, text) for text in sorted(texts)]


def _failures(obj: Json) -> Iterator[str]:
    status = obj.get("status")
    if not isinstance(status, dict):
        return
    for key in ("phase", "state"):
        if _FAILURE.match(str(status.get(key)).capitalize()):
            yield f"the {key} {status[key]}"
    conditions = status.get("conditions")
    for condition in filter(objects.is_condition, conditions if isinstance(conditions, list) else []):
        is_named_so = condition["status"] == "True" and _FAILURE.search(str(condition["type"]))
        is_explained_so = condition["status"] == "False" and _FAILURE.search(str(condition.get("reason")))
        is_good_when_true = objects.is_good_when_true(str(condition["type"]))
        if is_named_so or (is_explained_so and is_good_when_true):
            yield f"{condition['type']}={condition['status']}"
