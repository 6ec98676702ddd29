"""What one run of a scenario left. It holds all that a verdict needs."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import Field

from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.engine.scenario import Scenario
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Call, StepEnded
from pytest_spurconform.oracles import end_state, lifetimes, rest
from pytest_spurconform.oracles.symptom import DIFFERENCES
from pytest_spurconform.report.model import Model

LOOP_SECONDS = 3  # the shortest look that tells a loop from a few retries


class Job(Model):
    """A run to be made. With no plan, it has no fault."""

    scenario: Scenario
    plan: SweepPlan | None = None
    is_patient: bool = False
    """It waits out the long deadline. Any other gives up once things have settled."""
    is_alone: bool = False
    among: int = 0
    """How many runs its batch may have, and in a recording how many it had."""
    on_new_pods: bool = False
    is_thorough: bool = False
    """It goes on looking for as long as the build may take to react."""
    kinds: list[str] = Field(default_factory=lambda: list[str](DIFFERENCES))
    """The differences from another scenario's end that are worth waiting out."""
    delays: list[float] = Field(default_factory=list)
    """The least time that each step takes, and then the end. It makes a baseline as slow as a faulted run."""


@dataclass(eq=False)
class Recording:
    job: Job
    history: History
    scope: str = ""
    """What the names of this copy's namespaces or objects hold, and no other copy's."""
    samples: list[str] = field(default_factory=list)  # uids
    made_at: float = 0
    ended: float = math.inf
    proof: str | None = None
    """That the fault fired."""
    fault_began: float = 0
    fault_ended: float = 0
    error: str | None = None
    """Why it says nothing of the build."""
    is_spoiled: bool = False
    """The machine stalled, the record has a hole or a neighbour crashed the build. Another run may do better."""
    not_applicable: str | None = None
    had_twin: bool = False
    """A copy with no fault ran beside it for as long, and came to the usual end."""
    unsettled: list[str] = field(default_factory=list)
    """The kinds and fields that never stopped changing."""
    notes: list[str] = field(default_factory=list)
    """What an action found out, for whoever asked for the run."""
    warnings: list[str] = field(default_factory=list)

    @property
    def fault(self) -> str:
        return self.job.plan.fault if self.job.plan else "none"

    @property
    def steps(self) -> list[StepEnded]:
        """From the scenario's start, and so without those of its set-up."""
        return list(itertools.dropwhile(lambda step: step.text, self.history.of(StepEnded)))

    @property
    def failed_step(self) -> StepEnded | None:
        return next((step for step in self.history.of(StepEnded) if step.problem is not None), None)

    @property
    def hit(self) -> Call | None:
        return next((call for call in self.history.of(Call) if call.faulted), None)

    @property
    def late_seconds(self) -> float:
        return max((step.late_seconds for step in self.history.of(StepEnded)), default=0)

    @property
    def delays(self) -> list[float]:
        times = [*(step.time for step in self.steps), self.ended]
        return [later - earlier for earlier, later in itertools.pairwise(times)]

    # The rest is for a run that has ended.

    @cached_property
    def end(self) -> end_state.State:
        return end_state.state_of(self.history)

    @cached_property
    def lives(self) -> lifetimes.Lifetimes:
        return lifetimes.lifetimes_of(self.history)

    @cached_property
    def silences(self) -> Sequence[float]:
        """Between each two things that happened."""
        steps = [step.time for step in self.steps]
        activity = rest.activity(self.history, self.unsettled)
        marks = sorted([*steps, *(time for time in activity if steps[0] < time <= steps[-1])])
        return [later - earlier for earlier, later in itertools.pairwise(marks)]

    @cached_property
    def trailing_seconds(self) -> float:
        """The longest silence after its last step that something still followed."""
        last = [step.time for step in self.steps if step.text != END][-1]
        marks = [last, *(time for time in rest.activity(self.history, self.unsettled) if time > last)]
        return max((later - earlier for earlier, later in itertools.pairwise(marks)), default=0)

    def state_after(self, step: StepEnded) -> end_state.State | None:
        """As it was when its own step of those words ended."""
        if step.text == END:
            return self.end
        own = [one for one in self.steps if (one.text, one.occurrence) == (step.text, step.occurrence)]
        return end_state.state_of(self.history, own[0].time) if own else None


END = "things end as they do with no fault"
"""The last step of each run."""
