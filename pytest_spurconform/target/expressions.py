"""JSONPath, as `kubectl wait --for=jsonpath=` takes it."""

import re
from typing import Any


def split(expression: str) -> tuple[str, str]:
    """`{.status.phase}=Running` gives its path and its value, which may be empty."""
    found = re.fullmatch(r"'?\{(.+)}'?(?:=(.*))?|([^{=]+)(?:=(.*))?", expression)
    if not found:
        raise ValueError(f"{expression!r} is no path with a value")
    return found[1] or found[3], found[2] or found[4] or ""


def values_at(path: str, obj: Any) -> list[Any]:
    import jsonpath  # few targets need it

    # kubectl puts a backslash before a dot in a key, and allows any key after a dot.
    quoted = re.sub(r"\[[^]]*]|\.((?:\\\.|[^.[])+)", _quoted, path if path.startswith(".") else f".{path}")
    try:
        return jsonpath.findall(f"${quoted}", obj)
    except jsonpath.JSONPathError as error:
        raise ValueError(f"{path!r} is no JSONPath: {error.message}") from error


def _quoted(found: re.Match[str]) -> str:
    key = found[1] and found[1].replace("\\.", ".")
    return f"[{key!r}]" if key else found[0]
