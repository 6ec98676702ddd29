"""Collects the profiles' suites, checks the user's own requirements, and selects."""

from collections import Counter
from collections.abc import Generator
from importlib import import_module
from pathlib import Path

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.plugin import _compat
from pytest_spurconform.plugin.state import requirement_of
from pytest_spurconform.profiles import registry
from pytest_spurconform.report.model import Result
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.testing.requirement import Requirement

CORE_FIXTURES = "pytest_spurconform.fixtures.core"


class SuiteModule(_compat.NamedModule):
    """A file of a profile's suites. No fixture of the user's project can take the place of one that it needs."""


class Collection:
    def __init__(self, run: RunConfig) -> None:
        self.cases: Counter[str] = Counter()
        """How many tests each requirement has, before any is deselected."""
        self._run = run
        self._own: list[Requirement] = []

    def own_requirements(self) -> list[Result]:
        return [self._run.blank_result(one) for one in self._own if self._run.covers(one)]

    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.Module | None:
        found = registry.suite_module(module_path)
        if found is None:
            return None
        profile, name = found
        fixtures = [import_module(module) for module in (CORE_FIXTURES, profile.fixtures) if module]
        return SuiteModule.from_parent(
            parent, path=module_path, load=lambda: import_module(name), fixture_modules=fixtures
        )

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if requirement := requirement_of(item):
            self.cases[requirement.id] += 1
            if requirement not in (self._run.catalogue.get(requirement.id), *self._own):
                self._own.append(requirement)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        try:
            self._run.check_own(self._own)
        except HarnessError as error:
            raise pytest.UsageError(str(error)) from error
        elsewhere = self._own_tests_of_other_shards(items)
        wanted = [item for item in items if self._is_wanted(item) and _name_of(item) not in elsewhere]
        kept = set(wanted)
        unwanted = [item for item in items if item not in kept]
        if unwanted:
            config.hook.pytest_deselected(items=unwanted)
        places = {id: place for place, id in enumerate(self._run.catalogue)}

        def place_of(item: pytest.Item) -> tuple[bool, int]:
            requirement = requirement_of(item)
            if requirement is None:
                return False, len(places)
            # Those that are only tried come last, so that nothing they leave behind can touch the verdict.
            return self._run.is_only_tried(requirement), places.get(requirement.id, len(places))

        items[:] = sorted(wanted, key=place_of)
        yield

    def _is_wanted(self, item: pytest.Item) -> bool:
        requirement = requirement_of(item)
        return self._run.is_selected(requirement) if requirement else not self._run.only

    def _own_tests_of_other_shards(self, items: list[pytest.Item]) -> set[str]:
        if self._run.options.is_sweep:  # its shards share out the plans of every scenario
            return set()
        names = {_name_of(item) for item in items if self._is_wanted(item)} - self._run.catalogue.keys()
        return self._run.left_to_other_shards(dict.fromkeys(names, 1))


def _name_of(item: pytest.Item) -> str:
    """The cases of a requirement stay together."""
    requirement = requirement_of(item)
    return requirement.id if requirement else item.nodeid
