"""Whether a history can bear a verdict."""

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Hole, Stall


def first_hole(history: History) -> Hole | None:
    return next(iter(history.spans(Hole)), None)


def long_stall(history: History, seconds: float) -> Stall | None:
    """The first time that one party was stalled for that long at a stretch.

    A correct build may then lose its Lease, time a call out or repeat a write, so what follows is not its fault.
    """
    stretches: dict[str, Stall] = {}
    for stall in history.spans(Stall):
        if stall.cause != "stalled":
            continue
        earlier = stretches.get(stall.who)
        began = earlier.time if earlier and stall.time <= earlier.until else stall.time
        stretch = Stall(time=began, until=stall.until, who=stall.who, cause=stall.cause)
        if stretch.seconds >= seconds:
            return stretch
        stretches[stall.who] = stretch
    return None
