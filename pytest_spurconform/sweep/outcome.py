"""How one attempt of a sweep ended."""

from typing import Literal

from pydantic import Field

from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.report.model import Evidence, Model


class Outcome(Model):
    verdict: Literal["passed", "suspect", "not fired", "no verdict"] = "passed"
    proof: str = ""
    expected: str = ""
    observed: str = ""  # or why there is no verdict
    symptoms: list[Symptom] = Field(default_factory=list)
    late_seconds: float = 0
    """How long it took to put right what it had first come to rest with."""
    pace: list[float] = Field(default_factory=list)
    """For each step, how long after the one before it the scenario could go on."""
    is_spoiled: bool = False
    """The machine stalled or the record has a hole, so this run says nothing about the plan."""
    warnings: list[str] = Field(default_factory=list)
    evidence: Evidence | None = None

    @property
    def keys(self) -> set[str]:
        return {symptom.key for symptom in self.symptoms}

    def __str__(self) -> str:
        return f"expected: {self.expected}; observed: {self.observed}" if self.expected else self.observed
