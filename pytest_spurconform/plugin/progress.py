"""Says what a slow step is waiting for, and that a long test of quick steps is still at work."""

import os
import threading
import time

from pytest_spurconform.history.records import Step
from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.run.session import Session

_SLOW_STEP_SECONDS = 15
_LONGEST_SILENCE_SECONDS = 60


class Progress:
    """Of one test."""

    def __init__(self, test: str, began: float) -> None:
        self._test = test
        self._began = began
        self._said = began

    def line_due(self, step: Step, now: float) -> str | None:
        if now - max(step.time, self._said) >= _SLOW_STEP_SECONDS:
            line = f"{now - step.time:.0f} s so far for: {step.text}"
        elif now - self._said >= _LONGEST_SILENCE_SECONDS:
            line = f"has run for {now - self._began:.0f} s, and is at: {step.text}"
        else:
            return None
        self._said = now
        return f"{self._test}: {line}"


class ProgressLines:
    def __init__(self, session: Session, redactor: Redactor) -> None:
        self._session = session
        self._redactor = redactor
        self._progress = Progress("", time.monotonic())
        self._terminal = os.dup(2)  # the real one: pytest captures it while a test runs
        self._done = threading.Event()
        threading.Thread(target=self._follow, daemon=True).start()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._progress = Progress(nodeid.rpartition("::")[2], time.monotonic())

    def pytest_unconfigure(self) -> None:
        self._done.set()

    def _follow(self) -> None:
        with open(self._terminal, "w", errors="replace") as terminal:  # noqa: PTH123
            while not self._done.wait(1):
                deployment = self._session.current
                step = deployment.context.waiter.current_step if deployment else None
                if step and (line := self._progress.line_due(step, time.monotonic())):
                    print(f"\n  {self._redactor.text(line)}", file=terminal, flush=True)
