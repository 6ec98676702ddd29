"""What to try with one field, and how likely each is to find a bug."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .candidate import METADATA, Purpose
from .changes import Change, Json, applied, changes_between, leaves, value_at
from .validity import fits
from .values import Values, switches
from .walk import Field

ABSENT: Any = object()
EMPTY = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
COSTS_NOTHING = re.compile(r"(?i)(port|percent|percentage|seconds|weight|priority)$")


@dataclass
class Proposal:
    rank: float  # 0 is the likeliest
    purpose: Purpose
    field: Field
    a: Json
    b: Json
    is_given: bool = False


def proposals(field: Field, sample: Json, values: Values) -> Iterator[Proposal]:
    around = surroundings(field, sample, values)
    current = value_at(around, field.path)
    # Each costs as much, but a field counts for less deep in a Kubernetes type, or in a block that the sample lacks.
    is_inner = bool(field.parent and field.parent.embedded)
    is_remote = value_at(sample, field.path[:-1]) is None

    def having(value: Any) -> Json:
        return applied(
            around, [Change(field.path, is_removal=True) if value is ABSENT else Change(field.path, value)]
        )

    for rank, value in _sparse(field, current, values):
        if value is ABSENT or fits(value, field.schema):
            yield Proposal(rank + is_inner + is_remote / 2, "sparse", field, sample, having(value))
    start = plain_start(sample, around)
    for rank, before, after in _edits(field, current, values):
        a = start if before is current else having(before)
        yield Proposal(rank + is_inner / 2 + (start is not sample) / 2, "edit", field, a, having(after))
    if _can_go(field, sample):
        yield Proposal(1 + is_inner / 2, "edit", field, start, having(ABSENT))


def _can_go(field: Field, sample: Json) -> bool:
    """Whether the sample is likely to work without it. Kubernetes needs more than its schemas say."""
    if field.is_required or len(field.path) == 1 or not value_at(sample, field.path):
        return False
    if field.parent and field.parent.embedded:
        return bool(field.known and field.known.model and not field.known.walks)
    return len(value_at(sample, field.path[:-1])) > 1


def surroundings(field: Field, sample: Json, values: Values) -> Json:
    """The sample with each block that holds the field present, and switched on."""
    obj = sample
    for block in field.ancestors():
        changes = [
            Change((*block.path, name), True) for name in switches(block) if (*block.path, name) != field.path
        ]
        if value_at(obj, block.path) is None:
            changes.insert(0, Change(block.path, values.working(block)))
        if changes:
            obj = applied(obj, changes)
    return obj


def plain_start(sample: Json, around: Json) -> Json:
    """The sample itself, if only empty objects were added to it."""
    added = [leaf for change in changes_between(sample, around) for leaf in leaves(change.value)]
    return sample if all(value == {} and 0 not in path for path, value in added) else around


def _sparse(field: Field, current: Any, values: Values) -> Iterator[tuple[float, Any]]:
    is_block = field.type in ("object", "array")
    if current is not None and not field.is_required:
        yield (0 if is_block else 0.5), ABSENT
    if field.type == "object" and (field.children or (field.known and field.known.model)):
        least = values.least(field)
        yield 0, least
        for child in field.children.values():
            if child.type == "boolean":
                is_switch = child.name in switches(field)
                yield (0 if is_switch else 2), least | {child.name: True}
                yield (1 if is_switch else 3), least | {child.name: False}
    # To most operators an empty value is the same as an absent one, unless it displaces a default.
    is_set = current is not None or "default" in field.schema
    yield (0 if is_block else 1) if is_set else 2.5, EMPTY.get(field.type, 0)
    if field.type == "array":
        for item in field.children.values():
            yield 1, [values.least(item) if item.type == "object" else EMPTY.get(item.type)]
    elif not is_block:
        if current is None and not values.others(field, None):
            yield 1, values.least(field)
        yield 2, field.schema.get("minimum", -1)
        if COSTS_NOTHING.search(field.name):  # the most of anything else may fill the cluster
            yield 2, field.schema.get("maximum")


def _edits(field: Field, current: Any, values: Values) -> Iterator[tuple[float, Any, Any]]:
    """Each with its rank, and the field's value before and after."""
    others = values.others(field, current)
    is_own_block = field.type == "object" and bool(field.children) and not field.known
    if METADATA.search(field.name) and field.type == "object" and len(others) > 1:
        yield 0, others[0], others[1]  # one key gives way to another
        others = others[:1]
        first = 2.0
    else:
        first = 1.0 if is_own_block else 0.0  # the fields of a block have edits of their own
    step = 1 if "enum" in field.schema else 3
    for place, value in enumerate(others):
        yield first + place * step, current, value
    if current is None and len(others) > 1 and not is_own_block and field.type != "boolean":
        yield 1.5, others[0], others[1]
