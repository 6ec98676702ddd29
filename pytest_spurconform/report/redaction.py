"""Keeps tokens, keys and Secret data out of text. Everything that a run shows or writes passes through here."""

import base64
import json
import re
from typing import Any
from urllib.parse import quote

from pytest_spurconform.report.text import printable

HIDDEN = "[redacted]"
_SHORTEST = 4  # hiding every "1" or "yes" would wreck the evidence, and show what the value was
_SHORTEST_INSIDE_A_WORD = 8
_SHORTEST_LINE = 16
_NAME = (
    r"(?:token|passw(?:or)?d|passphrase|secret|credentials?|(?:api|access|private|secret|signing)[-_]?key"
    r"|(?:key|certificate|authority)[-_]?data)"
)
_SECRET_NAME = re.compile(rf"(?i){_NAME}|(?:^|[-_.])(?:key|pass|pwd|auth)$|(?-i:[a-z]Key$)")
_SECRET_FIELD = re.compile(rf"(?i){_NAME}$")
# Each pattern's group is what stays; the rest of its match is hidden.
_ASSIGNMENT = re.compile(
    rf"""(?i)({_NAME}\\?["']?[ \t]*(?:=|:(?!:))[ \t]*+(?:Some\()?+\\?["']?)(?!\[redacted])"""
    r"""(?:(?<=")[^"\n]*[^"\n\\]|(?<=')[^'\n]+|[^\s"'\\,;&{\[][^\s"',;&]*)"""
)
_SHAPES = (
    re.compile(r"()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]+-----|\Z)"),
    re.compile(r"()LS0tLS1CRUdJTi[\w+/=]+"),  # PEM in base64, as kubeconfigs and Secrets hold it
    re.compile(r"()(?<![\w-])eyJ[\w-]{6,}\.[\w-]+\.[\w-]*"),  # a JWT
    re.compile(r"()\b(?:gh[pousr]_|github_pat_)\w{20,}"),
    re.compile(r"(?i)(\bbearer[ \t]+)(?!token\b)[\w.~+/=-]{6,}"),
    re.compile(r"(?i)(authorization\W{1,6}(?:basic|token)[ \t]+)[\w.~+/=-]+"),
    re.compile(r"(?i)(--[\w-]{0,40}(?:token|password|secret|api-key)[ \t]+)[^\s-]\S*"),
    re.compile(r"(://[^\s/:@]*:)[^\s/@]+(?=@)"),  # a password in a URL
    _ASSIGNMENT,
)


def is_secret_name(name: str) -> bool:
    """Whether a variable of that name is likely to hold a secret."""
    return bool(_SECRET_NAME.search(name))


class Redactor:
    """Hides what looks like a secret, and the values that it has been taught."""

    def __init__(self) -> None:
        self._values: frozenset[str] = frozenset()  # replaced whole, as another thread may be reading it

    def learn(self, value: str | bytes) -> None:
        """Also hides the value as programs tend to print it: quoted, encoded, or a line or field at a time."""
        raw = value if isinstance(value, bytes) else value.encode(errors="replace")
        if len(raw.strip()) < _SHORTEST:
            return
        forms = {base64.b64encode(raw).decode(), raw.hex()}
        if "\ufffd" not in (text := printable(raw.decode(errors="replace").replace("\r\n", "\n")).strip()):
            forms |= {text, json.dumps(text)[1:-1], repr(text)[1:-1], quote(text, safe="")}
            forms |= {line.strip() for line in text.splitlines() if len(line.strip()) >= _SHORTEST_LINE}
            forms |= {found[0].removeprefix(found[1]) for found in _ASSIGNMENT.finditer(text)}
        self._values |= {form for form in forms if len(form) >= _SHORTEST}

    def learn_secret(self, secret: dict[str, Any]) -> None:
        for encoded in (secret.get("data") or {}).values():
            self.learn(base64.b64decode(encoded or ""))

    def text(self, text: str) -> str:
        text = printable(text.replace("\r\n", "\n"))  # first, as colour codes can split a name from its value
        for value in sorted((value for value in self._values if value in text), key=len, reverse=True):
            if len(value) >= _SHORTEST_INSIDE_A_WORD:
                text = text.replace(value, HIDDEN)
            else:
                text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", HIDDEN, text)
        for shape in _SHAPES:
            text = shape.sub(rf"\1{HIDDEN}", text)
        return text

    def data(self, data: Any) -> Any:
        """A copy of JSON data, such as a Kubernetes object, that is safe to show."""
        if isinstance(data, list):
            return [self.data(item) for item in data]
        if not isinstance(data, dict):
            return self.text(data) if isinstance(data, str) else data
        shown = {
            key: HIDDEN
            if value and isinstance(value, str) and _SECRET_FIELD.search(key)
            else self.data(value)
            for key, value in data.items()
        }
        if "value" in data and is_secret_name(str(data.get("name"))):  # an entry of a container's `env`
            shown["value"] = HIDDEN
        if data.get("kind") == "Secret":
            # An annotation may repeat the data, as `kubectl apply` does.
            for holder, key in (
                (shown, "data"),
                (shown, "stringData"),
                (shown.get("metadata"), "annotations"),
            ):
                if isinstance(holder, dict) and isinstance(holder.get(key), dict):
                    holder[key] = dict.fromkeys(holder[key], HIDDEN)
        return shown
