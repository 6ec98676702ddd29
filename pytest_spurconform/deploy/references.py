"""The other objects that a custom resource names, told by the names of its fields."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from pytest_spurconform.kube.client import Json

CORE_PLURALS = {"Secret": "secrets", "ConfigMap": "configmaps", "ServiceAccount": "serviceaccounts"}
_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?")
_READ = re.compile(
    r"\.(secret|configMap)(Key)?Ref\.name$|\.volumes\.|(password|credentials)Secret(Key)?Ref", re.IGNORECASE
)
_SUFFIX = re.compile(r"(key)?(ref|reference|selector)?(name)?s?$")


class Reference(NamedTuple):
    kind: str
    name: str
    field: str

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def is_surely_read(self) -> bool:
        """A bare `secretName` is as often where the operator is to write."""
        return self.kind not in CORE_PLURALS or bool(_READ.search(self.field))


def named_by(obj: Json, own_kinds: Collection[str]) -> list[Reference]:
    others = [kind for kind in own_kinds if kind != obj["kind"]]
    found = {one.title: one for one in _walk(obj.get("spec"), ("spec",), others)}
    found.pop("ServiceAccount/default", None)
    return list(found.values())


def _walk(value: Any, path: tuple[str, ...], own_kinds: list[str]) -> Iterator[Reference]:
    if "pullsecret" in path[-1].lower().replace("_", ""):  # a pod starts without it
        return
    if isinstance(value, list):
        for item in value:
            yield from _walk(item, path, own_kinds)
    elif isinstance(value, dict) and not value.get("optional"):
        for key, item in value.items():
            if not isinstance(item, str):
                yield from _walk(item, (*path, key), own_kinds)
            elif _NAME.fullmatch(item) and (kind := _kind_named((*path, key), value, own_kinds)):
                yield Reference(kind, item, ".".join((*path, key)))


def _kind_named(path: tuple[str, ...], holder: Json, own_kinds: list[str]) -> str | None:
    *_, parent, key = (part.lower().replace("_", "") for part in path)
    if key == "name" and "kind" in holder:
        return str(holder["kind"]) if holder["kind"] in [*CORE_PLURALS, *own_kinds] else None
    if key == "key" or key.endswith("key"):
        return None
    field = parent if key == "name" or parent == "secrets" else key
    stem = _SUFFIX.sub("", field, count=1)
    for kind in CORE_PLURALS:
        if stem.endswith(kind.lower()):
            return kind
    # Own kinds are everyday words, so only a field that plainly points somewhere counts.
    is_pointer = field.endswith(("ref", "reference")) or (
        len(path) <= 3 and holder.keys() <= {"name", "namespace"}
    )
    matching = [kind for kind in own_kinds if stem and kind.lower().endswith(stem)]
    return min(matching, key=len) if matching and is_pointer else None
