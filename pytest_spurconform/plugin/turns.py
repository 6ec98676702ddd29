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


def taken(config: pytest.Config) -> contextlib.AbstractContextManager[None]:
    """Waits for this worker's turn, if there are turns."""
    folder = _compat.is_worker(config) and _compat.worker_input(config).get(_KEY)
    return room.turn(Path(folder)) if folder else contextlib.nullcontext()


class OneForEachTest:
    # Outermost, so that the wait is no part of the test's time or of pytest-timeout's limit.
    @pytest.hookimpl(tryfirst=True, wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        with taken(item.config):
            return (yield)


class _Controller:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def pytest_configure_node(self, node: Any) -> None:
        _compat.worker_input(node)[_KEY] = str(self._folder)
