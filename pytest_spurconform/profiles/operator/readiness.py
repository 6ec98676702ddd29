"""Whether a resource is ready: by an expression as for `kubectl wait --for`, or else by what its status says."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from pytest_spurconform.history.records import Json
from pytest_spurconform.oracles import alarms
from pytest_spurconform.oracles.objects import is_condition, is_good_when_true
from pytest_spurconform.target import expressions

_DECIDING = ("Ready", "Available")
_ENDED = ("Succeeded", "Complete", "Completed")
_PHASES = ("phase", "state", "status", "health")
_DONE = (
    "ready|available|running|active|healthy|synced|success(ful)?|succeeded|reconciled|provisioned|deployed|"
    "established|bound|completed?|created|applied|installed|accepted|programmed|configured|valid|"
    "serving|listening|online|stable|green|ok|up|done|issued|connected|enabled|normal"
)
_UNDER_WAY = (
    "creat|initiali[sz]|provision|(re)?start|deploy|install|updat|upgrad|reconcil|progress|prepar|configur|"
    "bootstrapp|scal|terminat|delet|process|apply|issu|build|recover|sett|retry|launch|miss|stopp|roll"
)
_NOT_DONE = re.compile(
    r"\b(not|un[a-z]+|no|pending|fail\w*|error\w*|degraded|stalled|invalid|blocked|wait\w*|red|down|stopped|"
    rf"new|progress|({_UNDER_WAY})ing)\b"
)


@dataclass(frozen=True)
class Reading:
    state: Literal["ready", "not ready", "unclear", "silent"]
    """It is `silent` if its status has no condition and no phase."""
    why: str = ""


def of(obj: Json, expression: str | None) -> Reading:
    if expression is None:
        return _by_its_status(obj)
    kind, _, rest = expression.partition("=")
    lack = _lack_of_condition(obj, rest) if kind == "condition" else _lack_of_value(obj, rest)
    return (
        Reading("not ready", f"{lack} (the target's `ready` is {expression})")
        if lack
        else Reading("ready", expression)
    )


def _by_its_status(obj: Json) -> Reading:
    """The first of these that it has decides: Ready and Available, a phase, `ready`, its other conditions."""
    status = obj["status"] if isinstance(obj.get("status"), dict) else {}
    conditions = _conditions(obj)
    if deciding := [one for one in conditions if one["type"] in _DECIDING]:
        return _by_conditions(deciding)
    phases = [(key, status[key]) for key in _PHASES if status.get(key) and isinstance(status[key], str)]
    readings = [_by_phase(key, phase) for key, phase in phases]
    if isinstance(status.get("ready"), bool):
        readings.append(
            Reading("ready" if status["ready"] else "not ready", f"its status.ready is {status['ready']}")
        )
    if conditions:
        readings.append(
            _by_other_conditions(conditions, has_phase=any(one.state == "ready" for one in readings))
        )
    order = ("not ready", "ready", "unclear")
    return min(readings, key=lambda reading: order.index(reading.state), default=Reading("silent"))


def _by_phase(key: str, phase: str) -> Reading:
    words = _words(phase)
    why = f"its status.{key} is {phase}"
    if _NOT_DONE.search(words):
        return Reading("not ready", why)
    return Reading("ready" if re.search(rf"\b({_DONE})\b", words) else "unclear", why)


def _by_other_conditions(conditions: list[Json], *, has_phase: bool) -> Reading:
    failures = [
        one for one in conditions if one["status"] == "True" and alarms.is_bad(str(one["type"]), "True")
    ]
    good = [one for one in conditions if _is_good(str(one["type"]))]
    # An optional part that is switched off may say False beside others that say True, but with no error as its reason.
    failures += [
        one for one in good if one["status"] != "True" and alarms.names_a_failure(str(one.get("reason")))
    ]
    if failures:
        return Reading("not ready", _shown(failures[0]))
    met = [one for one in good if one["status"] == "True"]
    has_ended = any(one["type"] in _ENDED for one in met)  # then it is rightly no longer Running
    if met and (has_phase or has_ended or met == good):
        return Reading("ready", ", ".join(f"{one['type']}=True" for one in met))
    if good and not has_phase and not met:
        return Reading("not ready", _shown(good[0]))
    if not good and all(
        one["status"] == "False" and alarms.names_a_failure(str(one["type"])) for one in conditions
    ):
        return Reading("ready", "no condition names a failure")
    return Reading("unclear", "it has " + ", ".join(f"{one['type']}={one['status']}" for one in conditions))


def _is_good(condition_type: str) -> bool:
    words = _words(condition_type)
    is_done = re.search(rf"\b({_DONE})$", words) and not re.search(r"\b(not|un[a-z]+|no)\b", words)
    return is_good_when_true(condition_type) or bool(is_done)


def _words(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-_]", " ", text).lower()


def _by_conditions(conditions: list[Json]) -> Reading:
    unmet = [one for one in conditions if one["status"] != "True"]
    if unmet:
        return Reading("not ready", _shown(unmet[0]))
    return Reading("ready", ", ".join(f"{one['type']}=True" for one in conditions))


def _lack_of_condition(obj: Json, expression: str) -> str | None:
    name, _, wanted = expression.partition("=")
    conditions = _conditions(obj)
    for condition in conditions:
        if str(condition["type"]).casefold() == name.casefold():
            generation = obj["metadata"].get("generation")
            seen = condition.get("observedGeneration", obj["status"].get("observedGeneration", generation))
            if seen != generation:
                return f"its {name} is of generation {seen}, not {generation}"
            is_met = condition["status"].casefold() == (wanted or "true").casefold()
            return None if is_met else _shown(condition)
    others = ", ".join(str(condition["type"]) for condition in conditions)
    return f"it has no condition {name}{f', only {others}' if others else ''}"


def _lack_of_value(obj: Json, expression: str) -> str | None:
    path, wanted = expressions.split(expression)
    value = next(iter(expressions.values_at(path, obj)), None)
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
