"""Waits that block on a history, and that count only the time in which the build could work."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar, cast

from pytest_spurconform._base.errors import GaveUp, HarnessError
from pytest_spurconform._base.timings import Deadline, Timings
from pytest_spurconform.history import probe_reads
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Restart, Stall, Step
from pytest_spurconform.history.stalls import stalled_seconds

T = TypeVar("T")
Probe = Callable[[], T | None]
Describe = Callable[[], object]

_SHORTEST_PAUSE = 0.005  # between two probes, so that a flood of records does not cost a core
_LONGEST_PAUSE = 0.04  # for a probe that asks what no record announces, such as a log
_HEALTH_CHECK_SECONDS = 0.5
_PAUSES_IN_A_RECOVERY = (
    40  # a sweep's replays wait for minutes, many at once, and only for a state that lasts
)


class Monitor:
    """Keeps a history true to what happens. This one, for a history with no cluster, has nothing to do."""

    def check(self) -> None:
        """Raises HarnessError if the harness or the cluster has broken."""

    def record_stalls(self) -> None:
        """Returns once every stall so far is in the history."""

    def catch_up(self) -> None:
        """Returns once all traffic and all changes so far are in the history, or marked as a hole."""

    def watching_closely(self, seconds: float) -> contextlib.AbstractContextManager[object]:
        """Notices stalls that are short beside a window of that length."""
        return contextlib.nullcontext()


class Guide:
    """Follows one thread's steps, and may cut them short. This one leaves them alone."""

    is_skipping = False
    """While this holds, each step ends at once and judges nothing."""

    def before_step(self) -> None:
        pass

    def after_step(self, what: str) -> None:
        """The step has ended well."""

    def is_hopeless(self) -> bool:
        """Whether the step under way is to end now, as if its time were up."""
        return False


class _OwnToThread(threading.local):
    guide = Guide()
    is_in_step = False


class Waiter:
    def __init__(self, history: History, timings: Timings) -> None:
        self.history = history
        self.timings = timings
        self.monitor = Monitor()
        self.current_step: Step | None = None
        self._probing = threading.RLock()
        self._resumed_at = 0.0
        self._allowance: Deadline | None = None
        self._thread = _OwnToThread()

    @property
    def is_skipping(self) -> bool:
        return self._thread.guide.is_skipping

    def wait_for(self, what: str, probe: Probe[T], within: Deadline | float | None, observed: Describe) -> T:
        within = self.deadline(within)
        with self.step(what, within):
            found = self.until(probe, within)
            if not (found or self.is_skipping):
                raise GaveUp(what, within, observed())
        return cast(T, found)

    def deadline(self, within: Deadline | float | None) -> Deadline:
        within = self.timings["reaction"] if within is None else Deadline.of(within)
        return within + self._allowance if self._allowance else within

    def until(self, probe: Probe[T], within: Deadline, *, is_window: bool = False) -> T | None:
        """The probe's first true value, or None once the build has had that long.

        A window counts only while every replica runs, and begins again after a crash.
        """
        check_probe(probe)
        began = time.monotonic()
        pause = _SHORTEST_PAUSE
        is_over = self.is_skipping
        with self.monitor.watching_closely(within.seconds) if is_window else contextlib.nullcontext():
            while True:
                revision = self.history.revision
                with self._probing:
                    self.monitor.check()
                    with probe_reads.tracked() as sources:
                        found = probe()
                if found or is_over:
                    return found or None
                left = self._time_left(began, within, is_window)
                is_over = left <= 0 or (not is_window and self._thread.guide.is_hopeless())
                if is_over:
                    self.monitor.catch_up()  # the probe has the last word, on a whole record
                    continue
                time.sleep(_SHORTEST_PAUSE)
                longest = _HEALTH_CHECK_SECONDS if sources == {"history"} else pause
                self.history.wait_for_change(revision, min(left, longest))
                pause = min(pause * 2, _LONGEST_PAUSE)
                if self._allowance and not is_window:
                    waited = time.monotonic() - began
                    pause = max(pause, min(waited / _PAUSES_IN_A_RECOVERY, _HEALTH_CHECK_SECONDS))

    @contextlib.contextmanager
    def step(self, what: str, within: Deadline, sources: tuple[str, ...] = ()) -> Iterator[None]:
        thread = self._thread
        if thread.is_in_step:  # a probe's own wait, made each time that it runs, would flood the history
            yield
            return
        # With `startup`, the harness waits for a pod that it is about to use.
        guide = Guide() if within.name.startswith("startup") else thread.guide
        with self.guided_by(Guide()):  # what the guide does may wait too
            guide.before_step()
        self.current_step = Step(time=time.monotonic(), text=what, sources=sources)
        self.history.append(self.current_step)
        thread.is_in_step = True
        try:
            with self.guided_by(guide):
                yield
        finally:
            thread.is_in_step = False
            self.current_step = None
        with self.guided_by(Guide()):
            guide.after_step(what)

    @contextlib.contextmanager
    def guided_by(self, guide: Guide) -> Iterator[None]:
        """For this thread's steps."""
        before = self._thread.guide
        self._thread.guide = guide
        try:
            yield
        finally:
            self._thread.guide = before

    @contextlib.contextmanager
    def allowing(self, allowance: Deadline | None) -> Iterator[None]:
        """Adds to each deadline."""
        self._allowance = allowance
        try:
            yield
        finally:
            self._allowance = None

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Lets another thread act between two probes of a wait, which then gets its time afresh."""
        with self._probing:
            try:
                yield
            finally:
                self._resumed_at = time.monotonic()

    def _time_left(self, began: float, within: Deadline, is_window: bool) -> float:
        began = max(began, self._resumed_at)
        now = time.monotonic()
        if now - began < within.seconds:
            return within.seconds - (now - began)
        self.monitor.record_stalls()
        recent = self.history.since(began)
        stalls = [stall for stall in recent.spans(Stall) if is_window or stall.cause != "down"]
        crashes = [restart for restart in recent.of(Restart) if is_window and restart.is_crash]
        counted_from = crashes[-1].time if crashes else began
        had = now - counted_from - stalled_seconds(stalls, counted_from, now)
        patience = max(within.seconds, self.timings["startup"].seconds)
        if had < within.seconds and now - began - had > patience:
            culprit = f"{crashes[-1].replica} keeps exiting" if crashes else _main_cause(stalls)
            raise HarnessError(
                f"in {now - began:.0f} s, the build could work for only {had:.1f} s of {within}: {culprit}"
            )
        return within.seconds - had


def check_probe(probe: object) -> None:
    if not callable(probe):
        raise HarnessError(
            f"a wait needs a function, not a {type(probe).__name__}; write `lambda:` before it"
        )


def _main_cause(stalls: list[Stall]) -> str:
    worst = max(stalls, key=lambda stall: stall.seconds)
    if worst.cause == "down":
        return f"{worst.who} was not running; see its log"
    return f"{worst.who} was {worst.cause}; use a less busy machine"
