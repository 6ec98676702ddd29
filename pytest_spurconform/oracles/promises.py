"""What a build did to children that a scenario had told it to leave alone."""

import math
from collections.abc import Collection, Iterator

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Observed, Promise
from pytest_spurconform.oracles import family, leaders, objects
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.oracles.writes import writes_in

_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")


def broken(
    history: History, made_at: float, samples: Collection[str], ignored: Collection[str]
) -> list[Symptom]:
    """`samples` holds their uids. Each promise lasts until the next."""
    texts: list[tuple[Promise, str]] = []
    promises = history.of(Promise)
    for promise, until in zip(promises, [*(one.time for one in promises[1:]), math.inf], strict=False):
        if promise.against == "working":
            found = _work(history, promise.time, until, samples)
        elif promise.against == "remaking":
            found = _remade(history, promise.time, until, samples)
        elif promise.against != "nothing":
            children = family.children(history, made_at, samples, promise.time)
            homes = {_namespace(one) for one in history.of(Observed) if one.uid in samples} - {""}
            found = _harms(
                history, promise, until, [one for one in children if not family.is_task(one)], homes, ignored
            )
        else:
            continue
        texts += [(promise, text) for text in dict.fromkeys(found)]
    return [
        Symptom("fought" if promise.against == "remaking" else "touched", text, text)
        for promise, text in texts
    ]


def _work(history: History, start: float, end: float, samples: Collection[str]) -> Iterator[str]:
    """It may still write to the samples themselves, as to say that they are paused."""
    own = {change.resource for change in history.of(Observed) if change.uid in samples}
    for call in writes_in(history, start):
        is_work = call.has_succeeded and not (call.changed_nothing or leaders.is_chatter(call))
        if is_work and call.time < end and call.resource not in own:
            yield f"it goes on to {call.verb} {call.resource}"


def _remade(history: History, start: float, end: float, samples: Collection[str]) -> Iterator[str]:
    for change in family.made_by_components(history, start):
        owners = [owner["uid"] for owner in change.object["metadata"].get("ownerReferences") or []]
        if change.time < end and not family.is_task(change) and any(uid in samples for uid in owners):
            yield f"{family.title(change)} is made again each time that the garbage collector removes it"


def _harms(
    history: History,
    promise: Promise,
    end: float,
    children: list[Observed],
    homes: set[str],
    ignored: Collection[str],
) -> Iterator[str]:
    before = {child.uid: child for child in children}
    for change, changed in objects.changed_fields(history, ignored):
        if not promise.time <= change.time < end or change.uid not in before:
            continue
        for path in changed:
            if harm := _harm(promise, before[change.uid], change, path, homes):
                yield f"{family.title(change)} {harm}"


def _harm(
    promise: Promise, before: Observed, after: Observed, path: objects.Path, homes: set[str]
) -> str | None:
    if path in ((), ("metadata", "deletionTimestamp")):
        return None if promise.against == "replacing" and after.kind == "Pod" else "is deleted"
    if promise.against == "rolling":
        rolls_pods = after.kind in _WORKLOADS and path[:2] == ("spec", "template")
        return f"gets another {objects.dotted(path)}" if rolls_pods else None
    if promise.against != "changing" or path[0] == "status":
        return None
    if _namespace(after) in homes:
        return f"gets another {objects.dotted(path)}"
    # A child outside the samples' namespaces may be shared, so it must only go on serving them.
    is_taken = any(home in _text(before) and home not in _text(after) for home in homes)
    return "is taken over by the resource of the same name" if is_taken else None


def _namespace(change: Observed) -> str:
    return str(change.object["metadata"].get("namespace", ""))


def _text(change: Observed) -> str:
    return str(objects.fields_in(change))
