"""Keeps tokens, keys and Secret data out of text. Everything that a run shows or writes passes through here."""

import base64
import contextlib
import json
import re
import threading
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from pytest_spurconform.report import secret_parts, secret_shapes
from pytest_spurconform.report.secret_shapes import HIDDEN, is_secret_name
from pytest_spurconform.report.text import printable

__all__ = ["HIDDEN", "Redactor", "is_secret_name"]

_SHORTEST = 4  # hiding every "1" or "yes" would wreck the evidence, and show what the value was
_SHORTEST_INSIDE_A_WORD = 8
_SHORTEST_LINE = 16
_DEEPEST = 4  # files within files
_NAMES_A_PLACE = re.compile(r"(?i)(?:name|namespace|file|path|dir|ttl)$")  # as TOKEN_FILE does


class Redactor:
    """Hides what looks like a secret, and the values that it has been taught."""

    def __init__(self) -> None:
        self._learned: set[bytes] = set()
        self._forms: set[str] = set()
        self._public_names: set[str] = set()
        self._pieces = secret_parts.Pieces()
        self._lock = threading.RLock()

    def learn(self, value: str | bytes) -> None:
        """Also hides the value as programs tend to print it: quoted, encoded, shortened or a field at a time."""
        with self._lock:
            self._learn(value, _DEEPEST)

    def learn_variable(self, name: str, value: str) -> None:
        if is_secret_name(name) and not _NAMES_A_PLACE.search(name) and not secret_parts.is_switch(value):
            self.learn(value)

    def keep_readable(self, names: Iterable[str]) -> None:
        """Names that every client of the cluster can list. A Secret's `type: rabbitmq` must not garble them."""
        with self._lock:
            self._public_names.update(names)

    def learn_secret(self, secret: dict[str, Any]) -> None:
        for key, encoded in (secret.get("data") or {}).items():
            with contextlib.suppress(ValueError, TypeError):  # in a manifest that the API server will refuse
                self._learn_entry(str(key), base64.b64decode(encoded or ""))
        for key, value in (secret.get("stringData") or {}).items():
            self._learn_entry(str(key), str(value).encode(errors="replace"))

    def learn_objects(self, objects: Iterable[dict[str, Any]]) -> None:
        for obj in objects:
            if obj.get("kind") == "Secret":
                self.learn_secret(obj)
            elif obj.get("kind") != "CustomResourceDefinition":  # large, and with no values
                self.learn_env(obj)

    def learn_env(self, data: Any) -> None:
        """From the `env` of every container in a Kubernetes object, or in a list of them."""
        if isinstance(data, dict):
            if isinstance(data.get("name"), str) and isinstance(data.get("value"), str):
                self.learn_variable(data["name"], data["value"])
            data = list(data.values())
        for item in data if isinstance(data, list) else ():
            self.learn_env(item)

    def text(self, text: str) -> str:
        text = printable(text.replace("\r\n", "\n"))  # first, as colour codes can split a name from its value
        with self._lock:
            present = [form for form in self._forms if form in text]
        for form in sorted(present, key=len, reverse=True):
            if len(form) >= _SHORTEST_INSIDE_A_WORD:
                text = text.replace(form, HIDDEN)
            else:
                text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(form)}(?![A-Za-z0-9])", HIDDEN, text)
        # Shapes go before pieces: a key that has lost its first line would no longer be known.
        return self._pieces.hide(secret_shapes.hide(text))

    def data(self, data: Any) -> Any:
        """A copy of JSON data, such as a Kubernetes object, that is safe to show."""
        if isinstance(data, list):
            return [self.data(item) for item in data]
        if not isinstance(data, dict):
            return self.text(data) if isinstance(data, str) else data
        shown = {}
        for key, value in data.items():
            is_secret = value and isinstance(value, str) and secret_shapes.SECRET_FIELD.search(key)
            shown[key] = HIDDEN if is_secret else self.data(value)
        if "value" in data and is_secret_name(str(data.get("name"))):  # an entry of a container's `env`
            shown["value"] = HIDDEN
        if data.get("kind") == "Secret":
            _hide_values(shown, "data")
            _hide_values(shown, "stringData")
            _hide_values(shown.get("metadata"), "annotations")  # `kubectl apply` repeats the data there
        return shown

    def _learn_entry(self, key: str, value: bytes) -> None:
        with self._lock:
            if is_secret_name(key) or not any(value in name.encode() for name in self._public_names):
                self.learn(value)

    def _learn(self, value: str | bytes, depth: int) -> None:
        raw = value if isinstance(value, bytes) else value.encode(errors="replace")
        if len(raw.strip()) < _SHORTEST or raw in self._learned:
            return
        self._learned.add(raw)
        self._add(raw.hex(), with_runs=False)  # its digits would match harmless numbers
        self._add(base64.b64encode(raw).decode(), with_runs=True)
        text = printable(raw.decode(errors="replace").replace("\r\n", "\n")).strip()
        if "\ufffd" in text:
            self._add(repr(raw)[2:-1], with_runs=True)
            return
        inner = set(secret_parts.inner_values(text)) if depth else set()
        for part in inner:
            self._learn(part, depth - 1)
        # A file's keys and punctuation are no secret, so only its values are hidden piece by piece.
        is_file = bool(inner) and (text.startswith(("{", "[")) or "\n" in text)
        self._add(quote(text, safe=""), with_runs=False)
        for form in {text, json.dumps(text)[1:-1], repr(text)[1:-1], repr(text.encode())[2:-1]}:
            self._add(form, with_runs=not is_file)
        if raw != raw.strip():  # as a file's last newline is, in a shortened repr
            self._pieces.learn_ends(repr(raw)[2:-1])
        for line in text.splitlines():
            if len(line.strip()) >= _SHORTEST_LINE and not line.startswith("-----"):  # PEM's frame
                self._add(line.strip(), with_runs=not is_file)

    def _add(self, form: str, *, with_runs: bool) -> None:
        if len(form) >= _SHORTEST:
            self._forms.add(form)
            self._pieces.learn_ends(form)
            if with_runs:
                self._pieces.learn_runs(form)


def _hide_values(holder: object, key: str) -> None:
    if isinstance(holder, dict) and isinstance(holder.get(key), dict):
        holder[key] = dict.fromkeys(holder[key], HIDDEN)
