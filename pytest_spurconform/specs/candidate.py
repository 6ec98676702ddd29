"""One spec to try."""

import re
from dataclasses import dataclass
from typing import Literal

from .changes import Change, Json, field_name, leaves

Purpose = Literal["sparse", "edit"]
METADATA = re.compile(r"(?i)(?<!match)(?<!selector)(labels|annotations)$")


@dataclass(frozen=True)
class Candidate:
    """A is the sample with `base`, and B is A with `changes`. A sparse B is only created and deleted."""

    changes: tuple[Change, ...]
    purpose: Purpose
    base: tuple[Change, ...] = ()
    needs: tuple[Json, ...] = ()  # the examples' Secrets and ConfigMaps that it names
    about: str = ""  # the field, where the first change does not tell

    def __hash__(self) -> int:
        return hash((self.changes, self.purpose, self.base))

    @property
    def field(self) -> str:
        return self.about or field_name(self.changes[0].path)


def is_metadata(candidate: Candidate) -> bool:
    """Whether it changes nothing but maps of labels or annotations."""
    return all(
        any(METADATA.search(str(step)) for step in path[-2:]) and not isinstance(value, bool)
        for change in candidate.changes
        for path, value in leaves(change.value, change.path)
    )
