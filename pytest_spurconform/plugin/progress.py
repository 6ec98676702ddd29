"""Says what a slow step is waiting for, and that a long test of quick steps is still at work."""

import os
import threading
import time

import pytest

from pytest_spurconform.history.records import Step
from pytest_spurconform.plugin.state import requirement_of
from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.run.session import Session

NAME = "spurconform-progress"
_SLOW_STEP_SECONDS = 15
_LONGEST_SILENCE_SECONDS = 60


class Progress:
    """Of one test."""

    def __init__(self, test: str, began: float) -> None:
        self._test = test
        self._began = began
        self._said = began

    def line_due(self, step: Step | None, now: float) -> str | None:
        if step and step.time < self._began:  # an earlier test's
            step = None
        if step and now - max(step.time, self._said) >= max(_SLOW_STEP_SECONDS, self._said - step.time):
            line = f"{now - step.time:.0f} s so far for: {step.text}"
        elif now - self._said >= _LONGEST_SILENCE_SECONDS:
            line = f"has run for {now - self._began:.0f} s" + (
                f", and waits for: {step.text}" if step else ""
            )
        else:
            return None
        self._said = now
        return f"{self._test}: {line}"


class ProgressLines:
    def __init__(self, session: Session, redactor: Redactor) -> None:
        self._session = session
        self._redactor = redactor
        self._progress = Progress("", time.monotonic())
        # The real one: pytest captures it while a test runs.
        self._terminal = os.fdopen(os.dup(2), "w", errors="replace")
        self._done = threading.Event()
        threading.Thread(target=self._follow, daemon=True).start()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        requirement = requirement_of(item)
        self._progress = Progress(requirement.id if requirement else item.name, time.monotonic())

    def say(self, line: str) -> None:
        print(f"\n  {self._redactor.text(line)}", end=" ", file=self._terminal, flush=True)

    def pytest_unconfigure(self) -> None:
        self._done.set()

    def _follow(self) -> None:
        with self._terminal:
            while not self._done.wait(1):
                deployment = self._session.current
                step = deployment.context.waiter.current_step if deployment else None
                if deployment and (line := self._progress.line_due(step, time.monotonic())):
                    self.say(line)


def say(config: pytest.Config, line: str) -> None:
    if lines := config.pluginmanager.get_plugin(NAME):
        lines.say(line)
