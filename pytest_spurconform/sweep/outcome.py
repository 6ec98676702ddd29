"""How one attempt of a sweep ended."""

from typing import Literal

from pytest_spurconform.report.model import Evidence, Model
from pytest_spurconform.sweep.model import digest
from pytest_spurconform.sweep.noise import masked


class Outcome(Model):
    verdict: Literal["passed", "suspect", "not fired", "no verdict"] = "passed"
    proof: str = ""
    expected: str = ""
    observed: str = ""  # or why there is no verdict
    evidence: Evidence | None = None

    @property
    def symptom(self) -> str:
        return digest(masked(self.expected), masked(self.observed.partition("\n")[0]))

    def __str__(self) -> str:
        return f"expected: {self.expected}; observed: {self.observed}" if self.expected else self.observed
