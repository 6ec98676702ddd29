"""All that is used of pytest's and pytest-xdist's private parts, so that a new release of either breaks one file."""

from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest


class NamedModule(pytest.Module):
    """A test file that is imported by a given name, wherever it lies, and that keeps the given fixtures."""

    def __init__(
        self, *, load: Callable[[], ModuleType], fixture_modules: Iterable[ModuleType], **node: Any
    ) -> None:
        super().__init__(**node)
        self._load = load
        self._fixture_modules = fixture_modules

    def _getobj(self) -> ModuleType:
        # A project's conftest.py wins over a plugin, and a test's own module wins over both.
        module = self._load()
        for source in self._fixture_modules:
            for name, value in vars(source).items():
                is_fixture = hasattr(value, "_fixture_function_marker")
                if is_fixture and len(self.session._fixturemanager.getfixturedefs(name, self) or ()) > 1:
                    vars(module).setdefault(name, value)
        return module


def run_silently(item: pytest.Item) -> None:
    """Sets a test up, runs it and tears it down once more, and tells no reporter."""
    from _pytest.runner import runtestprotocol

    item._report_sections.clear()
    runtestprotocol(item, log=False)


def collect_from(config: pytest.Config, paths: Iterable[str | Path]) -> None:
    config.args = [str(path) for path in paths]


def also_load_conftest_of(early_config: pytest.Config, folder: Path) -> None:
    """For the search of conftest.py alone; the folder is not collected."""
    known = early_config.known_args_namespace
    known.file_or_dir = [*known.file_or_dir, str(folder)]


def settings_in(folder: Path) -> tuple[Path | None, dict[str, Any]]:
    """The file of settings that pytest finds from that folder, and what it holds."""
    from _pytest.config.findpaths import locate_config

    _, file, settings, *_ = locate_config(folder, [folder])
    return file, {name: getattr(value, "value", value) for name, value in settings.items()}


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def worker_input(config_or_node: Any) -> dict[str, Any]:
    """What the controlling process hands to a worker. Each end has it on an object of its own."""
    given: dict[str, Any] = config_or_node.workerinput
    return given


def has_workers(config: pytest.Config) -> bool:
    return bool(getattr(config.option, "tx", None))


def worker_count(config: pytest.Config) -> int:
    if is_worker(config):
        return int(worker_input(config)["workercount"])
    return len(getattr(config.option, "tx", None) or ())


def is_worker_count_open(config: pytest.Config) -> bool:
    """xdist is there, and the user has said nothing about it."""
    return getattr(config.option, "numprocesses", 0) is None and not has_workers(config)


def start_workers(config: pytest.Config, count: int) -> None:
    config.option.numprocesses = count
    config.option.dist = "load"
    config.option.tx = ["popen"] * count


def give_each_worker_every_test(config: pytest.Config) -> None:
    config.option.dist = "each"


def scheduler_by_group(config: pytest.Config, log: Any, group_of: Callable[[str], str | None]) -> Any:
    """Keeps a group's tests on one worker. `--dist loadgroup` would too, but it renames them, which breaks --lf."""
    from xdist.scheduler import LoadScopeScheduling

    class ByGroup(LoadScopeScheduling):  # type: ignore[misc]
        def _split_scope(self, nodeid: str) -> str:
            return group_of(nodeid) or str(super()._split_scope(nodeid))

    return ByGroup(config, log)
