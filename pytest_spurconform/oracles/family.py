"""A sample's children: what the components, or controllers that act on their objects, made for it."""

from collections.abc import Collection, Iterator

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Observed
from pytest_spurconform.oracles import objects
from pytest_spurconform.oracles.noise import without_names
from pytest_spurconform.oracles.writes import writes_in


def title(change: Observed) -> str:
    return f"{change.kind} {without_names(change.name)}"


def made_by_components(history: History, since: float) -> list[Observed]:
    """The first version of each object that one of them has made since then."""
    writes = writes_in(history, since)
    versions = {call.version_after for call in writes}
    names = {(call.resource, call.name) for call in writes if call.verb == "create" and call.code != 409}
    added = [change for change in objects.changes(history, since) if change.type == "ADDED"]
    return [
        change for change in added if change.version in versions or (change.resource, change.name) in names
    ]


def children(history: History, since: float, samples: Collection[str]) -> list[Observed]:
    """The last version of each one that is still there, oldest first. `samples` holds their uids."""
    family = {*samples, *(change.uid for change in made_by_components(history, since))}
    changes = objects.changes(history, since)
    # A Deployment's ReplicaSets are not recorded, so their pods are known by name.
    deployments = {_place(one) for one in changes if one.kind == "Deployment" and one.uid in family}
    size = 0
    while size < len(family):
        size = len(family)
        mounted = {claim for change in changes if change.uid in family for claim in _claims_of(change)}
        for change in changes:
            namespace, _ = _place(change)
            for owner in change.object["metadata"].get("ownerReferences") or []:
                is_a_deployments = (namespace, owner["name"].rpartition("-")[0]) in deployments
                if owner["uid"] in family or (owner["kind"] == "ReplicaSet" and is_a_deployments):
                    family.add(change.uid)
            if change.kind == "PersistentVolumeClaim" and _place(change) in mounted:
                family.add(change.uid)
    return [change for change in objects.alive(history) if change.uid in family and change.uid not in samples]


def is_task(change: Observed) -> bool:
    """It is meant to end."""
    restart_policy = change.object["spec"].get("restartPolicy") if change.kind == "Pod" else None
    return change.kind == "Job" or restart_policy in ("Never", "OnFailure")


def is_kept_by_kubernetes(change: Observed) -> bool:
    """A claim that a StatefulSet made outlives it, unless that says otherwise."""
    is_owned = bool(change.object["metadata"].get("ownerReferences"))
    is_claim = change.kind == "PersistentVolumeClaim"
    return is_claim and not is_owned and bool(objects.control_plane_writes(change.object))


def changes_to(
    history: History, since: float, watched: Collection[Observed], ignored: Collection[str]
) -> Iterator[tuple[Observed, objects.Path]]:
    """Each field of those objects that has changed since then. The path of a deletion is ()."""
    uids = {change.uid for change in watched}
    for change, changed in objects.changed_fields(history, ignored):
        if change.time >= since and change.uid in uids:
            for path in changed:
                yield change, () if path == ("metadata", "deletionTimestamp") else path


def _place(change: Observed) -> tuple[str, str]:
    return change.object["metadata"].get("namespace", ""), change.name


def _claims_of(change: Observed) -> Iterator[tuple[str, str]]:
    for volume in change.object["spec"].get("volumes", []) if change.kind == "Pod" else []:
        if "persistentVolumeClaim" in volume:
            yield _place(change)[0], volume["persistentVolumeClaim"]["claimName"]
