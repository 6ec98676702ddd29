"""What differs from run to run without meaning anything."""

import re

_FRESH = re.compile(r"(?<=-)[bcdfghjklmnpqrstvwxz]{6}\b")  # as names.fresh makes them
_NUMBERED = re.compile(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\w*\d\w*")


def without_names(text: str) -> str:
    return _FRESH.sub("*", text)


def masked(text: str) -> str:
    """Without generated names, and without the words that hold a digit: ids, hashes, times, addresses."""
    return _NUMBERED.sub("#", without_names(text))
