"""Reads identifiers out of messages, whose wording is the build's own."""

import re
from collections.abc import Iterable


def mentioned(identifiers: Iterable[str], text: str) -> list[str]:
    """Those that the text holds as whole words, in the text's order. `node-a` is not in `node-ab`."""
    found = ((re.search(rf"(?<![\w-]){re.escape(one)}(?![\w-])", text), one) for one in identifiers)
    return [one for _, one in sorted((match.start(), one) for match, one in found if match)]
