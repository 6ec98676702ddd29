"""How long the API server kept a component waiting. That time is not the build's."""

from collections.abc import Iterable

from pytest_spurconform.history.records import Call

_SLOW_SECONDS = 1  # Kubernetes' own objective for a request about one object


def stalled_seconds(calls: Iterable[Call], start: float, end: float) -> float:
    """The time between `start` and `end` in which a slow read was under way."""
    total, counted_until = 0.0, start
    for call in sorted(filter(_is_plain_read, calls), key=lambda call: call.time):
        ended = call.ended or end
        if ended - call.time > _SLOW_SECONDS:
            total += max(0, min(ended, end) - max(call.time, counted_until))
            counted_until = max(counted_until, ended)
    return total


def _is_plain_read(call: Call) -> bool:
    # A write may wait for the build's own webhook, a subresource may stream, and a fault is meant to delay.
    is_of_one_object = call.facts.get("name") and not call.facts.get("subresource")
    return bool(call.facts.get("verb") == "get" and is_of_one_object and not call.faulted)
