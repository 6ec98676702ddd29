"""Finds the parts of a secret: the values inside it, and the pieces that a shortened message shows."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator

import yaml

from pytest_spurconform.report import secret_shapes

_SHORTEST_END = 3  # of a piece that was cut off a secret's start or end
_SHORTEST_RUN = 8  # of a piece from anywhere
_SHORTEST_WORDY_RUN = 12  # "-operator" may well be in a password, and in every line of a log
_INDEXED = 4096  # characters at each end of a value
_LARGEST_DOCUMENT = 100_000

_WORDY = re.compile(r"[\W_]*[A-Z]?[a-z\W_]*")
_ORDINARY_VALUE = re.compile(r"[A-Za-z][a-z]{0,8}|localhost|\d{1,5}[a-z]{0,2}|v?\d+(?:\.\d+)+(?::\d+)?")
_PROPERTY = re.compile(r"(?m)^[ \t]*(?:export )?([\w.-]+)[ \t]*(?:=|: )[ \t]*([^\s=].*)")
_ELLIPSIS = re.compile(r"\.\.\.|…")
_DIFF_LINE = re.compile(r"(?m)^(?:E?[ \t]+)?[-+] (.+)$")


def inner_values(text: str) -> Iterator[tuple[str, bool]]:
    """What a JSON, YAML, properties or env file holds, less plain settings, and whether each has a telling name."""
    for name, value in _fields(text):
        is_secret = secret_shapes.is_secret_name(name) and not is_switch(value)
        if value != text and (is_secret or not _ORDINARY_VALUE.fullmatch(value)):
            yield value, is_secret
    for shape in (secret_shapes.ASSIGNMENT, secret_shapes.URL_PASSWORD):
        for found in shape.finditer(text):
            if not secret_shapes.is_prose(found):
                yield found[0].removeprefix(found[1]), True


def is_switch(value: str) -> bool:
    return value.lower() in ("true", "false", "null", "none", "enabled", "disabled")


def _fields(text: str) -> Iterator[tuple[str, str]]:
    if len(text) > _LARGEST_DOCUMENT:
        return
    for found in _PROPERTY.finditer(text):
        yield found[1], found[2].strip().strip("\"'")
    with contextlib.suppress(ValueError, RecursionError):  # YAML refuses JSON that is indented with tabs
        text = json.dumps(json.loads(text), ensure_ascii=False)
    name = ""
    # Tokens, so that aliases are not expanded, and what comes before a syntax error still counts.
    with contextlib.suppress(yaml.YAMLError, ValueError, RecursionError):
        for token_before, token in itertools.pairwise(yaml.scan(text, yaml.SafeLoader)):
            if isinstance(token, yaml.ScalarToken):
                if isinstance(token_before, yaml.KeyToken):
                    name = token.value
                elif not isinstance(token_before, yaml.StreamStartToken):
                    yield name, token.value


class Pieces:
    """Finds what is left of a secret once pytest has shortened it, or has shown it in a diff."""

    def __init__(self) -> None:
        self._starts: set[str] = set()
        self._ends: set[str] = set()
        self._runs: set[str] = set()

    def learn_ends(self, value: str) -> None:
        for length in range(_SHORTEST_END, _SHORTEST_WORDY_RUN + 1):
            self._starts.add(value[:length])
            self._ends.add(value[-length:])

    def learn_runs(self, value: str) -> None:
        value = re.sub(r"^[\w+:]+://[^/?]*", "", value)  # a URL's host is in many a harmless line
        for part in {value[:_INDEXED], value[-_INDEXED:]}:
            for start in range(len(part) - _SHORTEST_RUN + 1):
                run = part[start : start + _SHORTEST_RUN]
                if not _WORDY.fullmatch(run):
                    self._runs.add(run)
                elif start + _SHORTEST_WORDY_RUN <= len(part):
                    self._runs.add(part[start : start + _SHORTEST_WORDY_RUN])

    def spans_in(self, text: str) -> list[tuple[int, int]]:
        return [*self._runs_in(text), *self._cut_ends_in(text)] if self._starts else []

    def _runs_in(self, text: str) -> Iterator[tuple[int, int]]:
        for length in (_SHORTEST_RUN, _SHORTEST_WORDY_RUN):
            for start in range(len(text) - length + 1):
                if text[start : start + length] in self._runs:
                    yield start, start + length

    def _cut_ends_in(self, text: str) -> Iterator[tuple[int, int]]:
        for cut in _ELLIPSIS.finditer(text):
            for length in range(_SHORTEST_END, _SHORTEST_WORDY_RUN + 1):
                start = max(cut.start() - length, 0)
                if text[start : cut.start()] in self._starts and not text[start - 1 : start].isalnum():
                    yield start, cut.start()
                end = cut.end() + length
                if text[cut.end() : end] in self._ends and not text[end : end + 1].isalnum():
                    yield cut.end(), end
        for line in _DIFF_LINE.finditer(text):
            if line[1] in self._starts or line[1] in self._ends:
                yield line.span(1)
