"""The places in a clean run where a fault could go."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from pytest_spurconform.history.records import WRITES, ApiCall, Call, RpcCall
from pytest_spurconform.report.model import Model
from pytest_spurconform.sweep.noise import masked

# Best-effort, periodic, or never stored: the end state does not hang on one of these.
CHATTER = re.compile(r"events|leases|.*reviews")
_READING_METHOD = re.compile(r"(Get|List|Watch|Read|Describe|Check|Ping|Heartbeat)([A-Z].*)?")
_MOST_OF_ONE_SHAPE = 8


class Site(Model):
    """A call, a watch event or the end of a step."""

    component: str = ""
    call: dict[str, str] | None = None
    event: dict[str, str] | None = None
    step: str | None = None
    occurrence: int = 1
    is_write: bool = False
    is_conditional: bool = False

    @property
    def trigger(self) -> dict[str, Any]:
        return self.model_dump(include={"call", "event", "step", "occurrence"})


def is_write(call: Call) -> bool:
    if isinstance(call, RpcCall):
        return not _READING_METHOD.fullmatch(call.method)
    return call.facts["verb"] in WRITES and not CHATTER.fullmatch(call.facts.get("resource", "events"))


def call_sites(component: str, calls: list[Call]) -> Iterator[Site]:
    """Folds a repeated read, a repeated gRPC request, and the same write to another object."""
    seen: Counter[object] = Counter()
    kept: dict[object, set[object]] = defaultdict(set)
    for call in calls:
        shape = _shape(call)
        if shape is None:
            continue
        key = tuple(shape.values())
        seen[call.replica, key] += 1  # each replica's proxy counts for itself
        variant: object = None
        if is_write(call) and isinstance(call, RpcCall):
            variant = tuple(
                masked(value) if isinstance(value, str) else bool(value) for value in call.fields.values()
            )
        elif is_write(call):
            subject = (key, call.facts["namespace"], call.facts["name"])
            seen[subject] += call.has_succeeded
            variant = seen[subject]
        is_new = variant not in kept[key] and len(kept[key]) < _MOST_OF_ONE_SHAPE
        if is_new and (call.has_succeeded or not is_write(call)):
            kept[key].add(variant)
            yield Site(
                component=component,
                call=shape,
                occurrence=seen[call.replica, key],
                is_write=is_write(call),
                is_conditional=is_write(call) and call.facts.get("conditional", False),
            )


def step_sites(began: float, steps: list[tuple[float, str]], changes: list[float]) -> Iterator[Site]:
    """The start, and the end of each step. One is folded into the last if nothing changed between them."""
    yield Site(step="")
    seen: Counter[str] = Counter()
    for ended, step in steps:
        seen[step] += 1
        if any(began < time <= ended for time in changes):
            yield Site(step=step, occurrence=seen[step])
        began = ended


def _shape(call: Call) -> dict[str, str] | None:
    if isinstance(call, RpcCall):
        return {key: call.facts[key] for key in ("route", "method")}
    if isinstance(call, ApiCall) and call.resource and call.verb != "watch":
        return {key: call.facts[key] for key in ("verb", "group", "resource", "subresource")}
    return None
