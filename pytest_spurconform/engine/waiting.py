"""How a run waits for the build. Only time in which the build could work counts."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.engine.faults.injection import Injection
from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.engine.stage import Stage
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Observed, Output, Record, Stall, Step
from pytest_spurconform.history.stalls import stalled_seconds
from pytest_spurconform.oracles import leaders, objects, permissions, work
from pytest_spurconform.testing.trial import Trial

Lack = Callable[[], str | None]
"""Says what is not yet as it should be."""
SECONDS_A_LOOK = 0.04
_SECONDS_BETWEEN_QUESTIONS = 2  # while nothing new is recorded, or things do not settle
_RUNS_A_LOOK = 8  # more look less often, to leave the processor to the build
_LONGEST_REACTION = 5
_CRASHES_OF_A_LOOP = 3
_DENIALS_OF_A_DEAD_END = 8  # no wait brings a permission


class Neighbours(Protocol):
    """What a wait needs to know of its batch."""

    stage: Stage
    trial: Trial
    trouble: HarnessError | None
    crashes: list[float]
    is_alone: bool
    looking: contextlib.AbstractContextManager[bool]
    """Many runs that compare at once would leave no time for the threads that record."""

    @property
    def is_in_doubt(self) -> bool: ...
    @property
    def stirred_at(self) -> float: ...
    @property
    def changed_at(self) -> float: ...
    @property
    def busy_at(self) -> float: ...
    @property
    def advanced_at(self) -> float: ...


class Abandoned(Exception):
    """The run's samples crashed the build, and have been taken away."""


@dataclass(frozen=True)
class Wait:
    problem: str | None
    late_seconds: float = 0
    waited: str = ""


class Waiting:
    def __init__(self, job: Job, batch: Neighbours) -> None:
        self.recording = Recording(job, History().since(batch.trial.history.start), names.fresh(""))
        self.batch = batch
        self.trial = batch.trial
        self.latest: dict[str, Observed] = {}
        self.changed_at = 0.0
        self.called_at = 0.0
        self.advanced_at = 0.0
        """When the build last did work for it that ended a wait."""
        self.heard_at = 0.0
        """When the build last made a call or logged a line about this copy."""
        self.on_abandon: Callable[[], None] = lambda: None
        self._job = job
        self._stage = batch.stage
        self._expected = batch.stage.expected
        self._timings = batch.trial.deployment.timings
        self._history = self.recording.history
        self._injection: Injection | None = None
        self._news = 0  # counts what was recorded of this copy
        self._is_abandoned = False
        self._has_waited_out = False
        self._patience = max(self._stage.quiet, self._expected.longest_silence(job.scenario.name) * 1.5)

    def notice(self, record: Record, *, is_own: bool) -> None:
        self._history.append(record)
        self._news += is_own or isinstance(record, Observed)
        if is_own and isinstance(record, ApiCall | Output):
            self.heard_at = max(self.heard_at, record.time)
        if isinstance(record, Observed) and objects.is_state(record):
            before = self.latest.get(record.uid)
            self.latest[record.uid] = record
            if objects.changed_by(record, before, self._expected.unsettled + self._expected.ignored):
                self.changed_at = record.time
        elif isinstance(record, ApiCall) and (
            is_own or (self.batch.is_alone and not leaders.is_chatter(record))
        ):
            self.called_at = record.time

    def abandon(self) -> None:
        self._is_abandoned = True
        self.on_abandon()

    def settle(
        self,
        lack: Lack = lambda: None,
        within: Deadline | None = None,
        *,
        window: float = 0,
        is_owed: bool = True,
    ) -> Wait:
        """The one wait. It ends when nothing has changed for the window and nothing is lacking, or in vain.

        That is after `within` in a patient run. In any other, or unless it `is_owed`, it is once the build is idle.
        """
        began = time.monotonic()
        reaction = self._timings["reaction"].seconds
        within = within or self._timings["reaction"] + self._timings["recovery"]
        window = window or self._stage.still
        is_overdue = is_asleep = False
        asked = (-1, 0.0)
        problem: str | None = None
        while True:
            self._check()
            waited = self._seconds_since(began, for_a_deadline=True)
            # With one worker, a build that gets on with other copies has yet to come to this one.
            lost = waited if is_asleep else min(waited, time.monotonic() - self.batch.advanced_at)
            is_quiet = self._has_been_quiet(began, window)
            if is_quiet or waited > reaction + window:
                has_news = is_quiet and self._news != asked[0]
                if has_news or time.monotonic() - asked[1] > _SECONDS_BETWEEN_QUESTIONS:
                    with self.batch.looking:
                        asked = (self._news, time.monotonic())
                        problem = lack()
                if not problem:
                    self.advanced_at = max(self.advanced_at, self.changed_at)
                    return Wait(None, waited if is_overdue else 0)
                is_overdue |= self._has_been_quiet(began, self._patience, everywhere=True)
                is_idle = is_overdue or lost > max(reaction, self._patience) * 2
                if is_idle and not (is_owed and self._is_patient):
                    return Wait(problem, waited=f"{waited:.0f} s, until nothing changed any more")
                if is_overdue:
                    self._announce(problem, began, self._after_a_sleep(began) or within)
            if lost > within.seconds and not is_asleep and (longer := self._after_a_sleep(began)):
                within = longer
                is_asleep = True
            crashes = sum(when > max(began, self.recording.fault_ended) for when in self.batch.crashes)
            if lost > within.seconds or (self.batch.is_alone and crashes >= _CRASHES_OF_A_LOOP):
                self._stage.observer.catch_up()
                return Wait(lack(), waited=str(within))
            time.sleep(SECONDS_A_LOOK * max(1 + 4 * is_overdue, self._job.among / _RUNS_A_LOOK))

    def pause(self, seconds: float) -> None:
        """Lets the build run for that long."""
        began = time.monotonic()
        while (
            self._seconds_since(began) < seconds
            and time.monotonic() < began + seconds + self._timings["startup"].seconds
        ):
            self._check()
            time.sleep(SECONDS_A_LOOK)

    def let_react(self) -> None:
        """Returns once the build has done what it will do at once, for all of the batch."""
        began = time.monotonic()
        longest = _LONGEST_REACTION if self.batch.is_alone else self._timings["reaction"].seconds
        while time.monotonic() < began + longest:
            if (
                self._seconds_since(max(began, self.batch.changed_at, self.batch.stirred_at))
                >= self._stage.still
            ):
                return
            time.sleep(SECONDS_A_LOOK)

    @property
    def _is_patient(self) -> bool:
        if not self._job.is_patient or self._has_waited_out or self.batch.is_in_doubt:
            return False
        denials = filter(permissions.is_denied, work.calls(self._history, self.changed_at))
        return len(list(denials)) < _DENIALS_OF_A_DEAD_END

    def _after_a_sleep(self, began: float) -> Deadline | None:
        """For a build that may have put off its retry. That of a write which was refused for good fares no better."""
        reaction = self._timings["reaction"]
        if not self._stage.sleep or self.called_at >= began + reaction.seconds:
            return None
        is_in_vain = not self._job.plan and work.refused_writes(self._history, self._history.start)
        return None if is_in_vain else self._stage.sleep + reaction

    def _announce(self, problem: str, began: float, within: Deadline) -> None:
        """For the line that tells of a slow step."""
        first_line = problem.partition("\n")[0]
        what = f"{first_line}; a slow build gets up to {within}"
        self.trial.deployment.context.waiter.current_step = Step(time=began, text=what)

    def _check(self) -> None:
        # One crash settles it for a generated spec, and each further one would cost a wait for the Lease.
        is_a_plain_try = self.batch.is_alone and self._job.scenario.is_generated and not self._job.plan
        if self._is_abandoned or (is_a_plain_try and self.batch.crashes):
            raise Abandoned
        if self.batch.trouble:
            raise HarnessError(str(self.batch.trouble))
        if self._injection and self._injection.failure:
            raise self._injection.failure

    def _seconds_since(self, start: float, *, for_a_deadline: bool = False) -> float:
        """In which the build could work, with no fault in force."""
        now = time.monotonic()
        if for_a_deadline:
            start = (
                now if self._injection and self._injection.is_busy else max(start, self.recording.fault_ended)
            )
        stalls = self.trial.history.since(max(start, now - _LONGEST_REACTION * 4)).spans(Stall)
        counted = [stall for stall in stalls if not (for_a_deadline and stall.cause == "down")]
        return now - start - stalled_seconds(counted, start, now)

    def _has_been_quiet(self, began: float, seconds: float, *, everywhere: bool = False) -> bool:
        if self._injection and self._injection.is_busy:
            return False
        start = max(began, self.batch.busy_at if everywhere else self.changed_at, self.recording.fault_ended)
        return (
            time.monotonic() - start >= seconds
            and self._seconds_since(max(start, self.batch.stirred_at)) >= seconds
        )
