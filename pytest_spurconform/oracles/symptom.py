"""What an oracle finds."""

from dataclasses import dataclass
from typing import Literal, get_args

# The gravest first.
Kind = Literal[
    "step",
    "panic",
    "exit",
    "not leading",
    "overwritten",
    "remade",
    "missing",
    "extra",
    "field",
    "restless",
    "piling",
    "alarm",
]


@dataclass(frozen=True)
class Symptom:
    kind: Kind
    subject: str
    """What it is about, in words that are the same in every run that has this symptom."""
    text: str
    """A short clause, as for a title."""

    @property
    def key(self) -> str:
        return f"{self.kind}: {self.subject}"


def gravest_first(symptoms: list[Symptom]) -> list[Symptom]:
    return sorted(symptoms, key=lambda symptom: get_args(Kind).index(symptom.kind))
