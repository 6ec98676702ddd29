"""Plausible values for a field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from rstr.xeger import Xeger

from .changes import Json, as_text, field_name, leaves
from .validity import OPEN, fits
from .walk import Field

MADE_UP = "made-up"  # stands where no working value is known, so a spec that holds it is no fair edit
SWITCH = re.compile(r"enabled?|create")
REFERENCE = re.compile(r"(?i)((?<!pull)secrets?|configmaps?|(?-i:Refs?))(\.?name|\.secretname)?$")
MOST_VALUES = 8


class Values:
    def __init__(
        self, given: Mapping[str, Sequence[Any]], seed: int | None, storage_classes: Sequence[str]
    ) -> None:
        self.given = given
        self.seed = seed
        self.storage_classes = storage_classes
        self._least: dict[Field, Any] = {}

    def others(self, field: Field, current: Any) -> list[Any]:
        """Working values other than the current one, the best first."""
        if current is None:
            current = field.schema.get("default")
        found = {as_text(current): current}
        for value in self.given.get(field_name(field.path)) or self._ideas(field, current):
            if fits(value, field.schema) and value not in ("", [], {}):
                found.setdefault(as_text(value), value)
            if len(found) > MOST_VALUES:
                break
        return list(found.values())[1:]

    def least(self, field: Field) -> Any:
        """A value with nothing but what the schema requires."""
        if field not in self._least:
            self._least[field] = self._make_least(field)
        return self._least[field]

    def working(self, field: Field) -> Any:
        """The smallest value that is likely to work, to hold the fields below it."""
        if field.known and field.known.values_for(field.schema):
            return field.known.values_for(field.schema)[0]
        least = self.least(field)
        needs_values = switches(field) or any(value != {} for _, value in leaves(least))
        if REFERENCE.search(field.name) or (
            needs_values and not field.embedded and not _has_known_items(field)
        ):
            return next(iter(_examples(field)), least)
        return least

    def _make_least(self, field: Field) -> Any:
        if field.type == "object":
            required = [child for child in field.children.values() if child.is_required]
            return {child.name: self.least(child) for child in required}
        if field.type == "array":
            return [self.working(item) for item in field.children.values()]
        given = self.given.get(field_name(field.path), [])
        values = [*given, *field.seen, field.schema.get("default"), *self.others(field, None), MADE_UP]
        return next((value for value in values if fits(value, field.schema)), MADE_UP)

    def _ideas(self, field: Field, current: Any) -> Iterator[Any]:
        if field.type == "array":
            if not _has_known_items(field):
                yield from _examples(field)[:2]
            yield from self._longer(field, current if isinstance(current, list) else [])
        elif field.type == "object":
            yield from self._objects(field, current if isinstance(current, dict) else {})
        elif field.type == "boolean":
            yield from (True, False)
        elif "enum" in field.schema:
            yield from field.schema["enum"]
        elif field.name.lower().removesuffix("name").endswith("storageclass"):
            yield from self.storage_classes
        else:
            if not (field.known and field.known.values):  # an example's may ask for what the cluster lacks
                yield from _examples(field)[:2]
            if field.type or not field.schema.get(OPEN):
                yield from self._scalars(field, current)

    def _longer(self, field: Field, items: list[Any]) -> Iterator[list[Any]]:
        for item in field.children.values():
            if item.type != "object" or not item.children or item.known:
                new = self.others(item, None)
            else:
                new = [self._renamed(item, items[0]) if items else self.working(item)]
            names = [each["name"] for each in items if isinstance(each, dict) and "name" in each]
            for value in new:
                if value not in [*items, {}] and not (isinstance(value, dict) and value.get("name") in names):
                    yield [*items, value]

    def _renamed(self, item: Field, value: Json) -> Json:
        """A copy that can stand beside the value."""
        copy = dict(value)
        for child in item.children.values():
            if child.name in value and child.name.lower().endswith(("name", "port")):
                copy[child.name] = next(self._scalars(child, value[child.name]), MADE_UP)
        return copy

    def _objects(self, field: Field, current: Json) -> Iterator[Json]:
        known = field.known
        if known and known.values:
            if not (current and known.walks):
                yield from (current | value for value in known.values_for(field.schema))
            return
        if not current and field.children and not known:
            yield self.working(field) | dict.fromkeys(switches(field), True)
        yield from _examples(field)
        if not field.children and not known and "additionalProperties" in field.schema:
            entry = field.child("example")
            yield from (current | {"example": value} for value in (self.others(entry, None) if entry else []))

    def _scalars(self, field: Field, current: Any) -> Iterator[Any]:
        known = field.known
        start = next(iter(field.seen), None) if current is None else current
        if not known or known.derives:
            if current is None:
                yield start
            yield from _derived(start, is_image=field.name.lower().endswith("image"))
        if known:
            yield from known.values
            if not known.derives and (known.values or "pattern" not in field.schema):
                return
        random = _PlainRandom(f"{self.seed} {field.path}")
        if field.type in ("integer", "number"):
            low = field.schema.get("minimum", 0)
            if self.seed is not None:
                yield low + random.randint(1, 100)
            yield from (2, 3, 1, low + 1, low, field.schema.get("maximum"), field.schema.get("multipleOf"))
        elif not known:
            yield from (
                word.ljust(min(field.schema.get("minLength", 0), 4096), "x") for word in ("one", "two")
            )
        if "pattern" in field.schema and field.type == "string":
            with suppress(re.error, IndexError):  # only Go reads the pattern, or nothing printable matches it
                for _ in range(MOST_VALUES):
                    yield Xeger(random, star_plus_limit=4).xeger(field.schema["pattern"])


def switches(block: Field) -> list[str]:
    """The fields that turn the rest of a block on."""
    children = block.children.values()
    return [child.name for child in children if child.type == "boolean" and SWITCH.fullmatch(child.name)]


def _has_known_items(field: Field) -> bool:
    item = field.children.get(0)
    return bool(item and item.known and item.known.values)


def _examples(field: Field) -> list[Any]:
    valid = {
        as_text(value): value
        for value in field.seen
        if value not in ("", [], {}) and fits(value, field.schema)
    }
    return [valid[text] for text in sorted(valid, key=len)]


def _derived(value: Any, *, is_image: bool) -> Iterator[Any]:
    """One more: in a number, a quantity, a duration, a version or an image's tag. Other words get a suffix."""
    if isinstance(value, int | float):
        yield value + 1
        if value > 1:
            yield value - 1
    elif isinstance(value, str) and re.fullmatch(r"\S{1,253}", value):
        kept = ""
        if is_image:
            registry, slash, name = value.partition("@")[0].rpartition("/")
            name, _, value = name.partition(":")
            kept = f"{registry}{slash}{name}:"
        number = re.fullmatch(r"(.*?)(\d+)(\D*)", value)
        if number:
            yield f"{kept}{number[1]}{int(number[2]) + 1}{number[3]}"
        else:
            yield f"{kept}1.0" if is_image else f"{value}-b"


class _PlainRandom(Random):
    """Prefers letters and digits. It sorts them, as rstr offers some in an order that differs by process."""

    def choice(self, options: Any) -> Any:
        if all(isinstance(option, str) for option in options):
            plain = [option for option in options if option.isascii() and option.isalnum()]
            options = sorted(plain or options)
        return super().choice(options)
