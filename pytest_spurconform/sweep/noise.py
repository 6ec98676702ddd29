"""What differs from run to run without meaning anything."""

import re

_LETTERS = "bcdfghjklmnpqrstvwxz"
# As a Deployment names its pods, and as names.fresh does.
_FRESH = re.compile(rf"(?<=-)([{_LETTERS}2-9]{{6,10}}-[{_LETTERS}2-9]{{5}}|[{_LETTERS}]{{6}})\b")
_NUMBERED = re.compile(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\w*\d\w*")


def without_names(text: str) -> str:
    return _FRESH.sub("*", text)


def masked(text: str) -> str:
    """Without generated names, and without the words that hold a digit: ids, hashes, times, addresses."""
    return _NUMBERED.sub("#", without_names(text))
