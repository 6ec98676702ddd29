"""Recognises Kubernetes types by their shape, and common fields by their name."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import kubernetes.client
import yaml

from .changes import Json
from .validity import fits, pruned

WORD_START = re.compile(r"^|(?<![A-Z])(?=[A-Z])|(?=[A-Z][a-z])|(?<=[-_.])")
ALWAYS_GUESSED = ("boolean", "integer", "number")


@dataclass(frozen=True)
class Known:
    """An entry of known.yaml."""

    model: str = ""
    marks: Sequence[str] = ()
    named: str = ""
    walks: Sequence[str] = ()
    values: Sequence[Any] = ()
    derives: bool = False

    def foreign(self, keys: Collection[str]) -> list[str]:
        """The keys that the operator has added to the Kubernetes type."""
        own = getattr(kubernetes.client, self.model).attribute_map.values()
        return [key for key in keys if key not in own]

    def values_for(self, schema: Json) -> list[Any]:
        trimmed = [pruned(value, schema) for value in self.values]
        return [value for value in trimmed if value and fits(value, schema)]


@cache
def _entries() -> list[Known]:
    return [
        Known(**entry) for entry in yaml.safe_load(files(__package__).joinpath("known.yaml").read_bytes())
    ]


def recognised(name: str, schema: Json, keys: Collection[str]) -> Known | None:
    """`keys` are the fields of an object. A map and a scalar have none."""
    names = [name[start.start() :] for start in WORD_START.finditer(name)]
    names.append(f"format:{schema.get('format')}")
    for entry in _entries():
        if bool(entry.model) != bool(keys) or not any(re.match(entry.named, each, re.I) for each in names):
            continue
        if entry.model:
            is_marked = any(set(mark.split()) <= set(keys) for mark in entry.marks)
            if is_marked and len(entry.foreign(keys)) <= len(keys) / 5:
                return entry
        elif entry.values_for(schema) or (not entry.values and schema.get("type") not in ALWAYS_GUESSED):
            return entry
    return None
