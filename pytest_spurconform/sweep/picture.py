"""What a run with no fault showed. Disturbed runs are held against it."""

from collections.abc import Collection, Sequence

from pydantic import Field

from pytest_spurconform.oracles import end_state, lifetimes
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.report.model import Model


class Picture(Model):
    end: end_state.State = Field(default_factory=dict)
    lives: lifetimes.Lifetimes = Field(default_factory=dict)
    symptoms: list[Symptom] = Field(default_factory=list)
    """Those that it had anyway."""
    restless: list[str] = Field(default_factory=list)
    """The kinds and fields that never stopped changing."""
    longest_silence: float = 0
    """Between two things that happened."""
    tail_seconds: float = 0
    """From the scenario's last step to the last thing that happened."""

    @property
    def bugs(self) -> list[Symptom]:
        """An alarm is none: a scenario may well provoke one."""
        return [symptom for symptom in self.symptoms if symptom.kind != "alarm"]

    def departures_from(self, others: Sequence["Picture"], ignored: Collection[str]) -> list[Symptom]:
        remade = lifetimes.remade([other.lives for other in others], self.lives, ignored)
        differences = end_state.differences([other.end for other in others], self.end, ignored)
        return [*self.symptoms, *remade, *differences]
