"""How often each object was made. The end state cannot show one that was deleted and made again."""

from collections.abc import Collection, Sequence

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Observed
from pytest_spurconform.oracles import objects
from pytest_spurconform.oracles.end_state import with_varying_names_pooled
from pytest_spurconform.oracles.noise import StableNames
from pytest_spurconform.oracles.symptom import Symptom

# By `Kind name`: for each object of that name, whether it lasted to the end.
Lifetimes = dict[str, list[bool]]
_TASKS = ("Pod", "Job")


def lifetimes_of(history: History) -> Lifetimes:
    stable = StableNames(history)
    garbage = _made_for_deleted_owners(history)
    lifetimes: Lifetimes = {}
    for change in objects.last_versions(history):
        subject = stable.of(change)
        # How many pods a rollout goes through depends on how fast the edits come.
        is_interchangeable = subject.endswith("*") and objects.control_plane_writes(change.object)
        if not is_interchangeable and change.uid not in garbage:
            lifetimes.setdefault(subject, []).append(change.type != "DELETED")
    return lifetimes


def _made_for_deleted_owners(history: History) -> set[str]:
    """Their uids. Any controller makes these until it hears of the deletion, and Kubernetes collects them."""
    known: set[str] = set()
    deleted: set[str] = set()
    garbage: set[str] = set()
    for change in objects.changes(history):
        metadata = change.object["metadata"]
        owners = [owner["uid"] for owner in metadata.get("ownerReferences") or []]
        if not (owners and all(uid in deleted or uid in garbage for uid in owners)):
            garbage.discard(change.uid)  # it may have been adopted in time
        elif change.uid not in known:
            garbage.add(change.uid)
        if change.type == "DELETED" or metadata.get("deletionTimestamp"):
            deleted.add(change.uid)
        known.add(change.uid)
    return garbage


def remade(clean: Sequence[Lifetimes], found: Lifetimes, ignored: Collection[str] = ()) -> list[Symptom]:
    """What was both made and deleted more often than in every clean run, if those agree on it."""
    symptoms = []
    *expected, actual = with_varying_names_pooled(clean, found)
    for subject, lives in sorted(actual.items()):
        kind = subject.partition(" ")[0]
        usual = sorted(expected[0].get(subject, []))
        is_steady = all(sorted(run.get(subject, [])) == usual for run in expected)
        # A task runs at least once, and a scratch object with a made-up name may be made again.
        is_passing = not any(usual) and (kind in _TASKS or subject.endswith("*"))
        if is_passing or not is_steady or objects.is_ignored(kind, (), ignored):
            continue
        if usual and len(lives) > len(usual) and lives.count(False) > usual.count(False):
            symptoms.append(Symptom("remade", subject, f"{subject} is deleted and made again", kind))
    return symptoms


def deleted_by_components(history: History, start: float, end: float) -> set[str]:
    """The objects from before `start` that a component deleted between those times, as `Kind name`."""
    stable = StableNames(history)
    older = [change for change in history.of(Observed) if change.time < start]
    found = set()
    for call in history.of(ApiCall, start):
        if call.verb not in ("delete", "deletecollection") or not call.has_succeeded or call.time > end:
            continue
        for change in older:
            if change.resource == call.resource and call.name in ("", change.name):
                found |= {stable.of(change), f"{change.kind} *"}
    return found
