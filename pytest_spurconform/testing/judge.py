"""Waits that set up (`wait_`, which give `error`) and waits that judge (`expect_`, which give `failed`)."""

import contextlib
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar, cast

from pytest_spurconform._base.errors import GaveUp, HarnessError, Nonconformance
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.faults.rulebook import Rulebook
from pytest_spurconform.history.records import Step
from pytest_spurconform.history.waiter import check_probe
from pytest_spurconform.oracles import trust
from pytest_spurconform.testing import sources

__tracebackhide__ = True  # pytest then shows the test's own line
T = TypeVar("T")
Describe = Callable[[], object]
_is_setting_up = ContextVar("is_setting_up", default=False)


def _never() -> bool:
    return False


class Judge:
    """A probe is a function that returns something true once what it looks for has happened.

    Time in which the build could not work, as while the API server stalls, counts for no deadline or window.
    """

    def __init__(self, rulebook: Rulebook) -> None:
        self.history = rulebook.history
        self.timings = rulebook.waiter.timings
        self._rulebook = rulebook
        self._waiter = rulebook.waiter

    def note(self, lane: str, kind: str, text: str) -> None:
        """Adds a line to the timeline."""
        self.history.note(lane, kind, text)

    def remark(self, text: str) -> None:
        """Adds a line to the result, whatever its outcome."""
        self.history.note("test", "remark", text)

    def fault(self, description: str, proof: str | Callable[[], str | None]) -> None:
        """Records a fault with the evidence that it fired. A test whose fault has none is an `error`."""
        self._rulebook.require(description, proof if callable(proof) else lambda: proof)

    def wait_for(
        self,
        what: str,
        probe: Callable[[], T | None],
        within: Deadline | float | None = None,
        observed: Describe = str,
    ) -> T:
        """Returns the probe's first true value. Without one in time, there is no verdict."""
        return self._waiter.wait_for(what, probe, within, observed)

    def observe(self, probe: Callable[[], T | None], within: Deadline | float) -> T | None:
        """Gives the build that long to run, and judges nothing. Returns the probe's first true value, or None."""
        return self._waiter.until(probe, Deadline.of(within), is_window=True)

    def let_run(self, what: str, window: Deadline | float) -> None:
        """A step that only gives the build that long to run."""
        with self._waiter.step(what, Deadline.of(window)):
            self.observe(_never, window)

    def expect(
        self,
        what: str,
        probe: Callable[[], T | None],
        within: Deadline | float | None = None,
        observed: Describe = lambda: "it did not happen",
        *,
        give_up: Callable[[], object] = _never,
    ) -> T:
        """Returns the probe's first true value. Without one in time, or before `give_up`, the build fails."""
        within = self._waiter.deadline(within)
        with self._waiter.step(what, within, _sources()):
            found, _ = self._until_either(probe, give_up, within)
            if not (found or self._waiter.is_skipping):
                raise Nonconformance(f"{what}, within {within}", str(observed()))
        return cast(T, found)

    def expect_that(self, what: str, holds: object, observed: object) -> None:
        self.history.append(Step(time=time.monotonic(), text=what, sources=_sources()))
        if not (holds or self._waiter.is_skipping):
            raise Nonconformance(what, str(observed))

    def expect_never(
        self,
        what: str,
        violation: Callable[[], object],
        within: Deadline | float,
        *,
        until: tuple[str, Callable[[], object]] | None = None,
    ) -> None:
        """Fails with the violation's text as soon as it has any. It should read recorded history.

        The window lasts until the build has run for `within`, or ends at `until`: (a description, a probe), such
        as two observed rounds. An `until` that never comes leaves no verdict, and so does a hole in the history.
        """
        within = Deadline.of(within)
        with self._waiter.step(what, within, _sources()):
            if self._waiter.is_skipping:
                return
            if until:
                awaited, is_reached = until
                self._expect_never_until(f"{what}, until {awaited}", violation, awaited, is_reached, within)
            elif found := self._waiter.until(violation, within, is_window=True):
                raise Nonconformance(f"{what}, for {within}", str(found))
            if hole := trust.first_hole(self.history):
                raise HarnessError(f"the record has a hole, so it cannot show that {what}: {hole.reason}")

    @contextlib.contextmanager
    def prerequisite(self, requirement_id: str) -> Iterator[None]:
        """For set-up that another requirement asks of the build. A build that lacks it fails, blocked by that one."""
        token = _is_setting_up.set(True)
        try:
            yield
        except GaveUp as error:
            failure = error.as_failure()
            failure.blocked_by = requirement_id
            raise failure from error
        except Nonconformance as failure:
            failure.blocked_by = failure.blocked_by or requirement_id
            raise
        finally:
            _is_setting_up.reset(token)

    def _expect_never_until(
        self,
        expected: str,
        violation: Callable[[], object],
        awaited: str,
        is_reached: Callable[[], object],
        within: Deadline,
    ) -> None:
        within = self._waiter.deadline(within)
        found, has_ended = self._until_either(violation, is_reached, within)
        if found:
            raise Nonconformance(expected, str(found))
        if not has_ended:
            raise GaveUp(awaited, within)

    def _until_either(
        self, probe: Callable[[], T | None], is_over: Callable[[], object], within: Deadline
    ) -> tuple[T | None, bool]:
        """The probe's value, and whether `is_over` ended the wait. The probe has the last word."""
        check_probe(probe)
        found: T | None = None

        def has_ended() -> bool:
            nonlocal found
            found = probe()
            return bool(found or is_over())

        if not self._waiter.until(has_ended, within) or found:
            return found, False
        self._waiter.monitor.catch_up()
        return probe(), True


def _sources() -> tuple[str, ...]:
    return () if _is_setting_up.get() else sources.of_judgement()
