"""The scenario's own edits, told from those of the components and of Kubernetes by the history alone."""

from dataclasses import dataclass
from typing import Literal

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Json, Observed
from pytest_spurconform.oracles import objects
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.oracles.writes import versions_written

# A standard annotation that means nothing to any program, and that builds seldom copy to their own objects.
OTHER_WRITERS_MARK = "kubernetes.io/description"
PASSING_MARK = "spurconform.io/edited"  # put on a child and taken off again, only to change its version


@dataclass(frozen=True)
class Edit:
    verb: Literal["creates", "edits", "deletes"]
    change: Observed

    def __str__(self) -> str:
        return f"{self.verb} {self.change.kind} {self.change.name}"


def edits_of(history: History) -> list[Edit]:
    """Only of objects that the scenario made: who deleted any other cannot be told."""
    written = versions_written(history)
    removed = {(call.resource, call.name) for call in history.of(ApiCall) if _removes(call)}
    edits = []
    last: dict[str, Observed] = {}
    for change in history.of(Observed):
        before = last.get(change.uid)
        if change.type == "ADDED":
            if change.version not in written and _may_be_the_scenarios(change):
                edits.append(Edit("creates", change))
                last[change.uid] = change
        elif before and _is_going(change):
            del last[change.uid]
            if (change.resource, change.name) not in removed:
                edits.append(Edit("deletes", change))
        elif before:
            last[change.uid] = change
            if change.version not in written and _is_edited(before.object, change.object):
                edits.append(Edit("edits", change))
    return sorted(edits, key=lambda edit: int(edit.change.version))


def overwritten(history: History) -> list[Symptom]:
    """Where a component has written an old copy of the scenario's object over another writer's mark."""
    written = versions_written(history)
    scenarios_own = {edit.change.uid for edit in edits_of(history)}
    marked = set()
    kinds = set()
    for change in history.of(Observed):
        if OTHER_WRITERS_MARK in (change.object["metadata"].get("annotations") or {}):
            marked.add(change.uid)
        elif change.uid in marked & scenarios_own:
            marked.remove(change.uid)
            if change.version in written:
                kinds.add(change.kind)
    return [
        Symptom("overwritten", kind, f"another writer's edit of a {kind} is lost") for kind in sorted(kinds)
    ]


def _removes(call: ApiCall) -> bool:
    return call.has_succeeded and (call.verb == "delete" or call.facts.get("subresource") == "eviction")


def _may_be_the_scenarios(change: Observed) -> bool:
    return change.kind not in ("Event", "Namespace") and not objects.control_plane_writes(change.object)


def _is_going(change: Observed) -> bool:
    return change.type == "DELETED" or "deletionTimestamp" in change.object["metadata"]


def _is_edited(before: Json, after: Json) -> bool:
    is_by_kubernetes = objects.control_plane_writes(before) != objects.control_plane_writes(after)
    return not is_by_kubernetes and _intent(before) != _intent(after)


def _intent(obj: Json) -> objects.Fields:
    return {
        path: values
        for path, values in objects.fields_of(obj).items()
        if path[0] != "status" and path != ("spec", "nodeName") and not path[-1].startswith("spurconform.io/")
    }
