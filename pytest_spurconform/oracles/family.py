"""A sample's children: what the components, or controllers that act on their objects, made for it."""

import fnmatch
import json
import math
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
    writes = [call for call in writes_in(history, since) if call.has_created]
    versions = {call.version_after for call in writes}
    places = {(call.resource, call.namespace, call.name) for call in writes}
    added = [
        change for change in history.of(Observed, since) if change.type == "ADDED" and change.kind != "Event"
    ]
    return [one for one in added if one.version in versions or (one.resource, *_place(one)) in places]


def children(
    history: History, since: float, samples: Collection[str], until: float = math.inf
) -> list[Observed]:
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
    return [
        change
        for change in objects.alive(history, until)
        if change.uid in family and change.uid not in samples
    ]


def is_task(change: Observed, long_lived: Collection[str] = ()) -> bool:
    """It is meant to end. `long_lived` holds patterns of the names of pods that are not."""
    if change.kind != "Pod":
        return change.kind == "Job"
    if any(fnmatch.fnmatchcase(change.name, pattern) for pattern in long_lived):
        return False
    spec = change.object["spec"]
    serves = any(
        key in one for one in spec["containers"] for key in ("ports", "readinessProbe", "livenessProbe")
    )
    return spec.get("restartPolicy") in ("Never", "OnFailure") and not serves


def is_record(change: Observed) -> bool:
    return is_record_kind(change.kind) or objects.is_helm_release(change)


def is_record_kind(kind: str) -> bool:
    """Its objects tell of something that was done once."""
    return kind.endswith(("Revision", "Request", "Order", "Challenge", "Job")) and kind != "CronJob"


def left_behind(
    history: History, since: float, samples: Collection[str], retains: Collection[str]
) -> list[Observed]:
    retained = {kind.casefold() for kind in retains}
    left = children(history, since, samples)
    kept = {
        child.uid for child in [*filter(_is_kept_by_kubernetes, left), *named_data(history, left, samples)]
    }
    return [child for child in left if child.uid not in kept and child.kind.casefold() not in retained]


def named_data(history: History, left: list[Observed], samples: Collection[str]) -> list[Observed]:
    """The Secrets and claims that a sample's spec names. The user asked for those, and others may go on using them."""
    specs = json.dumps(
        [one.object.get("spec") for one in objects.last_versions(history) if one.uid in samples]
    )
    data = [one for one in left if one.kind in ("Secret", "PersistentVolumeClaim")]
    return [
        one
        for one in data
        if json.dumps(one.name) in specs and not one.object["metadata"].get("ownerReferences")
    ]


def mounted_claims(history: History) -> set[str]:
    """Their uids. Kubernetes holds such a claim until its pod has gone."""
    alive = objects.alive(history)
    mounted = {claim for change in alive for claim in _claims_of(change)}
    return {one.uid for one in alive if one.kind == "PersistentVolumeClaim" and _place(one) in mounted}


def _is_kept_by_kubernetes(change: Observed) -> bool:
    """A claim that a StatefulSet made outlives it, unless that says otherwise."""
    is_owned = bool(change.object["metadata"].get("ownerReferences"))
    is_claim = change.kind == "PersistentVolumeClaim"
    return is_claim and not is_owned and bool(objects.control_plane_writes(change.object))


def _place(change: Observed) -> tuple[str, str]:
    return change.object["metadata"].get("namespace", ""), change.name


def _claims_of(change: Observed) -> Iterator[tuple[str, str]]:
    for volume in change.object["spec"].get("volumes", []) if change.kind == "Pod" else []:
        if "persistentVolumeClaim" in volume:
            yield _place(change)[0], volume["persistentVolumeClaim"]["claimName"]
