"""Says now and then how far a run is. Under xdist this runs in the controlling process alone."""

import time
from collections import Counter
from collections.abc import Collection, Mapping

import pytest

from pytest_spurconform.plugin.state import Payload
from pytest_spurconform.profiles import registry
from pytest_spurconform.report import text

_EVERY_SECONDS = 30
_LEAST_SHARE = 0.2  # before that, the time is mostly start-up and says nothing of the rest


class TimeLeft:
    """`expected` holds the seconds of each requirement that is to run."""

    def __init__(self, config: pytest.Config, expected: Mapping[str, float]) -> None:
        self._config = config
        self._expected = expected
        self._endings: Counter[str] = Counter()  # of each requirement's cases
        self._decided: list[str] = []
        self._told = 0
        self._began = time.monotonic()
        self._said = self._began

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        payload = Payload.of(report)
        if payload.result and payload.result.id in self._expected:
            self._endings[payload.result.id] += 1
            if self._endings[payload.result.id] == payload.cases:
                self._decided.append(payload.result.id)

    def pytest_runtest_logfinish(self) -> None:
        now = time.monotonic()
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        is_news = self._told < len(self._decided) < len(self._expected)
        if terminal and is_news and now - self._said >= _EVERY_SECONDS:
            news = ", ".join(self._decided[self._told :])
            terminal.write_line(
                f"\n  {news} done; {progress(self._expected, self._decided, now - self._began)}"
            )
            self._said = now
            self._told = len(self._decided)


def progress(expected: Mapping[str, float], decided: Collection[str], seconds: float) -> str:
    count = f"{len(decided)} of {len(expected)} requirements decided"
    done = sum(expected[id] for id in decided)
    total = sum(expected.values())
    # That profile runs later requirements' cases early, and may meet long waits.
    is_unforeseeable = any(registry.owner_of(id) == "operator" for id in expected)
    if is_unforeseeable or done <= _LEAST_SHARE * total:
        return count
    return f"{count}; {text.time_left(seconds * (total - done) / done)}"
