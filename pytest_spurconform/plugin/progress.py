"""Says what a slow step is waiting for."""

import os
import threading
import time

from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.run.session import Session

_EVERY_SECONDS = 15


class ProgressLines:
    def __init__(self, session: Session, redactor: Redactor) -> None:
        self._session = session
        self._redactor = redactor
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
                deployment = self._session.current
                step = deployment.context.waiter.current_step if deployment else None
                now = time.monotonic()
                if step and now - max(step.time, said) >= _EVERY_SECONDS:
                    said = now
                    line = (
                        f"{self._test}: {now - step.time:.0f} s so far for: {self._redactor.text(step.text)}"
                    )
                    print(f"\n  {line}", file=terminal, flush=True)
