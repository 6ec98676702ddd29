"""sandbox-runtimes.json, in which the node agent says what this worker can run."""

import json
import logging
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)
Json = dict[str, Any]


def fields_of(value: Any, what: str, *known: str) -> Json:
    """An unknown field is refused: it may change the meaning of the others."""
    if not isinstance(value, dict):
        raise ValueError(f"{what} is missing or not an object")
    unknown = sorted(value.keys() - known)
    if unknown:
        raise ValueError(f"{what} has the unknown field {unknown[0]!r}")
    return value


def _list_at(fields: Json, key: str) -> list[Any]:
    found = fields.get(key, [])
    if not isinstance(found, list):
        raise ValueError(f"{key} is not a list")
    return found


def _runtime(value: Any, what: str) -> Json:
    version = fields_of(value, what, "version").get("version")
    if not (isinstance(version, dict) and version and all(isinstance(one, str) for one in version.values())):
        raise ValueError(f"the version of {what} is empty or not a map of strings")
    return {"version": version}


def _entry(value: Any) -> Json:
    fields = fields_of(value, "a sandbox class", "sandboxClass", "defaultRuntime", "restorableRuntimes")
    return {
        "sandbox_class": fields.get("sandboxClass"),
        "default_runtime": _runtime(fields.get("defaultRuntime"), "defaultRuntime"),
        "restorable_runtimes": [
            _runtime(one, "a restorable runtime") for one in _list_at(fields, "restorableRuntimes")
        ],
    }


def parse(content: bytes, sandbox_class: str) -> Json:
    """The file's entry for that class, as it is reported. A ValueError says what is wrong."""
    if not content.strip():
        raise ValueError("it is empty")
    try:
        document = json.loads(content)
    except ValueError as error:
        raise ValueError(f"it is not valid JSON, and may be half written ({error})") from error
    entries = [_entry(one) for one in _list_at(fields_of(document, "it", "sandboxClasses"), "sandboxClasses")]
    for entry in entries:
        if entry["sandbox_class"] == sandbox_class:
            return entry
    listed = [entry["sandbox_class"] for entry in entries]
    raise ValueError(f"it lists the classes {listed}, and this worker's is {sandbox_class!r}")


class RuntimesFile:
    def __init__(self, path: Path, sandbox_class: str) -> None:
        self._path = path
        self._sandbox_class = sandbox_class
        self._problem = ""

    def read(self) -> Json | None:
        """None while the file is of no use. Each new problem is logged once."""
        try:
            entry = parse(self.content(self._path), self._sandbox_class)
        except (OSError, ValueError) as error:
            problem = "it does not exist" if isinstance(error, FileNotFoundError) else str(error)
            if problem != self._problem:
                self.complain(problem)
            self._problem = problem
            return None
        self._problem = ""
        return entry

    def content(self, own: Path) -> bytes:
        """On a hostPath, the files of the Node's other workers lie nearby, and outlive them."""
        return own.read_bytes()

    def complain(self, problem: str) -> None:
        log.warning("cannot use %s: %s; waiting for the node agent to write it", self._path, problem)
