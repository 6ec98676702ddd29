"""Reads YAML that people wrote, keeping the file and line of every key and value."""

import codecs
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
        text.file, text.line = file, line
        return text

    def error(self, cause: object) -> HarnessError:
        return HarnessError(f"{self.file}:{self.line}: {cause}")


def read(file: Path) -> dict[str, Any]:
    text = _decode(file)
    try:
        roots = [root for root in yaml.compose_all(text, yaml.SafeLoader) if root.value != ""]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
        raise HarnessError(f"{file}:{line}: not valid YAML: {error.problem}.{hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise HarnessError(f"{file}:{line}: holds a control character; save it as UTF-8 text") from None
    except RecursionError:
        raise HarnessError(f"{file}:1: is nested too deeply to be a target file") from None
    if len(roots) != 1 or not isinstance(roots[0], yaml.MappingNode):
        line = roots[-1].start_mark.line + 1 if roots else 1
        raise HarnessError(
            f"{file}:{line}: must hold one YAML mapping, starting `apiVersion: spurconform/v1`"
        )
    return _Builder(file).mapping(roots[0], depth=0)


def _decode(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise HarnessError(f"{file}: cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise HarnessError(f"{file}: is over 1 MB, too large for a target file; check the path")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise HarnessError(f"{file}:{line}: is not UTF-8 or UTF-16; save it as UTF-8") from None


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
            key, value = self._text(key_node), self.value(value_node, depth)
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
