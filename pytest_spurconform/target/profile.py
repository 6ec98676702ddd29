"""What a contract asks of a target."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pytest_spurconform._base.timings import Timing

CUSTOM = "custom"  # a target's own components, tested with no profile
MUTANT_VARIABLE = "SPURCONFORM_MUTANT"

COMMON_TIMINGS = {
    "startup": Timing(60, "a component becomes ready, or stops"),
    "reaction": Timing(15, "a component acts on a change that it watches"),
    "cleanup": Timing(15, "a deleted object is gone"),
    "recovery": Timing(60, "the longest that a component backs off; a sweep adds it to each wait"),
}


@dataclass(frozen=True)
class Route:
    """gRPC traffic that passes through the proxy of `via` on its way to a named port of `to`."""

    via: str
    to: str
    port: str


@dataclass(frozen=True)
class Mutant:
    """A fault that a profile's reference has when SPURCONFORM_MUTANT, in its environment, holds this name."""

    name: str
    summary: str
    caught_by: Mapping[str, str]
    """The requirements that must fail on it, each with a pattern that the failure's `observed` must show."""
    does_nothing: bool = False
    """It starts, watches, and then does nothing. Every requirement must fail on it, with no `error`."""


@dataclass(frozen=True)
class Profile:
    """One contract. An entry point in the group `spurconform.profiles` makes it known."""

    name: str
    prefix: str = ""
    """Of its requirements' ids: "DB" for DB-1."""
    components: Sequence[str] = ()
    """With none, a target names its own."""
    suites: str | None = None
    """The package whose test_*.py hold its requirements, and whose scenarios.py a sweep takes."""
    fixtures: str | None = None
    """A module of fixtures, for its suites and for users' tests."""
    reference: Path | None = None
    """A target file that starts a correct build. It becomes part of the target `reference`."""
    mutants: Sequence[Mutant] | Callable[[], Sequence[Mutant]] = ()
    presets: Sequence[Path] = ()
    """Target files for real builds. Each is known by its name without the suffix."""
    timings: Mapping[str, Timing] = field(default_factory=dict)
    features: Mapping[str, str] = field(default_factory=dict)
    """Each with its meaning."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """Each with its default."""
    routes: Mapping[str, Route] = field(default_factory=dict)
    protocol: Path | None = None
    """A protobuf descriptor set that describes the traffic of `routes`."""
    simulates_workloads: bool = False
    """The pods and claims that its components make come to life, and its tests can use `workloads`."""
    lanes: Sequence[Sequence[int]] = ()
    """The numbers of requirements that share their runs, and so one worker. Any other goes with the first."""
    provisional: bool = False
    """No real build has been run against it."""
    rank: int = 100
    """Its place in lists and reports."""

    @property
    def all_timings(self) -> dict[str, Timing]:
        return {**COMMON_TIMINGS, **self.timings}

    def all_mutants(self) -> Sequence[Mutant]:
        return self.mutants() if callable(self.mutants) else self.mutants
