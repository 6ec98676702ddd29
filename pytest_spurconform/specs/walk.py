"""The fields of a schema, as a tree of bounded size."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from .candidate import METADATA
from .changes import Json, Path, field_name
from .known import Known, recognised
from .validity import OPEN, TYPES, schema_of

MOST_FIELDS = 2000
MOST_DEPTH = 14
NOT_SPEC = ("apiVersion", "kind", "metadata", "status")


@dataclass(eq=False)
class Field:
    """A field, or the first item of a list."""

    path: Path
    schema: Json
    seen: list[Any]  # its values in the sample and the examples
    parent: "Field | None" = None
    known: Known | None = None
    embedded: str = ""  # the outermost Kubernetes type that it is, or is part of
    routes: Sequence[str] | None = None  # the paths below it that are tried; None for all
    is_tried: bool = True
    children: dict[str | int, "Field"] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return next((step for step in reversed(self.path) if isinstance(step, str)), "")

    @property
    def counted_as(self) -> str:
        return self.embedded or field_name(self.path)

    @property
    def type(self) -> str:
        return str(self.schema.get("type", ""))

    @property
    def is_required(self) -> bool:
        return self.parent is not None and self.path[-1] in self.parent.schema.get("required", [])

    def ancestors(self) -> list["Field"]:
        """From the top down, without the object itself."""
        return [*self.parent.ancestors(), self.parent] if self.parent and self.parent.path else []

    def keys(self) -> list[str]:
        """Where the schema leaves them open, the keys that were seen. A map of scalars has none."""
        keys = list(islice(self.schema.get("properties", {}), MOST_FIELDS))
        seen = [key for value in self.seen if isinstance(value, dict) for key in value]
        entry = self.schema.get("additionalProperties")
        if isinstance(entry, dict) and entry.get("type") in ("object", "array"):
            return seen[:1] or ["extra"]
        if self.schema.get(OPEN) and not METADATA.search(self.name):
            keys += seen
        return list(dict.fromkeys(keys))

    def child(self, step: str | int) -> "Field | None":
        if isinstance(step, int):
            schema = self.schema.get("items", {OPEN: True})
            seen = [item for value in self.seen if isinstance(value, list) for item in value]
        else:
            schema = schema_of(step, self.schema)
            seen = [value.get(step) for value in self.seen if isinstance(value, dict)]
        if schema is None:
            return None
        seen = [value for value in seen if value is not None]
        if schema.get(OPEN) and "type" not in schema and seen:
            schema = schema | {"type": TYPES[type(seen[0])]}
        return Field((*self.path, step), schema, seen, self, embedded=self.embedded)


def tree(schema: Json, objects: Sequence[Json]) -> Field:
    return Field((), schema, list(objects))


def walk(root: Field) -> list[Field]:
    """The fields worth trying, the shallowest first. It also links them to their children."""
    found: list[Field] = []
    waiting = deque([root])
    while waiting:
        parent = waiting.popleft()
        if len(parent.path) < MOST_DEPTH:
            for child in islice(_children(parent), MOST_FIELDS - len(found)):
                parent.children[child.path[-1]] = child
                found.append(child)
                waiting.append(child)
    return [each for each in found if each.is_tried and isinstance(each.path[-1], str)]


def _children(parent: Field) -> Iterator[Field]:
    """Those on a route are tried. Other required ones are only there to be filled in."""
    if parent.type == "array":
        item = parent.child(0)
        assert item
        item.is_tried = parent.is_tried
        _recognise(item)
        yield item
        return
    keys = parent.keys()
    routes = parent.routes
    added = parent.known.foreign(keys) if parent.known and parent.known.model else []
    if routes is not None:
        on_route = [route.partition(".")[0] for route in routes]
        keys = [*on_route, *added, *parent.schema.get("required", [])]
    for key in dict.fromkeys(keys):
        child = parent.child(key)
        if child is None or (not parent.path and key in NOT_SPEC):
            continue
        child.is_tried = routes is None or key in routes or key in added
        if routes is not None and not child.is_tried:
            child.routes = [route.partition(".")[2] for route in routes if route.startswith(f"{key}.")]
        if parent.path and not child.routes:
            _recognise(child)
        yield child


def _recognise(each: Field) -> None:
    if each.type != "array":
        each.known = recognised(each.name, each.schema, each.keys())
    if each.known and each.known.model:
        each.embedded = each.counted_as
        each.routes = each.known.walks
    if not each.is_tried:
        each.routes = ()


def fields(schema: Json, sample: Json, examples: Sequence[Json] = ()) -> list[str]:
    """What coverage is counted against: the operator's own fields, and each Kubernetes type as one."""
    return list(dict.fromkeys(each.counted_as for each in walk(tree(schema, alike(sample, examples)))))


def alike(sample: Json, examples: Sequence[Json]) -> list[Json]:
    """The sample, and the examples that have its schema."""
    same = [
        each for each in examples if all(each.get(key) == sample.get(key) for key in ("apiVersion", "kind"))
    ]
    return [sample, *same]
