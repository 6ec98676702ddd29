"""Whether things are at rest, and what goes on that should have stopped."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Call, Observed, Restart
from pytest_spurconform.oracles import leaders, objects
from pytest_spurconform.oracles.noise import masked
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.oracles.writes import writes_in

_HOT_CHANGES_A_SECOND = 2  # a probe time, which counts in seconds, stays below this
_HOT_WRITES_A_SECOND = 8  # of writes that change nothing, as those of a resync do
_FEWEST_REPEATS = 3
_MOST_SLOWING = 1.5  # a backoff slows down by more


def start_up_steps(history: History) -> list[float]:
    """When a process took a step towards working: a start, a first list, a Lease."""
    times = []
    begun: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    records: list[ApiCall | Restart] = [*history.of(ApiCall, since=0), *history.of(Restart, since=0)]
    for record in sorted(records, key=lambda record: record.time):
        if isinstance(record, Restart):
            begun[record.replica].clear()
            times.append(record.time)
        elif record.verb == "watch" or record.facts.get("relist") or leaders.takes_a_lock(record):
            if (record.verb, record.resource) not in begun[record.replica]:
                times.append(record.time)
            begun[record.replica].add((record.verb, record.resource))
            if record.faulted:
                begun[record.replica] -= {("list", record.resource), ("watch", record.resource)}
    return [time for time in times if time >= history.start]


def activity(history: History, ignored: Collection[str] = ()) -> list[float]:
    """When a state changed, or a process took a step towards working."""
    return sorted(
        [*start_up_steps(history), *(change.time for change, _ in objects.changed_fields(history, ignored))]
    )


def is_answered(history: History, call: Call, *, by_its_like: bool) -> bool:
    """Whether the component has come back to it: with a like call that succeeded, or else with any call."""

    def shape(one: Call) -> list[str]:
        return [masked(one.facts.get(key, "")) for key in ("verb", "resource", "name", "method")]

    for later in history.of(Call, call.ended or call.time):
        if later is call or later.component != call.component:
            continue
        is_like = later.has_succeeded and shape(later) == shape(call)
        is_work = isinstance(later, ApiCall) and not leaders.is_chatter(later)
        if is_like or (is_work and not by_its_like):
            return True
    return False


def owes_a_watch(history: History, replicas: Collection[str]) -> bool:
    """Whether a fault has ended a watch that its process has yet to open again, and so cannot know of its work."""
    started = {restart.replica: restart.time for restart in history.of(Restart)}
    last = {
        (call.replica, call.resource, call.namespace): call
        for call in history.of(ApiCall, since=0)
        if call.verb == "watch" and call.replica in replicas and call.time >= started.get(call.replica, 0)
    }
    return any(call.faulted and call.ended and call.ended >= history.start for call in last.values())


def changing_fields(
    history: History, when: Callable[[float], bool], ignored: Collection[str] = ()
) -> set[str]:
    """Each `Kind.field` that has changed at such a time, and each `Kind` of which one has come or gone."""
    found = set()
    for change, changed in objects.changed_fields(history, ignored):
        if when(change.time):
            found |= {_name_of_field(change.kind, path) for path in changed}
    return {name for name in found if not any(name.startswith((f"{other}.", f"{other}[")) for other in found)}


def _name_of_field(kind: str, path: objects.Path) -> str:
    """A list whose items have made-up names goes by its own."""
    made_up = next(
        (place for place, step in enumerate(path) if step.startswith("[") and masked(step) != step), len(path)
    )
    return objects.dotted((kind, *path[:made_up]))


def has_written(history: History, since: float) -> bool:
    """Whether a component has sent any write but a Lease's renewal."""
    return any(
        call.resource == "events" or not leaders.is_chatter(call) for call in writes_in(history, since)
    )


def restlessness(history: History, start: float, end: float, ignored: Collection[str] = ()) -> list[Symptom]:
    """What goes on at a steady pace between those times, in which the build had nothing to do."""
    found = [*_flapping(history, start, end, ignored), *_hot_loops(history, start, end)]
    found += _piling_events(history, start, end)
    return list({symptom.key: symptom for symptom in found}.values())


def _rate(times: list[float], start: float, end: float) -> float:
    """How often a second it happens, or 0 unless it goes on to the end without slowing down."""
    inside = [time for time in times if start <= time <= end]
    if len(inside) < _FEWEST_REPEATS:
        return 0
    gaps = [later - earlier for earlier, later in itertools.pairwise(inside)]
    half = len(gaps) // 2
    is_slowing = statistics.mean(gaps[half:]) > _MOST_SLOWING * statistics.mean(gaps[:half])
    rate = len(inside) / (end - start)
    # A client's rate limit slows a loop down once, but a backoff leaves few repeats in all.
    is_backoff = is_slowing and rate < _HOT_CHANGES_A_SECOND
    has_stopped = end - inside[-1] > 2 * max(gaps) or inside[-1] - inside[0] < (end - start) / 3
    return 0 if is_backoff or has_stopped else rate


def _flapping(history: History, start: float, end: float, ignored: Collection[str]) -> Iterator[Symptom]:
    returns = defaultdict(list)
    seen = set()
    for change, changed in objects.changed_fields(history, ignored):
        for path, values in changed.items():
            name = change.name if path else change.object["metadata"].get("generateName", change.name)
            place = (change.kind, change.object["metadata"].get("namespace"), name, path)
            if (place, *values) in seen:
                returns[place].append(change.time)
            seen.add((place, *values))
    for (kind, _, _, path), times in returns.items():
        if _rate(times, start, end):
            what = f"{objects.dotted(path)} of a {kind}" if path else f"a {kind}"
            doing = "flaps" if path else "is deleted and made again"
            yield Symptom("restless", what, f"{what} {doing} for ever")


def _hot_loops(history: History, start: float, end: float) -> Iterator[Symptom]:
    writes = defaultdict(list)
    for call in writes_in(history, start):
        if not leaders.is_chatter(call):
            writes[call.component, call.resource, call.namespace, call.name].append(call)
    for (component, resource, _, _), calls in writes.items():
        changing = {call.version_after: call.time for call in calls if not call.changed_nothing}
        is_changing_fast = _rate(sorted(changing.values()), start, end) >= _HOT_CHANGES_A_SECOND
        if is_changing_fast or _rate([call.time for call in calls], start, end) >= _HOT_WRITES_A_SECOND:
            text = f"{component} writes {resource} in a hot loop"
            yield Symptom("restless", text, text)


def _piling_events(history: History, start: float, end: float) -> Iterator[Symptom]:
    times = defaultdict(list)
    for change in history.of(Observed, start):
        event = change.object
        if change.kind == "Event" and change.type != "DELETED" and not objects.control_plane_writes(event):
            about = event.get("involvedObject", {})
            times[event.get("reason"), about.get("kind"), about.get("name")].append(change.time)
    for (reason, kind, _), posted in times.items():
        if _rate(posted, start, end):
            text = f"{reason} Events pile up on a {kind} at rest"
            yield Symptom("piling", text, text)
