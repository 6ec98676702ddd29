"""Changes to an object: making them, finding them and making them smaller."""

import json
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice
from typing import Any

Json = dict[str, Any]
Path = tuple[str | int, ...]
MOST_PARTS = 8


@dataclass(frozen=True)
class Change:
    path: Path
    value: Any = None
    is_removal: bool = False

    def __hash__(self) -> int:
        return hash(self.path)  # the value may be a list or an object


def dotted(path: Path) -> str:
    """Such as `spec.ports[0].name`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def field_name(path: Path) -> str:
    """Such as `spec.ports.name`: all items of a list have the same fields."""
    return ".".join(step for step in path if isinstance(step, str))


def value_at(obj: Any, path: Path) -> Any:
    """None if it is absent."""
    for step in path:
        if not _holds(obj, step):
            return None
        obj = obj[step]
    return obj


def _holds(obj: Any, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(obj, list) and step < len(obj)
    return isinstance(obj, dict) and step in obj


def applied(obj: Json, changes: Iterable[Change]) -> Json:
    """A copy with the changes made. Absent parents are added."""
    result = deepcopy(obj)
    for change in changes:
        if not change.is_removal:
            result = _with(result, change.path, deepcopy(change.value))
            continue
        parent = value_at(result, change.path[:-1])
        if _holds(parent, change.path[-1]):
            del parent[change.path[-1]]
    return result


def _with(obj: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    step = path[0]
    inner = _with(value_at(obj, (step,)), path[1:], value)
    if isinstance(step, int):
        items = obj if isinstance(obj, list) else []
        return [*items[:step], inner, *items[step + 1 :]]
    return (obj if isinstance(obj, dict) else {}) | {step: inner}


def changes_between(a: Any, b: Any, path: Path = ()) -> list[Change]:
    """What turns `a` into `b`. An added object is one change, and so is a list whose length changes."""
    if isinstance(a, dict) and isinstance(b, dict):
        changes = [Change((*path, key), is_removal=True) for key in a if key not in b]
        for key, value in b.items():
            changes += (
                changes_between(a[key], value, (*path, key)) if key in a else [Change((*path, key), value)]
            )
        return changes
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        return [change for i in range(len(a)) for change in changes_between(a[i], b[i], (*path, i))]
    return [] if as_text(a) == as_text(b) else [Change(path, b)]


def as_text(value: Any) -> str:
    """For comparing, since to Python `0 == False`."""
    return json.dumps(value, sort_keys=True, default=str)


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each scalar, empty list and empty object, with its path."""
    if not value or not isinstance(value, dict | list):
        yield path, value
        return
    for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(inner, (*path, step))


def halves(changes: Sequence[Change]) -> list[tuple[Change, ...]]:
    """The smaller sets of changes to try side by side, smallest first. None are left when it is minimal."""
    if len(changes) != 1:
        return [tuple(subset) for subset in _subsets(changes)]
    values = islice(_smaller(changes[0].value), 2 * MOST_PARTS)
    return [
        (Change(changes[0].path, value),) for value in sorted(values, key=lambda each: len(as_text(each)))
    ]


def _subsets(items: Sequence[Any]) -> list[list[Any]]:
    """Each part alone, then all but each part."""
    count = min(len(items), MOST_PARTS)
    cuts = [(len(items) * i // count, len(items) * (i + 1) // count) for i in range(count)]
    alone = [list(items[start:end]) for start, end in cuts]
    others = [[*items[:start], *items[end:]] for start, end in cuts]
    return alone + others if count > 2 else others


def _smaller(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from map(dict, _subsets(list(value.items())))
        for key, inner in value.items():
            yield from (value | {key: less} for less in _smaller(inner))
    elif isinstance(value, list):
        yield from _subsets(value)
        for i, inner in enumerate(value):
            yield from (_with(value, (i,), less) for less in _smaller(inner))
