"""Keeps tokens, keys and Secret data out of text. Everything that a run shows or writes passes through here."""

import base64
import contextlib
import functools
import hmac
import json
import re
import secrets
import string
import threading
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from pytest_spurconform.report import secret_parts, secret_shapes
from pytest_spurconform.report.secret_shapes import is_secret_name
from pytest_spurconform.report.text import printable

M = TypeVar("M", bound=BaseModel)
MARKER = re.compile(r"\[redacted(?:-[0-9a-f]{8})?]")
# A Secret that holds the word `operator` or `failed` must not rename anything.
_IDENTIFIERS = {
    *("id", "name", "profile", "level", "link", "lane", "kind", "api_version", "origin", "digest"),
    *("outcome", "verdict", "blocked_by", "unclaimed_feature", "features", "fingerprint"),
    *("date", "suite_version", "cluster"),
}
_REMEMBERED = 1 << 16
_SHORTEST = 4  # hiding every "1" or "yes" would wreck the evidence, and show what the value was
_SHORTEST_INSIDE_A_WORD = 8
_SHORTEST_LINE = 16
_DEEPEST = 4  # files within files
_NAMES_A_PLACE = re.compile(r"(?i)(?:name|namespace|file|path|dir|ttl)$")  # as TOKEN_FILE does


class Redactor:
    """Hides what looks like a secret, and the values that it has been taught.

    Under one key, equal values get equal markers. The key is never written, so a marker allows no guessing.
    """

    def __init__(self, key: str | None = None) -> None:
        self.key = key or secrets.token_hex()
        self._redacted = functools.lru_cache(_REMEMBERED)(self._redact)
        self._learn_field = functools.lru_cache(_REMEMBERED)(self._read_field)
        self._learned: set[tuple[bytes, bool]] = set()
        self._forms: dict[str, bool] = {}  # whether each is surely a secret
        self._public_names: set[str] = set()
        self._is_public = functools.lru_cache(_REMEMBERED)(self._is_in_a_name)
        self._pieces = secret_parts.Pieces()
        self._lock = threading.RLock()

    def learn(self, value: str | bytes) -> None:
        """Also hides the value as programs tend to print it: quoted, encoded, shortened or a field at a time."""
        with self._lock:
            self._learn(value, _DEEPEST, is_sure=True)

    def learn_variable(self, name: str, value: str) -> None:
        if is_secret_name(name) and not _NAMES_A_PLACE.search(name) and not secret_parts.is_switch(value):
            self.learn(value)

    def keep_readable(self, names: Iterable[str]) -> None:
        """Names that every client of the cluster can list. A Secret's `host: db` must not garble them, or a saved plan."""
        with self._lock:
            if new := set(names) - self._public_names:
                self._public_names |= new
                self._redacted.cache_clear()
                self._is_public.cache_clear()

    def learn_secret(self, secret: dict[str, Any]) -> None:
        for key, encoded in (secret.get("data") or {}).items():
            with contextlib.suppress(ValueError, TypeError):  # in a manifest that the API server will refuse
                self._learn_entry(str(key), base64.b64decode(encoded or ""))
        for key, value in (secret.get("stringData") or {}).items():
            self._learn_entry(str(key), str(value).encode(errors="replace"))

    def learn_objects(self, objects: Iterable[dict[str, Any]]) -> None:
        for obj in objects:
            metadata = obj.get("metadata") or {}
            self.keep_readable(map(str, [obj.get("kind"), metadata.get("name"), metadata.get("namespace")]))
            if obj.get("kind") == "Secret":
                self.learn_secret(obj)
            elif obj.get("kind") != "CustomResourceDefinition":  # large, and with no values
                self.learn_fields({key: obj[key] for key in obj.keys() - {"metadata", "status"}})

    def learn_fields(self, data: Any, name: str = "") -> None:
        """From JSON data: values under a telling name, in an `env`, among arguments or inside a file's text."""
        if isinstance(data, str):
            self._learn_field(name, data)
        elif isinstance(data, dict):
            if isinstance(data.get("name"), str) and isinstance(data.get("value"), str):
                self.learn_variable(data["name"], data["value"])
            self.keep_readable(map(str, data))
            for key, value in data.items():
                self.learn_fields(value, str(key))
        elif isinstance(data, list):
            for before, item in zip(["", *data], data, strict=False):
                is_flag = isinstance(before, str) and before.startswith("-") and not str(item).startswith("-")
                self.learn_fields(item, before if is_flag else "")

    def text(self, text: str) -> str:
        with self._lock:
            return self._redacted(text)

    def steady_text(self, text: str) -> str:
        """With markers that are the same under every key."""
        return MARKER.sub("[redacted]", self.text(text))

    def data(self, data: Any) -> Any:
        """A copy of JSON data, such as a Kubernetes object, that is safe to show."""
        if isinstance(data, str):
            return self.text(data)
        if isinstance(data, list | tuple):
            return [self.data(item) for item in data]
        if not isinstance(data, dict):
            return self.model(data) if isinstance(data, BaseModel) else data
        shown = {}
        for key, value in data.items():
            is_secret = isinstance(value, str) and _is_secret_field(key)
            shown[key] = self._marker(value) if is_secret else self.data(value)
        if "value" in data and is_secret_name(str(data.get("name"))):  # an entry of a container's `env`
            shown["value"] = self._marker(data["value"])
        if data.get("kind") == "Secret":
            self._hide_values(data, shown, "data")
            self._hide_values(data, shown, "stringData")
            # `kubectl apply` repeats the data there.
            self._hide_values(data.get("metadata"), shown.get("metadata"), "annotations")
        return shown

    def model(self, model: M) -> M:
        """A copy in which every field is redacted, at any depth, unless it is an identifier."""
        fields: dict[str, Any] = {}
        for name, value in model:
            if isinstance(value, dict):  # such as logs by component, whose keys say nothing of their values
                fields[name] = {key: self.data(item) for key, item in value.items()}
            elif name not in _IDENTIFIERS:
                fields[name] = self.data(value)
        return model.model_copy(update=fields)

    def _marker(self, value: Any) -> Any:
        if not value or MARKER.fullmatch(str(value)):
            return value
        digest = hmac.digest(self.key.encode(), ascii(value).encode(), "sha256")
        return f"[redacted-{digest.hex()[:8]}]"

    def _hide_values(self, holder: Any, shown: Any, key: str) -> None:
        if isinstance(holder, dict) and isinstance(holder.get(key), dict):
            shown[key] = {name: self._marker(value) for name, value in holder[key].items()}

    def _redact(self, text: str) -> str:
        text = printable(text.replace("\r\n", "\n"))  # first, as colour codes can split a name from its value
        merged: list[list[int]] = []
        for start, end in sorted(self._spans_in(text)):
            if merged and start < merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], end)
            else:
                merged.append([start, end])
        shown = []
        position = 0
        for start, end in merged:
            shown += [text[position:start], self._marker(text[start:end])]
            position = end
        return "".join([*shown, text[position:]])

    def _spans_in(self, text: str) -> Iterator[tuple[int, int]]:
        yield from (found.span() for found in MARKER.finditer(text))  # so that none is garbled
        yield from ((found.end(1), found.end()) for found in secret_shapes.find(text))
        yield from (span for span in self._pieces.spans_in(text) if not self._is_public(text[slice(*span)]))
        for form in [form for form in self._forms if form in text]:
            if not self._forms[form] and self._is_public(form):
                continue
            pattern = re.escape(form)
            if len(form) < _SHORTEST_INSIDE_A_WORD:
                pattern = rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"
            yield from (found.span() for found in re.finditer(pattern, text))

    def _is_in_a_name(self, text: str) -> bool:
        word = text.strip(string.punctuation + " ")
        return any(word in name for name in self._public_names)

    def _read_field(self, name: str, text: str) -> None:
        named = [(found[1], found[0].removeprefix(found[1])) for found in secret_shapes.find(text)]
        for lead, value in [*named, (name, text)] if _is_secret_field(name) else named:
            is_harmless = secret_parts.is_switch(value) or secret_shapes.is_reference(lead, value)
            if not (is_harmless or MARKER.search(value)):
                self.learn(value)

    def _learn_entry(self, key: str, value: bytes) -> None:
        with self._lock:
            self._learn(value, _DEEPEST, is_sure=is_secret_name(key))

    def _learn(self, value: str | bytes, depth: int, *, is_sure: bool) -> None:
        raw = value if isinstance(value, bytes) else value.encode(errors="replace")
        if len(raw.strip()) < _SHORTEST or (raw, is_sure) in self._learned:
            return
        self._learned.add((raw, is_sure))
        add = functools.partial(self._add, is_sure=is_sure)
        self._redacted.cache_clear()
        add(raw.hex(), with_runs=False)  # its digits would match harmless numbers
        add(base64.b64encode(raw).decode(), with_runs=True)
        text = printable(raw.decode(errors="replace").replace("\r\n", "\n")).strip()
        if "\ufffd" in text:
            add(repr(raw)[2:-1], with_runs=True)
            return
        inner = set(secret_parts.inner_values(text)) if depth else set()
        for part, has_a_telling_name in inner:
            self._learn(part, depth - 1, is_sure=has_a_telling_name)
        # A file's keys and punctuation are no secret, so only its values are hidden piece by piece.
        is_file = bool(inner) and (text.startswith(("{", "[")) or "\n" in text)
        add(quote(text, safe=""), with_runs=False)
        for form in {text, json.dumps(text)[1:-1], repr(text)[1:-1], repr(text.encode())[2:-1]}:
            add(form, with_runs=not is_file)
        if raw != raw.strip():  # as a file's last newline is, in a shortened repr
            self._pieces.learn_ends(repr(raw)[2:-1])
        for line in text.splitlines():
            if len(line.strip()) >= _SHORTEST_LINE and not line.startswith("-----"):  # PEM's frame
                add(line.strip(), with_runs=not is_file)

    def _add(self, form: str, *, with_runs: bool, is_sure: bool) -> None:
        if len(form) >= _SHORTEST:
            self._forms[form] = is_sure or self._forms.get(form, False)
            self._pieces.learn_ends(form)
            if with_runs:
                self._pieces.learn_runs(form)


@functools.lru_cache(_REMEMBERED)
def _is_secret_field(name: object) -> bool:
    return bool(secret_shapes.SECRET_FIELD.search(str(name)))
