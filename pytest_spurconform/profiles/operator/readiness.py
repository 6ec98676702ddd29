"""Whether a sample is ready, by an expression as for `kubectl wait --for`."""

import json
import re
from typing import Any

from pytest_spurconform.kube.client import Json
from pytest_spurconform.oracles.objects import is_condition

_USUAL_CONDITIONS = ("Ready", "Available")


def lack(obj: Json, ready: str | None) -> str | None:
    """Why it is not ready. With no expression, only a Ready or Available that is not True counts."""
    if ready is None:
        for condition in _conditions(obj):
            if condition["type"] in _USUAL_CONDITIONS and condition["status"] != "True":
                return _shown(condition)
        return None
    kind, _, rest = ready.partition("=")
    return _lack_of_condition(obj, rest) if kind == "condition" else _lack_of_value(obj, rest)


def _lack_of_condition(obj: Json, expression: str) -> str | None:
    name, _, wanted = expression.partition("=")
    conditions = _conditions(obj)
    for condition in conditions:
        if str(condition["type"]).casefold() == name.casefold():
            generation = obj["metadata"].get("generation")
            seen = condition.get("observedGeneration", obj["status"].get("observedGeneration", generation))
            if seen != generation:
                return f"its {name} is of generation {seen}, not {generation}"
            return (
                None if condition["status"].casefold() == (wanted or "true").casefold() else _shown(condition)
            )
    others = ", ".join(str(condition["type"]) for condition in conditions)
    return f"it has no condition {name}{f', only {others}' if others else ''}"


def _lack_of_value(obj: Json, expression: str) -> str | None:
    path, _, wanted = expression.partition("=")
    path = path.strip("'{}")
    value: Any = obj
    for key in re.findall(r"[^.\[\]]+", path):
        if isinstance(value, list):
            value = value[int(key)] if key.isdigit() and int(key) < len(value) else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    if value is None:
        return f"it has no {path}"
    text = value if isinstance(value, str) else json.dumps(value)
    return None if wanted in ("", text) else f"its {path} is {text}, not {wanted}"


def _conditions(obj: Json) -> list[Json]:
    status = obj.get("status")
    conditions = status.get("conditions") if isinstance(status, dict) else None
    return list(filter(is_condition, conditions)) if isinstance(conditions, list) else []


def _shown(condition: Json) -> str:
    cause = ": ".join(str(condition[key]) for key in ("reason", "message") if condition.get(key))
    return f"it has {condition['type']}={condition['status']}{f' ({cause})' if cause else ''}"
