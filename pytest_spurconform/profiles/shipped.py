"""The reference's mutants, as the harness knows them: by asking the reference, which it never imports."""

import functools
import json
import sys
from dataclasses import dataclass

from pytest_spurconform._base import processes

VARIABLE = "SPURCONFORM_MUTANT"


@dataclass(frozen=True)
class Mutant:
    name: str
    profile: str
    summary: str
    caught_by: dict[str, str]  # requirement id: a pattern that its failure must show


@functools.cache
def catalogue() -> dict[str, Mutant]:
    listed = json.loads(processes.run([sys.executable, "-m", "pytest_spurconform.reference", "mutants"]))
    return {entry["name"]: Mutant(**entry) for entry in listed}
