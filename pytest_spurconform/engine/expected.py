"""What runs with no fault have shown, and what the target says need not be compared."""

import fnmatch
from collections import defaultdict
from dataclasses import dataclass, field

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.engine.recording import Recording


@dataclass
class Expected:
    ignored: list[str] = field(default_factory=list)
    """The target's `ignoredFields`."""
    retains: list[str] = field(default_factory=list)
    plain: str = ""
    """The name of the simplest scenario. What goes wrong in that too is no other's finding."""
    baselines: defaultdict[str, list[Recording]] = field(default_factory=lambda: defaultdict(list))
    """By the scenario's name."""
    broken: dict[str, Recording] = field(default_factory=dict)
    """A run that was to be a baseline, and went wrong."""
    unsettled: list[str] = field(default_factory=list)
    """The kinds and fields that never stop changing in the plain scenario."""
    background: list[str] = field(default_factory=list)
    """The kinds and fields that changed by themselves in a copy that was left alone."""
    leaked: list[str] = field(default_factory=list)
    """The kinds and fields that one copy's spec changed in another."""

    @property
    def not_compared(self) -> list[str]:
        return [*self.ignored, *self.unsettled, *self.background, *self.leaked]

    def add(self, run: Recording) -> None:
        if run.error or run.failed_step or run.not_applicable:
            self.broken[run.job.scenario.name] = run
        else:
            self.baselines[run.job.scenario.name].append(run)
        if run.job.scenario.name == self.plain:
            self.unsettled = sorted({*self.unsettled, *run.unsettled})

    def longest_silence(self, scenario: str) -> float:
        runs = [*self.baselines[self.plain], *self.baselines[scenario]]
        # The shortest of the longest: a busy machine makes silences that are not the build's.
        return min((max(run.silences, default=0) for run in runs), default=0)

    def trailing_seconds(self, scenario: str) -> float:
        runs = self.baselines[scenario] or self.baselines[self.plain]
        return max((run.trailing_seconds for run in runs), default=0)


def refuse_to_ignore_all(patterns: list[str]) -> None:
    def is_ignored(field: str) -> bool:
        names = ("AnyKind", f"AnyKind.{field}", f"AnyKind.{field}.any")
        return any(fnmatch.filter(names, pattern) for pattern in patterns)

    if all(map(is_ignored, ("spec", "status", "data"))):
        raise HarnessError(
            f"`ignoredFields: [{', '.join(patterns)}]` leaves nothing to compare; "
            "name the kinds or fields that may differ, as in Widget.status.lastSync"
        )
