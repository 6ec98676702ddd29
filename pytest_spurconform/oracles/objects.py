"""An object as the values that say what state it is in, without those that say how it got there."""

import fnmatch
import functools
import re
from collections.abc import Collection, Iterator
from typing import Any

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Json, Observed

Path = tuple[str, ...]
Fields = dict[Path, list[str]]  # a list's items share a path, unless they have names

_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[+-]\d\d:?\d\d)?")
_BOOKKEEPING = re.compile(r"([^/]+\.)?kubernetes\.io/.*")  # annotations, such as a Deployment's revision
# What the API server says of a caller, which webhooks copy into objects. Each new pod has its own.
_CALLER = "authentication.kubernetes.io/"
_CONTROL_PLANE = ("kube-controller-manager", "kube-scheduler", "kube-apiserver", "kubelet")
_GOOD_WHEN_TRUE = re.compile(
    r"(?!.*(Not|Un[a-z]|Fail|Error)).*(Ready|Available|Healthy|Synced|Success|Succeeded|Reconciled|Recovered)"
)


def fields_of(obj: Json) -> Fields:
    metadata = obj["metadata"]
    annotations = metadata.get("annotations") or {}
    state = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}
    state["metadata"] = {
        "labels": metadata.get("labels"),
        "annotations": {key: value for key, value in annotations.items() if not _BOOKKEEPING.fullmatch(key)},
        "finalizers": metadata.get("finalizers"),
        "ownerReferences": [owner["uid"] for owner in metadata.get("ownerReferences") or []],
        "deletionTimestamp": metadata.get("deletionTimestamp"),
    }
    if (obj["apiVersion"], obj["kind"]) == ("v1", "Pod"):  # the rest of its status is how it got there
        state["status"] = {"phase": obj.get("status", {}).get("phase")}
    fields: Fields = {}
    for path, value in _leaves((), state, metadata.get("generation")):
        fields.setdefault(path, []).append(value)
    return {path: sorted(values) for path, values in fields.items()}


def _leaves(path: Path, value: Any, generation: int | None) -> Iterator[tuple[Path, str]]:
    """An empty value counts as unset, as it does for most of the API."""
    if is_condition(value) and path[-1:] == ("[]",):
        yield (*path[:-1], f"[{value['type']}]"), value["status"]
    elif isinstance(value, dict):
        for key, item in value.items():
            if key != "resourceVersion" and not key.startswith(_CALLER):
                yield from _leaves((*path, key), item, generation)
    elif isinstance(value, list):
        for item in value:
            name = item.get("name") if isinstance(item, dict) and not is_condition(item) else None
            yield from _leaves((*path, f"[{name or ''}]"), item, generation)
    elif value and path[-1] == "observedGeneration":
        yield path, "current" if value == generation else "behind"
    elif value:
        yield path, _TIME.sub("a time", str(value))


def is_condition(value: Any) -> bool:
    return isinstance(value, dict) and "type" in value and value.get("status") in ("True", "False", "Unknown")


def is_good_when_true(condition_type: str) -> bool:
    return bool(_GOOD_WHEN_TRUE.fullmatch(condition_type))


def dotted(path: Path) -> str:
    return ".".join(path).replace(".[]", "").replace(".[", "[")


def is_ignored(kind: str, path: Path, ignored: Collection[str]) -> bool:
    """`ignored` holds `Kind` or `Kind.field`, which covers all below it. `*` stands for any text."""
    names = [dotted((kind, *path[:length])) for length in range(len(path) + 1)]
    patterns = [pattern.replace("[", "[[]") for pattern in ignored]
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns for name in names)


def changes(history: History, since: float | None = None) -> list[Observed]:
    """Of every object but Events, which are no part of the state."""
    return [change for change in history.of(Observed, since) if change.kind != "Event"]


def changed_fields(history: History, ignored: Collection[str]) -> Iterator[tuple[Observed, Fields]]:
    """Each change of state, with the new values. An object that comes or goes changes the path ()."""
    last: dict[str, Observed] = {}
    for change in changes(history):
        changed = _between(last.get(change.uid), change)
        last[change.uid] = change
        kept = {path: value for path, value in changed.items() if not is_ignored(change.kind, path, ignored)}
        if kept:
            yield change, kept


@functools.lru_cache(maxsize=4096)  # waits ask again and again
def _between(before: Observed | None, after: Observed) -> Fields:
    if before is None or after.type == "DELETED":
        return {(): [after.type]}
    old = fields_of(before.object)
    new = fields_of(after.object)
    return {path: new.get(path, []) for path in old | new if old.get(path) != new.get(path)}


def last_versions(history: History) -> list[Observed]:
    """One for each object, deleted or not, in the order in which they were made."""
    last = {change.uid: change for change in changes(history)}
    return list(last.values())


def alive(history: History) -> list[Observed]:
    """The last version of each object that has not been deleted."""
    return [change for change in last_versions(history) if change.type != "DELETED"]


def control_plane_writes(obj: Json) -> list[Json]:
    """The entries of managedFields that Kubernetes' own programs have, outside the status."""
    entries = obj["metadata"].get("managedFields") or []
    return [one for one in entries if one.get("manager") in _CONTROL_PLANE and not one.get("subresource")]
