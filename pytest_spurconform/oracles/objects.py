"""An object as the values that say what state it is in, without those that say how it got there."""

import fnmatch
import functools
import json
import math
import re
import weakref
from collections.abc import Collection, Iterator
from typing import Any

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Json, Observed

Path = tuple[str, ...]
Fields = dict[Path, list[str]]  # the items of a list of plain values share a path

_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[+-]\d\d:?\d\d)?")
_NAME_OR_NUMBER = re.compile(r"-[a-z0-9]{5,}\b|\b[0-9a-f-]{8,}\b")
# Annotations in which Kubernetes or a client library keeps notes, or a copy of the object.
_BOOKKEEPING = re.compile(
    r"(deployment|pv|volume|volume\.beta|batch|endpoints|node\.alpha|control-plane\.alpha)\.kubernetes\.io/.*"
    r"|kubernetes\.io/description|deprecated\.daemonset\..*|.*/last-(applied|handled)(-configuration)?"
)
# What the API server says of a caller, which webhooks copy into objects. Each new pod has its own.
_CALLER = "authentication.kubernetes.io/"
_CONTROL_PLANE = ("kube-controller-manager", "kube-scheduler", "kube-apiserver", "kubelet")
_GOOD_WHEN_TRUE = re.compile(
    r"(?!.*(Not|Un[a-z]|Fail|Error)).*(Ready|Available|Healthy|Synced|Success|Succeeded|Reconciled|Recovered)"
)
_TOKEN_VOLUME = "kube-api-access-"  # Kubernetes adds it to each pod, under a random name
_ALLOCATED = ("nodePort", "healthCheckNodePort")  # the API server's pick, unless a spec names one
_ORDERED_LISTS = ("args", "command", "initContainers")
_changes: weakref.WeakKeyDictionary[Observed, Fields] = weakref.WeakKeyDictionary()


def fields_of(obj: Json) -> Fields:
    metadata = obj["metadata"]
    annotations = metadata.get("annotations") or {}
    state = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}
    state["metadata"] = {
        "namespace": metadata.get("namespace"),
        "labels": metadata.get("labels"),
        "annotations": {key: value for key, value in annotations.items() if not _BOOKKEEPING.fullmatch(key)},
        "finalizers": metadata.get("finalizers"),
        "ownerReferences": [owner["uid"] for owner in metadata.get("ownerReferences") or []],
        "deletionTimestamp": metadata.get("deletionTimestamp"),
    }
    if (obj["apiVersion"], obj["kind"]) == ("v1", "Pod"):
        state["status"] = {"phase": obj.get("status", {}).get("phase")}  # the rest is how it got there
        spec = obj.get("spec", {})
        state["spec"] = spec | {"nodeName": spec.get("nodeName") and "a Node"}  # the scheduler's choice
    fields: Fields = {}
    for path, value in _leaves((), state, obj):
        fields.setdefault(path, []).append(value)
    return {path: sorted(values) for path, values in fields.items()}


def _leaves(path: Path, value: Any, obj: Json) -> Iterator[tuple[Path, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key != "resourceVersion" and not key.startswith(_CALLER):
                yield from _leaves((*path, key), item, obj)
    elif isinstance(value, list):
        yield from _items(path, value, obj)
    elif value and path[-1] == "observedGeneration":
        yield path, "current" if value == obj["metadata"].get("generation") else "behind"
    elif value and obj["kind"] == "Service" and path[-1] in _ALLOCATED:
        yield path, "a port"
    # In a status, a count of zero is written or left out as it happens. In a spec, it overrides a default.
    elif value or (value not in (None, "") and path[0] != "status"):
        yield path, _TIME.sub("a time", str(value))


def _items(path: Path, items: list[Any], obj: Json) -> Iterator[tuple[Path, str]]:
    """An item goes by its name, else by its place once sorted, so that only a meaningful order counts."""
    unnamed = []
    for item in items:
        if isinstance(item, dict) and str(item.get("name")).startswith(_TOKEN_VOLUME):
            continue
        if is_condition(item):
            yield (*path, f"[{item['type']}]"), item["status"]
        elif isinstance(item, dict) and not item.get("name") and len(items) > 1 and path[0] != "status":
            unnamed.append(item)
        else:
            name = item.get("name") if isinstance(item, dict) else None
            yield from _leaves((*path, f"[{name or ''}]"), item, obj)
    for place, item in enumerate(sorted(unnamed, key=_outline)):
        yield from _leaves((*path, f"[{place}]"), item, obj)
    if len(items) > 1 and path[0] == "spec" and (path[-1] in _ORDERED_LISTS or _routes_in_order(obj)):
        outlines = list(map(_outline, items))
        order = sorted(range(len(items)), key=outlines.__getitem__)
        yield (*path, "(order)"), " ".join(map(str, order))


def _outline(item: Any) -> str:
    """Without what differs from run to run."""
    named = item.get("name") if isinstance(item, dict) else None
    return str(named or _NAME_OR_NUMBER.sub("", json.dumps(item, sort_keys=True)))


def _routes_in_order(obj: Json) -> bool:
    return bool(re.search(r"Ingress$|Route$|VirtualService$", obj["kind"]))


def is_condition(value: Any) -> bool:
    return isinstance(value, dict) and "type" in value and value.get("status") in ("True", "False", "Unknown")


def is_good_when_true(condition_type: str) -> bool:
    return bool(_GOOD_WHEN_TRUE.fullmatch(condition_type))


def dotted(path: Path) -> str:
    return ".".join(path).replace(".[]", "").replace(".[", "[")


def is_ignored(kind: str, path: Path, ignored: Collection[str]) -> bool:
    """`ignored` holds `Kind` or `Kind.field`, which covers all below it. `*` stands for any text."""
    if not ignored:
        return False
    pattern = _any_of(tuple(ignored))
    return any(pattern.match(dotted((kind, *path[:length]))) for length in range(len(path) + 1))


@functools.lru_cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(fnmatch.translate(pattern.replace("[", "[[]")) for pattern in patterns))


def changes(history: History, since: float | None = None, until: float = math.inf) -> list[Observed]:
    """Of every object that is a part of the state."""
    return [change for change in history.of(Observed, since) if is_state(change) and change.time <= until]


def is_state(change: Observed) -> bool:
    """Events and Helm's releases are records, and a Job speaks for its pods."""
    owners = change.object["metadata"].get("ownerReferences") or []
    is_of_a_job = change.kind == "Pod" and any(owner["kind"] == "Job" for owner in owners)
    return not (change.kind == "Event" or is_of_a_job or is_helm_release(change))


def is_helm_release(change: Observed) -> bool:
    return change.kind == "Secret" and change.object.get("type") == "helm.sh/release.v1"


def changed_fields(history: History, ignored: Collection[str]) -> Iterator[tuple[Observed, Fields]]:
    """Each change of state, with the new values. An object that comes or goes changes the path ()."""
    last: dict[str, Observed] = {}
    for change in changes(history):
        changed = changed_by(change, last.get(change.uid), ignored)
        last[change.uid] = change
        if changed:
            yield change, changed


def changed_by(change: Observed, before: Observed | None, ignored: Collection[str]) -> Fields:
    if change not in _changes:
        _changes[change] = _between(before, change)
    changed = _changes[change]
    return {path: value for path, value in changed.items() if not is_ignored(change.kind, path, ignored)}


def _between(before: Observed | None, after: Observed) -> Fields:
    if before is None or after.type == "DELETED":
        return {(): [after.type]}
    old = fields_in(before)
    new = fields_in(after)
    return {path: new.get(path, []) for path in old | new if old.get(path) != new.get(path)}


@functools.lru_cache(maxsize=1024)  # each version is compared with the last, the next and the baselines
def fields_in(change: Observed) -> Fields:
    return fields_of(change.object)


def last_versions(history: History, until: float = math.inf) -> list[Observed]:
    """One for each object, deleted or not, in the order in which they were made."""
    last = {change.uid: change for change in changes(history, until=until)}
    return list(last.values())


def alive(history: History, until: float = math.inf) -> list[Observed]:
    """The last version of each object that has not been deleted."""
    return [change for change in last_versions(history, until) if change.type != "DELETED"]


def control_plane_writes(obj: Json) -> list[Json]:
    """The entries of managedFields that Kubernetes' own programs have, outside the status."""
    entries = obj["metadata"].get("managedFields") or []
    return [one for one in entries if one.get("manager") in _CONTROL_PLANE and not one.get("subresource")]
