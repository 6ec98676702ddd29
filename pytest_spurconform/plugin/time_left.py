"""Says now and then how far a run is. Under xdist this runs in the controlling process alone."""

import time
from collections.abc import Mapping

import pytest

from pytest_spurconform.plugin.state import Payload
from pytest_spurconform.report import text

_EVERY_SECONDS = 30
_LEAST_SHARE = 0.2  # before that, the time is mostly start-up and says nothing of the rest


class TimeLeft:
    """`expected` holds the seconds of each requirement that is to run."""

    def __init__(self, config: pytest.Config, expected: Mapping[str, float]) -> None:
        self._config = config
        self._expected = expected
        self._done: set[str] = set()
        self._began = self._said = time.monotonic()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result = Payload.of(report).result
        if result and result.id in self._expected:
            self._done.add(result.id)

    def pytest_runtest_logfinish(self) -> None:
        now = time.monotonic()
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        done = sum(self._expected[id] for id in self._done)
        left = sum(seconds for id, seconds in self._expected.items() if id not in self._done)
        if terminal and done and left and now - self._said >= _EVERY_SECONDS:
            self._said = now
            count = f"{len(self._done)} of {len(self._expected)} requirements done"
            estimate = f"; {text.time_left((now - self._began) * left / done)}"
            terminal.write_line(f"\n  {count}{estimate if done >= _LEAST_SHARE * (done + left) else ''}")
