"""YAML as `kubectl` reads it. PyYAML's own types differ: to it `22:22` is a number, and `=` an error."""

import base64
import contextlib
import copy
import json
import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from pytest_spurconform._base.errors import HarnessError

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_DEPTH = 150
_MAX_ALIASED_BYTES = 10_000_000
_BYTES_A_VALUE = 50  # besides its text
_TAG = "tag:yaml.org,2002:"
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
}
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[1-9][0-9]{0,19}|0)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_INTEGER_RANGE = range(-(2**63), 2**64)


def load_all(text: str | bytes, source: object) -> list[Any]:
    # kubectl too tries JSON first, whose escapes differ.
    with contextlib.suppress(ValueError, RecursionError):
        return [json.loads(text)]
    try:
        return list(_Reader(yaml.parse(text, _PARSER), source).documents())
    except (yaml.YAMLError, ValueError) as error:
        raise HarnessError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from error


def _unquoted(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _OCTAL.fullmatch(digits) or _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if _OCTAL.fullmatch(digits) else 0)
        if whole in _INTEGER_RANGE:
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        number = float(digits)
        is_whole = number.is_integer() and int(number) in _INTEGER_RANGE
        return int(number) if is_whole else number  # as Go writes it in JSON, so `replicas: 1.0` is valid
    return text


def _scalar(event: yaml.ScalarEvent) -> Any:
    if event.tag == f"{_TAG}binary":
        return base64.b64decode(event.value).decode(errors="replace")
    is_typed = event.tag in (f"{_TAG}int", f"{_TAG}float", f"{_TAG}bool", f"{_TAG}null")
    is_plain = event.tag is None and not event.style
    return _unquoted(event.value) if is_typed or is_plain else event.value


class _Reader:
    """Builds values from the parser's events, so that it can stop before an alias or a nesting costs anything."""

    def __init__(self, events: Iterator[yaml.Event], source: object) -> None:
        self._events = events
        self._source = source
        self._anchors: dict[str | None, tuple[Any, int]] = {}  # each one's value and bytes
        self._bytes = 0
        self._aliased_bytes = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                yield self._value(event, depth=0)

    def _value(self, event: yaml.NodeEvent, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise self._error(event, f"is nested over {_MAX_DEPTH} deep; check the path")
        if isinstance(event, yaml.AliasEvent):
            return self._aliased(event)
        before = self._bytes
        self._bytes += _BYTES_A_VALUE
        if isinstance(event, yaml.ScalarEvent):
            self._bytes += len(event.value)
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._bytes - before)
        return value

    def _children(self) -> Iterator[yaml.NodeEvent]:
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                return
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        """Of a repeated key the last counts, whether it is written out or merged in."""
        mapping: dict[str, Any] = {}
        children = self._children()
        for event in children:
            key = self._value(event, depth)
            value = self._value(next(children), depth)
            if isinstance(key, dict | list):
                raise self._error(
                    event, "has a key that is not text; is it a template that was not rendered?"
                )
            if key == "<<" and not getattr(event, "style", None):
                for merged in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise self._error(event, "has a `<<` that takes no mapping; give it one")
                    mapping |= merged
            else:
                mapping[key if isinstance(key, str) else json.dumps(key)] = value
        return mapping

    def _aliased(self, event: yaml.AliasEvent) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(
                event, f"uses *{event.anchor} before that anchor is complete; write the value out"
            )
        value, size = self._anchors[event.anchor]
        self._bytes += size
        self._aliased_bytes += size
        if self._aliased_bytes > _MAX_ALIASED_BYTES:
            raise self._error(event, "has aliases that expand too far; write the values out")
        return copy.deepcopy(value)

    def _error(self, event: yaml.Event, cause: str) -> HarnessError:
        line = event.start_mark.line + 1 if event.start_mark else 1
        return HarnessError(f"{self._source} (line {line}) {cause}")
