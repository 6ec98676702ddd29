"""Waits that set up (`wait_`, which give `error`) and waits that judge (`expect_`, which give `failed`)."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from pytest_spurconform._base.errors import GaveUp, HarnessError, Nonconformance
from pytest_spurconform._base.timings import Deadline, Timings, poll
from pytest_spurconform.history.records import Call
from pytest_spurconform.oracles.stalls import stalled_seconds

T = TypeVar("T")
Describe = Callable[[], object]


@dataclass(frozen=True)
class Moment:
    time: float  # time.monotonic()
    lane: str
    kind: str  # step, fault, call, change or event
    text: str


@dataclass(frozen=True)
class Fault:
    description: str
    proof: Callable[[], str | None]  # None while it has not fired


class Judge:
    """Keeps the record of one test: its faults, what it waited for, and what happened meanwhile."""

    def __init__(
        self,
        timings: Timings,
        check_harness: Callable[[], None] = lambda: None,
        calls: Callable[[], Iterable[Call]] = list,
    ) -> None:
        self.timings, self._calls = timings, calls
        self.waiting_for: Moment | None = None
        self._probing = threading.RLock()
        self._pauses = 0
        self._check_harness = check_harness
        self.begin()

    def begin(self) -> None:
        self.started = time.monotonic()
        self.faults: list[Fault] = []
        self.timeline: deque[Moment] = deque(maxlen=2000)
        # A sweep sets these two: more time for each wait, and its say before and after one.
        self.allowance: Deadline | None = None
        self.around_wait: Callable[[str, Deadline], contextlib.AbstractContextManager[object]] = (
            lambda what, within: contextlib.nullcontext()
        )

    def note(self, lane: str, kind: str, text: str) -> None:
        self.timeline.append(Moment(time.monotonic(), lane, kind, text))

    def fault(self, description: str, proof: str | Callable[[], str | None]) -> None:
        """Records a fault with the evidence that it fired. A test whose fault has none is an `error`."""
        self.faults.append(Fault(description, proof if callable(proof) else lambda: proof))
        self.note("test", "fault", description)

    def wait_for(
        self,
        what: str,
        probe: Callable[[], T | None],
        within: Deadline | None = None,
        observed: Describe = str,
    ) -> T:
        """Returns the probe's first true value. Without one in time, there is no verdict."""
        within = self._allowed(within or self.timings["reaction"])
        if found := self._poll(what, probe, within):
            return found
        raise GaveUp(what, within, observed())

    def expect(
        self,
        what: str,
        probe: Callable[[], T | None],
        within: Deadline | None = None,
        observed: Describe = lambda: "it did not happen",
        *,
        give_up: Callable[[], object] = bool,
    ) -> T:
        """Returns the probe's first true value. Without one in time, or before `give_up`, the build fails."""
        within = self._allowed(within or self.timings["reaction"])
        # `give_up` is read first, so that the probe has the last word.
        ending = self._poll(what, lambda: _either(give_up(), probe()), within)
        if ending and ending[0]:
            return ending[0]
        now = time.monotonic()
        stalled = 0 if ending else stalled_seconds(self._calls(), now - within.seconds, now)
        if stalled > within.seconds / 2:
            raise HarnessError(
                f"the API server kept the build waiting for {stalled:.0f} of the {within} that it had for: "
                f"{what}. Use a less busy machine, or raise --spur-timing-scale."
            )
        raise Nonconformance(f"{what}, within {within}", str(observed()))

    def expect_that(self, what: str, holds: object, observed: object) -> None:
        self.note("test", "step", what)
        if not holds:
            raise Nonconformance(what, str(observed))

    def expect_never(
        self,
        what: str,
        violation: Callable[[], object],
        within: Deadline,
        *,
        until: tuple[str, Callable[[], object]] | None = None,
    ) -> None:
        """Fails with the violation's text as soon as it has any. It should read recorded history.

        The window lasts `within`, or ends early at `until`: (a description, a probe), such as two observed
        rounds. An `until` that never comes leaves no verdict.
        """
        awaited, reached = until or ("", bool)
        within = self._allowed(within) if until else within
        ending = self._poll(what, lambda: _either(reached(), violation()), within)
        if ending and ending[0]:
            raise Nonconformance(
                f"{what}, {f'until {awaited}' if until else f'for {within}'}", str(ending[0])
            )
        if until and not ending:
            raise GaveUp(awaited, within)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Lets another thread act between two probes of a wait, which then gets its time afresh."""
        with self._probing:
            try:
                yield
            finally:
                self._pauses += 1

    def _allowed(self, within: Deadline) -> Deadline:
        return within + self.allowance if self.allowance else within

    def _poll(self, what: str, probe: Callable[[], T | None], within: Deadline) -> T | None:
        def checked() -> T | None:
            with self._probing:
                self._check_harness()
                return probe()

        with self.around_wait(what, within), self._step(what):
            before = self._pauses
            found = poll(checked, within.seconds)
            return found if found or self._pauses == before else poll(checked, within.seconds)

    @contextlib.contextmanager
    def _step(self, what: str) -> Iterator[None]:
        if self.waiting_for:  # a probe's own wait, made at every poll, would flood the timeline
            yield
            return
        self.note("test", "step", what)
        self.waiting_for = Moment(time.monotonic(), "test", "step", what)
        try:
            yield
        finally:
            self.waiting_for = None


def _either(over: object, value: T | None) -> tuple[T | None] | None:
    return (value,) if over or value else None
