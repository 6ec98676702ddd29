"""The `@requirement` decorator."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import pytest

from pytest_spurconform.target.profile import CUSTOM
from pytest_spurconform.testing import sources

Test = TypeVar("Test", bound=Callable[..., Any])


class NotApplicable(pytest.skip.Exception):  # type: ignore[name-defined,misc]
    """Raised by a test that finds the build never does what the requirement is about."""


@dataclass(frozen=True)
class Requirement:
    id: str
    title: str
    source: str
    feature: str | None
    judges: tuple[str, ...]
    test: str  # FILE::FUNCTION
    profile: str = CUSTOM  # the registry fills this in, from the id
    edition: int = 1  # the first that holds it

    @property
    def level(self) -> Literal["core", "extended"]:
        return "extended" if self.feature else "core"

    @property
    def link(self) -> str:
        issue = re.fullmatch(r"([\w.-]+/[\w.-]+)#(\d+)", self.source)
        return f"https://github.com/{issue[1]}/issues/{issue[2]}" if issue else self.source


def requirement(
    id: str, *, source: str, judges: Sequence[str] = (), feature: str | None = None, edition: int = 1
) -> Callable[[Test], Test]:
    """Makes a test a requirement. Its docstring's first line is the title.

    `judges` names the components whose behaviour decides it (default: all). A `feature` makes it extended.
    `edition` is the first that holds it.
    """

    def mark(test: Test) -> Test:
        title = (inspect.getdoc(test) or test.__name__).splitlines()[0]
        code = inspect.unwrap(test).__code__
        place = f"{code.co_filename}::{test.__qualname__}"
        components = (judges,) if isinstance(judges, str) else tuple(judges)
        declared = Requirement(id, title, source, feature, components, place, edition=edition)
        test.requirement = declared  # type: ignore[attr-defined]
        sources.register(test)
        pytest.mark.conformance(test)
        return test

    return mark


def declared_by(test: object) -> Requirement | None:
    declared = getattr(test, "requirement", None) if inspect.isroutine(test) else None
    return declared if isinstance(declared, Requirement) else None
