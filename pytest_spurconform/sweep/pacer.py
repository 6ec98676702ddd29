"""Follows a scenario's steps, and tells when waiting any longer is in vain."""

import time
from collections import Counter
from collections.abc import Collection, Sequence

from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.history.history import History
from pytest_spurconform.history.waiter import Guide, Waiter
from pytest_spurconform.oracles import rest
from pytest_spurconform.oracles.noise import without_names
from pytest_spurconform.sweep.clean_run import StepEnd
from pytest_spurconform.sweep.faults.injection import Injection

_SECONDS_BETWEEN_LOOKS = 0.1
_CAUGHT_UP_SECONDS = 1
_LONGEST_TO_CATCH_UP = Deadline(10, "a pause between steps")


class Pacer(Guide):
    """After `quiet_seconds` at rest, a step that is not met is overdue. Unless `is_patient`, it gives up.

    With a `pace`, the scenario goes on no sooner than it did in the run that had it, and only once all is at rest.
    """

    def __init__(
        self,
        waiter: Waiter,
        history: History,
        injection: Injection | None,
        ignored: Collection[str],
        quiet_seconds: float,
        *,
        is_patient: bool,
        pace: Sequence[float] = (),
    ) -> None:
        self.steps = [StepEnd(time.monotonic(), "")]
        self.late_seconds = 0.0
        self.pace: list[float] = []
        self._pace_to_keep = pace
        self._went_on_at = time.monotonic()
        self._waiter = waiter
        self._history = history
        self._injection = injection
        self._ignored = ignored
        self._quiet_seconds = quiet_seconds
        self.is_patient = is_patient
        self._counts: Counter[str] = Counter()
        self._began = time.monotonic()
        self._is_overdue = False
        self._looked_at = 0.0
        self._seconds_at_rest = 0.0

    @property
    def is_skipping(self) -> bool:  # type: ignore[override]
        return bool(self._injection and self._injection.is_skipping)

    def undisturbed_since(self) -> float:
        injection = self._injection
        if not injection:
            return 0
        return time.monotonic() if injection.is_busy else injection.ended_at

    def seconds_at_rest(self) -> float:
        """Since the step began."""
        now = time.monotonic()
        injection = self._injection
        if injection and injection.is_busy:
            return 0
        if now - self._looked_at >= _SECONDS_BETWEEN_LOOKS:
            since = max(self._began, self.undisturbed_since())
            self._seconds_at_rest = rest.seconds_at_rest(self._history, since, now, self._ignored)
            self._looked_at = now
        return self._seconds_at_rest

    def before_step(self) -> None:
        if self._injection:
            self._injection.before_step()
        self._began = time.monotonic()
        self._is_overdue = False
        self._seconds_at_rest = 0

    def after_step(self, what: str) -> None:
        if self._is_overdue:
            self.late_seconds = max(self.late_seconds, time.monotonic() - self._began)
        text = without_names(what)
        self._counts[text] += 1
        self.steps.append(StepEnd(time.monotonic(), text, self._counts[text]))
        if self._injection:
            self._injection.after_step(text, self._counts[text])
        self.go_on()

    def go_on(self) -> None:
        """Call it as the scenario starts, too."""
        if self._pace_to_keep:
            self._linger()
        now = time.monotonic()
        self.pace.append(now - self._went_on_at)
        self._went_on_at = now

    def _linger(self) -> None:
        for seconds in self._pace_to_keep[len(self.pace) :][:1]:
            time.sleep(max(self._went_on_at + seconds - time.monotonic(), 0))
        self._waiter.until(lambda: self.seconds_at_rest() >= _CAUGHT_UP_SECONDS, _LONGEST_TO_CATCH_UP)

    def is_hopeless(self) -> bool:
        if not (self._injection and self._injection.has_begun):
            return False
        self._is_overdue |= self.seconds_at_rest() >= self._quiet_seconds
        return not self.is_patient and self._is_overdue
