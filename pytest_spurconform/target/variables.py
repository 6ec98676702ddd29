"""`${name}` in target files and manifests."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from pytest_spurconform._base.errors import unknown
from pytest_spurconform.target.document import Text

REFERENCE = re.compile(r"\$\{([\w.-]+)\}")
_REFERENCE_OR_LITERAL = re.compile(r"(?P<escape>\$)?\$\{(?P<name>[\w.-]+)\}")  # `$${name}` means `${name}`
# These get their values when a profile is deployed; `clientVersion`, for `implementation`, once it has run.
LATE = re.compile(r"namespace|listen|podIP|clusterBin|clusterVersion|clientVersion|route\.[\w-]+")


def map_text(value: Any, change: Callable[[Any], Any]) -> Any:
    """Changes every string of parsed YAML, so that a value can never add structure."""
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def fill(value: Any, values: Mapping[str, str]) -> Any:
    """Replaces the names in `values` and leaves others, which may be a vendor's shell script."""

    def replace(found: re.Match[str]) -> str:
        if found["name"] not in values:
            return found[0]
        return found[0][1:] if found["escape"] else values[found["name"]]

    return map_text(value, lambda text: _REFERENCE_OR_LITERAL.sub(replace, text))


def fill_checked(text: str, values: Mapping[str, str | None]) -> str:
    """Fills a value of a target file, where a name that is unknown or has no value is a mistake."""
    if not isinstance(text, Text):
        return text

    def replace(found: re.Match[str]) -> str:
        name = found["name"]
        if name not in values and LATE.fullmatch(name):
            return found[0]
        if found["escape"]:
            return found[0][1:]
        if name not in values:
            raise text.error(unknown("variable", name, values))
        value = values[name]
        if value is None:
            raise text.error(f"variable {name!r} has no value; pass --spur-var {name}=VALUE")
        return value

    return Text(_REFERENCE_OR_LITERAL.sub(replace, text), text.file, text.line)
