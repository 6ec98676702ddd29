"""What the plugin's parts and the fixtures share."""

from collections.abc import Callable
from typing import Self

import pytest
from pydantic import Field

from pytest_spurconform.history.history import History
from pytest_spurconform.profiles import registry
from pytest_spurconform.report.model import ComponentOrigin, Model, Result
from pytest_spurconform.run.session import Session
from pytest_spurconform.target.profile import CUSTOM
from pytest_spurconform.testing.requirement import Requirement
from pytest_spurconform.testing.trial import Trial

SESSION = pytest.StashKey[Session]()
TRIAL = pytest.StashKey[Trial | None]()
RECORDED = pytest.StashKey[History]()
"""Of a sweep's run. Unlike its trial's history, it holds every object that came into being."""
COMPLETE = pytest.StashKey[Callable[[Result], None]]()
"""Adds to a test's result what its driver knows."""


def requirement_of(item: pytest.Item) -> Requirement | None:
    return registry.requirement_of(getattr(item, "function", None))


def profile_of(item: pytest.Item) -> str:
    if marker := item.get_closest_marker("spur_profile"):
        return str(marker.args[0])
    requirement = requirement_of(item)
    return requirement.profile if requirement else CUSTOM


class Payload(Model):
    """What travels with a test's report, also from an xdist worker to the process that writes ours."""

    is_error: bool = False
    profile: str = CUSTOM
    blank: Result | None = None
    """The requirement's entry as it is before it has run."""
    cases: int = 0
    """How many tests that requirement has."""
    left_out: dict[str, str] = Field(default_factory=dict)
    """The objects of the manifests that were not installed, each with the reason."""
    own_requirements: list[Result] = Field(default_factory=list)
    """The blank entries of those that were collected from the user's files, selected or not."""
    result: Result | None = None
    kubernetes_version: str | None = None
    client_version: str | None = None
    origins: list[ComponentOrigin] = Field(default_factory=list)
    progress: str | None = None
    """A line from a sweep."""

    @classmethod
    def of(cls, report: pytest.TestReport | pytest.CollectReport) -> Self:
        return cls.model_validate(getattr(report, "spurconform", {}))

    def attach_to(self, report: pytest.TestReport) -> None:
        report.spurconform = self.model_dump()  # type: ignore[attr-defined]
