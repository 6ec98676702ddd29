"""Keeps the workers that we chose to start from having more work at once than the machine can do."""

import contextlib
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_spurconform._base import processes
from pytest_spurconform.plugin import _compat
from pytest_spurconform.run import room

_KEY = "spurconform_turns"


def start_workers(config: pytest.Config, count: int) -> None:
    _compat.start_workers(config, count)
    if count > room.busy_workers():
        config.pluginmanager.register(_Controller(processes.private_folder()))


def join(config: pytest.Config) -> None:
    """For a worker."""
    if folder := _compat.worker_input(config).get(_KEY):
        config.pluginmanager.register(_Worker(Path(folder)))


class _Controller:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def pytest_configure_node(self, node: Any) -> None:
        _compat.worker_input(node)[_KEY] = str(self._folder)


class _Worker:
    """A turn lasts from a test's set-up to its teardown, which in a sweep is one run of the scenario."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held = contextlib.ExitStack()

    @pytest.hookimpl(trylast=True, wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        __tracebackhide__ = True
        self._held.enter_context(room.turn(self._folder))
        yield

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, None, None]:
        with self._held:
            yield
