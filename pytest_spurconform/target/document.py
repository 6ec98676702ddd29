"""Reads YAML that people wrote, keeping the file and line of every key and value."""

from pathlib import Path
from typing import Any, Self

import yaml

from pytest_spurconform._base.errors import HarnessError

MAX_BYTES = 1_000_000
MAX_VALUES = 20_000
MAX_DEPTH = 30
_MERGE = "tag:yaml.org,2002:merge"


class Text(str):
    """A scalar as it was typed, so that `1.30` is not 1.3 and `no` is not False."""

    file: Path
    line: int

    def __new__(cls, value: str, file: Path, line: int) -> Self:
        text = super().__new__(cls, value)
        text.file = file
        text.line = line
        return text

    def error(self, cause: object) -> HarnessError:
        return HarnessError(f"{self.file}:{self.line}: {cause}")


def read(file: Path) -> dict[str, Any]:
    data = _bytes_of(file)
    try:
        roots = [root for root in yaml.compose_all(data, yaml.SafeLoader) if root.value != ""]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
        raise HarnessError(f"{file}:{line}: not valid YAML: {error.problem}.{hint}") from error
    except yaml.reader.ReaderError as error:
        raise _unreadable(file, data, error) from error
    except RecursionError as error:
        raise HarnessError(f"{file}:1: is nested too deeply; check the path") from error
    if len(roots) != 1 or not isinstance(roots[0], yaml.MappingNode):
        line = roots[-1].start_mark.line + 1 if roots else 1
        raise HarnessError(
            f"{file}:{line}: must hold one YAML mapping, starting `apiVersion: spurconform/v1`"
        )
    return _Builder(file).mapping(roots[0], depth=0)


def _bytes_of(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise HarnessError(f"cannot read {file}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise HarnessError(f"{file}: is over 1 MB, too large for a target or a plan; check the path")
    return data


def _unreadable(file: Path, data: bytes, error: yaml.reader.ReaderError) -> HarnessError:
    if error.encoding == "unicode":  # its position then counts characters, and not bytes
        offset = data.find(chr(error.character).encode())
        cause = "holds a control character; save it as UTF-8 text"
    else:
        offset = error.position
        cause = "is not UTF-8 or UTF-16; save it as UTF-8"
    line = data.count(b"\n", 0, offset) + 1
    return HarnessError(f"{file}:{line}: {cause}")


class _Builder:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._values = 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            raise self._text(node).error("aliases or nesting expand too far; write the values out")
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        return None if node.tag.endswith(":null") else self._text(node)

    def mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = self._text(key_node)
            value = self.value(value_node, depth)
            if key_node.tag == _MERGE:
                for merged in value if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise key.error("`<<` takes a mapping or a list of mappings")
                    inherited = merged | inherited
            elif key in own:
                raise key.error(f"key {key!r} is repeated; keep one")
            else:
                own[key] = value
        return inherited | own

    def _text(self, node: yaml.Node) -> Text:
        return Text(node.value if isinstance(node.value, str) else "", self._file, node.start_mark.line + 1)
