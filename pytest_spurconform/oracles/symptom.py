"""What an oracle finds."""

from dataclasses import dataclass
from typing import Literal, get_args

# The gravest first.
Kind = Literal[
    "panic",
    "exit",
    "step",
    "not leading",
    "overwritten",
    "touched",
    "fought",
    "remade",
    "missing",
    "extra",
    "field",
    "metadata",
    "restless",
    "piling",
    "forbidden",
    "alarm",
]
DIFFERENCES: tuple[Kind, ...] = ("remade", "missing", "extra", "field", "metadata")
"""From the baselines. The others can be told from one run."""
CAN_HEAL: tuple[Kind, ...] = ("step", "missing", "extra", "field", "metadata", "restless")
"""A build that shows one may only be slow."""
NEVER_RIGHT: tuple[Kind, ...] = ("panic", "exit", "not leading", "overwritten", "forbidden")
"""No correct build shows one, so one sighting is proof."""


@dataclass(frozen=True)
class Symptom:
    kind: Kind
    subject: str
    """What it is about, in words that are the same in every run that has this symptom."""
    text: str
    """A short clause, as for a title."""
    field: str = ""
    """Of a difference: `Kind` or `Kind.field`, as `ignoredFields` names it."""
    expected: str = ""
    found: str = ""

    @property
    def key(self) -> str:
        return f"{self.kind}: {self.subject}"


def gravest_first(symptoms: list[Symptom]) -> list[Symptom]:
    return sorted(symptoms, key=lambda symptom: get_args(Kind).index(symptom.kind))
