"""The changes of watched objects that a reader would notice."""

from collections.abc import Iterator
from typing import Any

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Change, Json, Note


def state_changes(history: History) -> Iterator[Note]:
    """Each Event, and each time that an object's phase, conditions or placement became another."""
    states: dict[str, str] = {}
    for change in history.of(Change):
        obj = change.object
        if obj["kind"] == "Event":
            text = f"{obj.get('reason')}: {obj.get('note') or obj.get('message')}"
            yield Note(time=change.time, lane="cluster", kind="event", text=text)
            continue
        state = "deleted" if change.type == "DELETED" else summary_of(obj)
        if states.get(obj["metadata"]["uid"]) != state:
            states[obj["metadata"]["uid"]] = state
            text = f"{obj['kind']} {obj['metadata']['name']}: {state or 'exists'}"
            yield Note(time=change.time, lane="cluster", kind="change", text=text)


def summary_of(obj: Json) -> str:
    status = _mapping(obj.get("status"))
    spec = _mapping(obj.get("spec"))
    words = [status[key] for key in ("phase", "state", "status") if isinstance(status.get(key), str)]
    words += [
        f"{key}={spec[key]}" for key in ("nodeName", "unschedulable", "holderIdentity") if spec.get(key)
    ]
    conditions = status.get("conditions")
    for condition in map(_mapping, conditions if isinstance(conditions, list) else []):
        reason = f"/{condition['reason']}" if condition.get("reason") else ""
        words.append(f"{condition.get('type')}={condition.get('status')}{reason}")
    return ", ".join(words)


def _mapping(value: Any) -> Json:
    """A custom resource may give any field any shape."""
    return value if isinstance(value, dict) else {}
