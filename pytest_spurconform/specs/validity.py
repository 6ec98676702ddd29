"""Whether a value fits a schema. This only saves requests: the API server's dry run has the last word."""

from functools import cache
from math import inf
from typing import Annotated, Any

from pydantic import StringConstraints, TypeAdapter, ValidationError

from .changes import Json

OPEN = "x-kubernetes-preserve-unknown-fields"
TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}


def schema_of(key: str, parent: Json) -> Json | None:
    """None if the parent has no room for the key."""
    schema = parent.get("properties", {}).get(key, parent.get("additionalProperties"))
    if isinstance(schema, dict):
        return schema
    return {OPEN: True} if schema or parent.get(OPEN) else None


def fits(value: Any, schema: Json | None) -> bool:
    if schema is None or value not in schema.get("enum", [value]) or not _has_type(value, schema):
        return False
    if isinstance(value, dict):
        absent = [key for key in schema.get("required", []) if key not in value]
        return (
            _has_size(value, schema, "Properties")
            and all("default" in (schema_of(key, schema) or {}) for key in absent)
            and all(fits(inner, schema_of(key, schema)) for key, inner in value.items())
        )
    if isinstance(value, list):
        items = schema.get("items", {OPEN: True})
        return _has_size(value, schema, "Items") and all(fits(item, items) for item in value)
    if isinstance(value, str):
        is_unparsable = not value and "format" in schema
        return not is_unparsable and _has_size(value, schema, "Length") and _matches(value, schema)
    return _is_in_bounds(value, schema)


def _has_type(value: Any, schema: Json) -> bool:
    actual = TYPES.get(type(value))
    if schema.get("x-kubernetes-int-or-string"):
        return actual in ("integer", "string")
    wanted = schema.get("type", actual)
    return actual is not None and (actual == wanted or (actual, wanted) == ("integer", "number"))


def _has_size(value: Any, schema: Json, unit: str) -> bool:
    return bool(schema.get(f"min{unit}", 0) <= len(value) <= schema.get(f"max{unit}", inf))


def _is_in_bounds(number: float, schema: Json) -> bool:
    if any(
        schema.get(f"exclusive{end.title()}") and number == schema.get(end) for end in ("minimum", "maximum")
    ):
        return False
    is_multiple = not schema.get("multipleOf") or number % schema["multipleOf"] == 0
    return bool(is_multiple and schema.get("minimum", -inf) <= number <= schema.get("maximum", inf))


def _matches(text: str, schema: Json) -> bool:
    try:
        _matcher(schema.get("pattern")).validate_python(text)
    except ValidationError:
        return False
    return True


@cache
def _matcher(pattern: str | None) -> TypeAdapter[str]:
    """Pydantic's patterns are much like Go's, and unlike Python's they match in linear time."""
    try:
        return TypeAdapter(Annotated[str, StringConstraints(pattern=pattern)])
    except Exception:  # a pattern that only Go reads; pydantic does not export the error's class
        return TypeAdapter(str)


def pruned(value: Any, schema: Json) -> Any:
    """Without the keys that the schema has no room for."""
    if not isinstance(value, dict):
        return value
    inner = {key: schema_of(key, schema) for key in value}
    return {key: pruned(value[key], each) for key, each in inner.items() if each is not None}
