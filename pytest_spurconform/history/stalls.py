"""How much of a stretch of time the build really had."""

from collections.abc import Iterable

from pytest_spurconform.history.records import Stall


def stalled_seconds(stalls: Iterable[Stall], start: float, end: float) -> float:
    """The time between `start` and `end` that lies in any of the stalls, which come oldest first."""
    total = 0.0
    counted_until = start
    for stall in stalls:
        total += max(0, min(stall.until, end) - max(stall.time, counted_until))
        counted_until = max(counted_until, stall.until)
    return total
