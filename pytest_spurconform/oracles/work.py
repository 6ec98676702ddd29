"""Whether a build has done any work on a change, beyond noting that it has seen it."""

import json
import re
from collections.abc import Collection, Sequence

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Json, Observed
from pytest_spurconform.oracles import leaders, objects
from pytest_spurconform.oracles.writes import versions_written, writes_in

_STAMP = re.compile(r"(?i)generation|observed|hash|checksum|revision|version$|(?<![a-z])last|(?-i:Last)|kopf")


def has_worked(history: History, since: float, samples: Sequence[Json], ignored: Collection[str]) -> bool:
    written = versions_written(history)
    first: dict[str, Observed] = {}
    last: dict[str, Observed] = {}
    for change in objects.changes(history):
        if change.time < since or change.uid not in first:
            first[change.uid] = change
        last[change.uid] = change
    for change, changed in objects.changed_fields(history, ignored):
        if change.time >= since and change.version in written and change.uid in first:  # the history grows
            before, after = objects.fields_in(first[change.uid]), objects.fields_in(last[change.uid])
            if any(
                not path or (before.get(path) != after.get(path) and not _is_a_note(path)) for path in changed
            ):
                return True
    if any(
        _status_keys(last[uid]) - _status_keys(before)
        for uid, before in first.items()
        if last[uid].version in written
    ):
        return True  # a first status may hold nothing but `false`
    known = {(change.resource, change.name) for change in last.values()}
    done = [call for call in calls(history, since) if call.has_succeeded and not call.changed_nothing]
    return any(
        call.verb.startswith("delete")
        or ((call.resource, call.name) not in known and _is_about(call, samples))
        for call in done
    )


def has_written(history: History, since: float) -> bool:
    return any(call.has_succeeded and not call.changed_nothing for call in calls(history, since))


def refused_writes(history: History, since: float) -> list[ApiCall]:
    """Those that the API server would refuse however often they came, and that no later write has made good."""
    last = {(call.resource, call.namespace, call.name): call for call in calls(history, since)}
    return [call for call in last.values() if call.code in (400, 403, 422) and not call.faulted]


def calls(history: History, since: float) -> list[ApiCall]:
    return [call for call in writes_in(history, since) if not leaders.is_chatter(call)]


def _status_keys(change: Observed) -> set[str]:
    status = change.object.get("status")
    return {key for key in status if not _STAMP.search(key)} if isinstance(status, dict) else set()


def _is_a_note(path: objects.Path) -> bool:
    if path[:2] == ("metadata", "finalizers"):
        return True
    return path[0] in ("metadata", "status") and any(map(_STAMP.search, path[1:]))


def _is_about(call: ApiCall, samples: Sequence[Json]) -> bool:
    """Of a write to an object that was there before: a heartbeat is no work on a sample."""
    text = json.dumps(samples, default=str)
    request = str(call.request)
    names = [sample["metadata"][key] for sample in samples for key in ("name", "uid")]
    is_named = bool(call.name) and f'"{call.name}"' in text
    return is_named or call.resource in ("nodes", "namespaces") or any(name in request for name in names)
