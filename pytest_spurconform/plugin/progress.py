"""Says what a slow step is waiting for."""

import os
import threading
import time

from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.run.session import Session

_EVERY_SECONDS = 15


class Progress:
    def __init__(self, run: Session, redactor: Redactor) -> None:
        self._run, self._redactor = run, redactor
        self._test = ""
        self._terminal = os.dup(2)  # the real one: pytest captures it while a test runs
        self._done = threading.Event()
        threading.Thread(target=self._follow, daemon=True).start()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._test = nodeid.rpartition("::")[2]

    def pytest_unconfigure(self) -> None:
        self._done.set()

    def _follow(self) -> None:
        said = 0.0
        with open(self._terminal, "w", errors="replace") as terminal:  # noqa: PTH123
            while not self._done.wait(1):
                if (deployment := self._run.current) and (step := deployment.judge.waiting_for):
                    now = time.monotonic()
                    if now - max(step.time, said) >= _EVERY_SECONDS:
                        said, text = now, self._redactor.text(step.text)
                        print(
                            f"\n  {self._test}: {now - step.time:.0f} s so far for: {text}",
                            file=terminal,
                            flush=True,
                        )
