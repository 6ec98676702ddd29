"""Finds the files that a target names."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_spurconform.target import variables
from pytest_spurconform.target.document import Text

_PATH_LISTS = ("manifests", "crds", "chartValues", "samples", "edits", "examples", "files")
_COMMANDS = ("command", "crdCommand")


def matches(folder: Path, pattern: str) -> list[Path]:
    path = (folder / Path(pattern).expanduser()).resolve()
    if path.exists():
        return [path]
    return sorted(Path(path.anchor).glob(str(path.relative_to(path.anchor)))) if "*" in pattern else []


class PathResolver:
    """A relative path starts at the file that holds it, or at the working folder if it is a --spur-var."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def resolve_profile(self, profile: dict[str, Any]) -> None:
        self._resolve_one(profile, "protocol")
        self._resolve_one(profile, "upgradesFrom")
        self._resolve_lists(profile)
        for component in profile["components"].values():
            self._resolve_one(component, "chart")
            self._resolve_lists(component)
            for key in component.keys() & _COMMANDS:
                if component[key]:
                    program, *arguments = component[key]
                    component[key] = [self._program(program), *map(self._argument, arguments)]

    def _resolve_lists(self, holder: dict[str, Any]) -> None:
        for key in holder.keys() & _PATH_LISTS:
            holder[key] = [path for text in holder[key] for path in self._existing(text)]

    def _resolve_one(self, holder: dict[str, Any], key: str) -> None:
        if holder.get(key):
            holder[key] = next(iter(self._existing(holder[key])), None)

    def _home(self, text: Text) -> Path:
        leading = variables.REFERENCE.match(text)
        source = self._values.get(leading[1]) if leading else None
        return (source if isinstance(source, Text) else text).file.parent

    def _existing(self, text: Text) -> list[Path]:
        path = variables.fill_checked(text, self._values)
        found = matches(self._home(text), path) if path else []
        if path and not found:
            raise text.error(f"{self._home(text) / path} does not exist")
        return found

    def _program(self, text: Text) -> str:
        value = variables.fill_checked(text, self._values)
        is_path = os.sep in value and not value.startswith("${")
        return str(self._home(text) / Path(value).expanduser()) if is_path else str(value)

    def _argument(self, text: Text) -> str:
        # Components run in a folder of their own, so a script beside the target needs its full path.
        value = variables.fill_checked(text, self._values)
        is_file = os.path.isfile(self._home(text) / value)  # noqa: PTH113
        return str(self._home(text) / value) if is_file else str(value)
