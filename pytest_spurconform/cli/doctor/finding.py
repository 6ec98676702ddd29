"""One line of what the doctor says."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    status: Literal["ok", "note", "PROBLEM"]
    subject: str
    text: object
