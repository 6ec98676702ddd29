"""Compares two copies of a CRD's schema."""

from collections.abc import Iterator

from pytest_spurconform.kube.client import Json

_UNORDERED = ("enum", "required")
# The one description that tells users of the barrier. Others come from libraries, and change with them.
_DESCRIBED = ".spec.podNonInterruptLabels"


def differences(copy: Json, source: Json, path: str = "") -> Iterator[str]:
    """Where `copy` would accept, keep or default anything otherwise than `source`."""
    ours = _children(copy)
    theirs = _children(source)
    yield from (f"it lacks {path}{name}" for name in theirs if name not in ours)
    yield from (f"it adds {path}{name}" for name in ours if name not in theirs)
    rules = _rules(copy, path)
    wanted = _rules(source, path)
    for key in sorted(rules.keys() | wanted.keys()):
        if rules.get(key) != wanted.get(key):
            yield f"{path or 'the root'} has the {key} {rules.get(key)!r}, not {wanted.get(key)!r}"
    for name in theirs:
        if name in ours:
            yield from differences(ours[name], theirs[name], path + name)


def _children(schema: Json) -> dict[str, Json]:
    children = {f".{name}": field for name, field in schema.get("properties", {}).items()}
    for key, step in {"items": "[]", "additionalProperties": ".*"}.items():
        if isinstance(schema.get(key), dict):
            children[step] = schema[key]
    return children


def _rules(schema: Json, path: str) -> Json:
    rules = {}
    for key, value in schema.items():
        if key in ("properties", "items", "additionalProperties") and isinstance(value, dict):
            continue
        if key != "description":
            rules[key] = sorted(value, key=str) if key in _UNORDERED else value
        elif path == _DESCRIBED:
            rules[key] = " ".join(value.split())
    return rules
