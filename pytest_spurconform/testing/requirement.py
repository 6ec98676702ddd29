"""The `@requirement` decorator, and the catalogue of the shipped suites."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, TypeVar

import pytest

from pytest_spurconform import profiles
from pytest_spurconform._base.paths import SUITES

Test = TypeVar("Test", bound=Callable[..., Any])


class NotApplicable(pytest.skip.Exception):  # type: ignore[name-defined,misc]
    """Raised by a test that finds the build never does what the requirement is about."""


@dataclass(frozen=True)
class Requirement:
    id: str
    title: str
    source: str
    profile: str
    feature: str | None
    judges: tuple[str, ...]

    @property
    def level(self) -> Literal["core", "extended"]:
        return "extended" if self.feature else "core"

    @property
    def link(self) -> str:
        issue = re.fullmatch(r"([\w.-]+/[\w.-]+)#(\d+)", self.source)
        return f"https://github.com/{issue[1]}/issues/{issue[2]}" if issue else self.source


def requirement(
    id: str, *, source: str, judges: Sequence[str] = (), feature: str | None = None
) -> Callable[[Test], Test]:
    """Makes a test a requirement. Its docstring's first line is the title.

    `judges` names the components whose behaviour decides it (default: all). A `feature` makes it extended.
    """

    def mark(test: Test) -> Test:
        title = (inspect.getdoc(test) or test.__name__).splitlines()[0]
        declared = Requirement(id, title, source, profiles.owner_of(id), feature, tuple(judges))
        test.requirement = declared  # type: ignore[attr-defined]
        pytest.mark.conformance(test)
        return test

    return mark


def requirement_of(item: pytest.Item) -> Requirement | None:
    declared = getattr(getattr(item, "function", None), "requirement", None)
    return declared if isinstance(declared, Requirement) else None


def import_suite(path: Path) -> Any:
    return import_module(
        ".".join(["pytest_spurconform", "suites", *path.relative_to(SUITES).with_suffix("").parts])
    )


def catalogue() -> dict[str, Requirement]:
    """Every shipped requirement by id, in the order of the profiles."""
    tests = (test for path in SUITES.glob("*/test_*.py") for test in vars(import_suite(path)).values())
    found = [test.requirement for test in tests if inspect.isfunction(test) and hasattr(test, "requirement")]
    order = list(profiles.known())
    found.sort(key=lambda one: (order.index(one.profile), int(one.id.rpartition("-")[2])))
    return {one.id: one for one in found}
