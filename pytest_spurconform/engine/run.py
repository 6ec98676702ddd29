"""One run under way. It follows the scenario's steps, puts in the fault and waits. It judges nothing."""

import contextlib
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import GaveUp, HarnessError, Nonconformance
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.engine import faults, points, symptoms
from pytest_spurconform.engine.faults.injection import Injection, TrafficInjection
from pytest_spurconform.engine.gate import Gate
from pytest_spurconform.engine.recording import END, LOOP_SECONDS, Job, Recording
from pytest_spurconform.engine.stage import Stage
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Observed, Record, Stall, Step, StepEnded
from pytest_spurconform.history.stalls import stalled_seconds
from pytest_spurconform.history.waiter import Guide
from pytest_spurconform.oracles import leaders, objects, rest
from pytest_spurconform.oracles.noise import without_names
from pytest_spurconform.testing.trial import Trial

T = TypeVar("T")
Lack = Callable[[], str | None]
"""Says what is not yet as it should be."""
_SECONDS_A_LOOK = 0.04
_SECONDS_BETWEEN_QUESTIONS = 2  # while nothing new is recorded
_LONGEST_REACTION = 5
_CRASHES_OF_A_LOOP = 3


class Company(Protocol):
    """What a run needs of its batch."""

    stage: Stage
    trial: Trial
    gate: Gate
    trouble: HarnessError | None
    crashes: list[float]
    is_alone: bool

    @property
    def is_in_doubt(self) -> bool: ...
    @property
    def stirred_at(self) -> float: ...
    @property
    def changed_at(self) -> float: ...
    @property
    def busy_at(self) -> float: ...
    def turn(self, run: "Run") -> contextlib.AbstractContextManager[None]: ...
    def add_scope(self, run: "Run") -> str: ...
    def belong_to(self, run: "Run") -> None: ...


class Abandoned(Exception):
    """The run's samples crashed the build, and have been taken away."""


@dataclass(frozen=True)
class Wait:
    problem: str | None
    late_seconds: float = 0
    waited: str = ""


class Run(Guide):
    def __init__(self, job: Job, batch: Company, *, is_twin: bool = False) -> None:
        self.recording = Recording(job, History().since(batch.trial.history.start), names.fresh(""))
        self.batch = batch
        self.trial = batch.trial
        self.lease = batch.stage.lease
        self.scope: dict[str, Any] = {}
        self.changed_at = 0.0
        self.called_at = 0.0
        self.matched_at = 0.0
        """When it was first seen to end as its baselines do."""
        self.is_over = False
        self.on_abandon: Callable[[], None] = lambda: None
        self._job = job
        self._is_twin = is_twin
        self._stage = batch.stage
        self._expected = batch.stage.expected
        self._timings = batch.trial.deployment.timings
        self._history = self.recording.history
        self._injection: Injection | None = None
        self.latest: dict[str, Observed] = {}
        self._counts: Counter[str] = Counter()
        self._step_began = self._step_ended = time.monotonic()
        self._is_overdue = False
        self._news = 0  # counts what was recorded of this copy
        self._is_abandoned = False
        self._has_left = False
        self._has_waited_out = False
        self._patience = max(self._stage.quiet, self._expected.longest_silence(job.scenario.name) * 1.5)

    def notice(self, record: Record, *, is_own: bool) -> None:
        self._history.append(record)
        self._news += is_own or isinstance(record, Observed)
        if isinstance(record, Observed) and objects.is_state(record):
            before = self.latest.get(record.uid)
            self.latest[record.uid] = record
            if objects.changed_by(record, before, self._expected.unsettled + self._expected.ignored):
                self.changed_at = record.time
        elif isinstance(record, ApiCall) and (
            is_own or (self.batch.is_alone and not leaders.is_chatter(record))
        ):
            self.called_at = record.time

    @property
    def has_gone_wrong(self) -> bool:
        """The build may have been left in a state that the next run must not meet."""
        return bool(self.recording.failed_step or (self.recording.proof and not self.matched_at))

    def abandon(self) -> None:
        self._is_abandoned = True
        self.on_abandon()

    @contextlib.contextmanager
    def disturbed(self) -> Iterator[None]:
        """Around the scenario's actions. It ends once the fault is over and things have settled."""
        plan = self._job.plan
        if plan:
            is_scoped = points.is_scoped(plan, self._expected.baselines[self._job.scenario.name])
            self.scope = {"scope": self.recording.scope} if is_scoped else {}
            self._injection = faults.KINDS[plan.fault](plan, self)
        self.trial.deployment.flush()
        self._step_ended = time.monotonic()
        self._history.append(StepEnded(time=self._step_ended, text=""))
        try:
            with self._injection or contextlib.nullcontext():
                self._keep_pace()
                yield
                self._await_a_trailing_fault()
            if not self._is_twin:  # which must be whole before a fault that all share
                self._leave()
            self._end()
        except GaveUp as error:
            if not plan:
                raise
            raise error.as_failure() from error  # the baselines got past this wait, so the build owes it
        finally:
            if self.is_skipping:  # the scenario cannot do without what was hidden
                self.recording.proof = None

    def close(self, failure: Nonconformance | None = None) -> None:
        if failure:
            what, _, within = failure.expected.partition(", within ")
            step = StepEnded(
                time=time.monotonic(), text=without_names(what), problem=failure.observed, waited=within
            )
            self._history.append(step)
        self._leave()
        self.is_over = True

    # For a scenario that is data.

    def step(self, what: str, lack: Lack, *, is_silent: bool = False) -> None:
        """A wait that the build must end. One that `is_silent` leaves no injection point behind it."""
        if not is_silent:
            self.before_step()
        if self.is_skipping:
            return
        self._history.append(Step(time=time.monotonic(), text=what))
        wait = self.settle(lack, self._timings["settle"] + self._timings["recovery"])
        if wait.problem:
            raise Nonconformance(f"{what}, within {wait.waited}", wait.problem)
        if not is_silent:
            self._end_step(self._after_the_retry(self._step_of(what, wait.late_seconds)))

    def attempt(self, what: str, lack: Lack) -> str | None:
        """A wait that the build need not end. Returns what is lacking once it is idle."""
        self.before_step()
        problem = self.settle(lack, is_owed=False).problem
        self._end_step(self._step_of(what))
        return problem

    def compare(self, like: str) -> None:
        """Waits for things to be as that scenario's baselines left them, and notes the moment for the verdict."""
        self.before_step()
        step = replace(self._step_of("things are as they are by another path"), like=like)
        wait = self._await_likeness(step)
        self._end_step(replace(step, late_seconds=wait.late_seconds, waited=wait.waited))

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
        sleep = self._stage.sleep
        is_overdue = False
        asked = (-1, 0.0)
        problem: str | None = None
        while True:
            self._check()
            waited = self._seconds_since(began, for_a_deadline=True)
            if self._has_been_quiet(began, window) or waited > reaction + window:
                if self._news != asked[0] or time.monotonic() - asked[1] > _SECONDS_BETWEEN_QUESTIONS:
                    asked = (self._news, time.monotonic())
                    problem = lack()
                if not problem:
                    return Wait(None, waited if is_overdue else 0)
                is_overdue |= self._has_been_quiet(began, self._patience, everywhere=True)
                is_idle = is_overdue or waited > max(reaction, self._patience) * 2
                if is_idle and not (is_owed and self._is_patient):
                    return Wait(problem, waited=f"{waited:.0f} s, until nothing changed any more")
                if is_overdue:
                    self._announce(problem, began, sleep + self._timings["reaction"] if sleep else within)
            if waited > within.seconds and sleep and self.called_at < began + reaction:
                within, sleep = sleep + self._timings["reaction"], None
            crashes = sum(when > max(began, self.recording.fault_ended) for when in self.batch.crashes)
            if waited > within.seconds or (self.batch.is_alone and crashes >= _CRASHES_OF_A_LOOP):
                self._stage.observer.catch_up()
                return Wait(lack(), waited=str(within))
            time.sleep(_SECONDS_A_LOOK * (1 + 4 * is_overdue))

    def pause(self, seconds: float) -> None:
        """Lets the build run for that long."""
        began = time.monotonic()
        while (
            self._seconds_since(began) < seconds
            and time.monotonic() < began + seconds + self._timings["startup"].seconds
        ):
            self._check()
            time.sleep(_SECONDS_A_LOOK)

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
            time.sleep(_SECONDS_A_LOOK)

    def together(self, action: Callable[[], T]) -> T:
        return self.batch.gate.together(action)

    # For a scenario that is a test, whose waits ask their guide.

    @property
    def is_skipping(self) -> bool:  # type: ignore[override]
        return bool(self._injection and self._injection.is_skipping)

    def before_step(self) -> None:
        if self._injection:
            self._injection.before_step()
        self._step_began = time.monotonic()
        self._is_overdue = False

    def after_step(self, what: str) -> None:
        self._end_step(self._step_of(what, time.monotonic() - self._step_began if self._is_overdue else 0))

    def is_hopeless(self) -> bool:
        if not (self._injection and self._injection.has_begun):
            return False
        self._is_overdue |= self._has_been_quiet(self._step_began, self._patience)
        return bool(self._injection.failure) or (self._is_overdue and not self._is_patient)

    @property
    def _is_patient(self) -> bool:
        return self._job.is_patient and not (self._has_waited_out or self.batch.is_in_doubt)

    def _announce(self, problem: str, began: float, within: Deadline) -> None:
        """For the line that tells of a slow step."""
        first_line = problem.partition("\n")[0]
        what = f"{first_line}; a slow build gets up to {within}"
        self.trial.deployment.context.waiter.current_step = Step(time=began, text=what)

    def _check(self) -> None:
        if self._is_abandoned:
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

    def _step_of(self, what: str, late_seconds: float = 0) -> StepEnded:
        text = without_names(what)
        if not (self._job.plan and self._job.plan.step == text):  # a saved plan may hold the words unhidden
            text = without_names(self._stage.hide(what))
        self._counts[text] += 1
        return StepEnded(time=math.inf, text=text, occurrence=self._counts[text], late_seconds=late_seconds)

    def _end_step(self, step: StepEnded) -> None:
        self._step_ended = step.time = time.monotonic()
        self._history.append(step)
        if self._injection:
            self._injection.after_step(step.text, step.occurrence)
        self._keep_pace()

    def _keep_pace(self) -> None:
        """Goes on no sooner than the run whose delays it has."""
        done = len(self.recording.steps)
        for seconds in self._job.delays[done - 1 : done]:
            self.pause(seconds - (time.monotonic() - self._step_ended))

    def _leave(self) -> None:
        if not self._has_left:
            self._has_left = True
            self.batch.gate.leave()

    def _after_the_retry(self, step: StepEnded) -> StepEnded:
        """A build that backs off only seems to be done. The next edit would hide what it then does, or fails to do."""
        hit = self.recording.hit
        if not hit or self.recording.fault not in ("error", "lost-reply", "conflict") or self._has_waited_out:
            return step
        compared = replace(step, like=self._job.scenario.name)
        wait = self._await_likeness(
            compared, unless=lambda: rest.is_answered(self._history, hit, by_its_like=True)
        )
        self._has_waited_out = bool(wait.problem)
        return replace(
            compared if wait.problem else step,
            late_seconds=max(step.late_seconds, wait.late_seconds),
            waited=wait.waited,
        )

    def _await_likeness(self, step: StepEnded, unless: Callable[[], bool] = bool, window: float = 0) -> Wait:
        is_own = step.like == self._job.scenario.name

        def lack() -> str | None:
            if unless():
                return None
            found = symptoms.departures(self.recording, step, self._expected)
            if step.text == END and (
                loops := symptoms.loops(self.recording, time.monotonic(), self._expected.not_compared)
            ):
                usual = symptoms.usual_keys(self.recording, self._expected)
                found += [loop for loop in loops if loop.key not in usual]
            return next((one.text for one in found if is_own or one.kind in self._job.kinds), None)

        return self.settle(lack, window=window) if window or lack() or not is_own else Wait(None)

    def _await_a_trailing_fault(self) -> None:
        """A build may go on working after the last step, as when it tidies up behind a deleted object."""
        injection = self._injection
        if injection:
            injection.before_step()
        if isinstance(injection, TrafficInjection) and not injection.has_begun:
            self.settle(
                lambda: None if injection.has_begun else "it has not fired",
                window=self.trailing_seconds,
                is_owed=False,
            )
        while injection and injection.is_busy:
            self._check()
            time.sleep(_SECONDS_A_LOOK)

    @property
    def trailing_seconds(self) -> float:
        """For how long the build may go on working after a step."""
        usual = self._expected.trailing_seconds(self._job.scenario.name) * 1.5
        return max(self._stage.still, min(usual, self._timings["reaction"].seconds))

    def _end(self) -> None:
        recording = self.recording
        step = StepEnded(time=math.inf, text=END)
        if self._is_twin or (self._job.plan and recording.proof):
            self._await_a_repeated_create()
            step.like = self._job.scenario.name
            wait = self._await_likeness(step, window=self.trailing_seconds)
            step.late_seconds = wait.late_seconds
            step.waited = wait.waited
            self.matched_at = 0 if wait.problem else time.monotonic()
        elif not self._job.plan:
            self._look_with_no_fault()
        # Writes that change nothing leave things settled, and may be a loop all the same.
        while time.monotonic() < self._step_ended + LOOP_SECONDS and rest.has_written(
            self._history, time.monotonic() - self._stage.still
        ):
            self.pause(_SECONDS_A_LOOK)
        step.time = time.monotonic()
        self._history.append(step)

    def _await_a_repeated_create(self) -> None:
        """After a lost reply all looks well, until the build's backoff ends and it makes the object a second time."""
        hit = self.recording.hit
        if self.recording.fault != "lost-reply" or not isinstance(hit, ApiCall) or hit.verb != "create":
            return
        usual = [
            {without_names(call.name) for call in baseline.history.of(ApiCall) if call.verb == "create"}
            for baseline in self._expected.baselines[self._job.scenario.name]
        ]
        has_a_fixed_name = bool(hit.name) and all(without_names(hit.name) in found for found in usual)
        began = hit.time
        while not rest.is_answered(self._history, hit, by_its_like=not has_a_fixed_name):
            if self._seconds_since(began, for_a_deadline=True) > self._timings["recovery"].seconds:
                return
            self.pause(_SECONDS_A_LOOK * 5)

    def _look_with_no_fault(self) -> None:
        window = (
            self.trailing_seconds
            if self._job.scenario.is_generated
            else max(self.trailing_seconds, self._stage.quiet)
        )
        if self._job.is_thorough:
            window = max(window, min(self._timings["reaction"].seconds, self._timings["recovery"].seconds))
        began = time.monotonic()
        self.settle(window=window)
        if time.monotonic() - self.changed_at < window:
            start = began + (time.monotonic() - began) / 3
            found = rest.changing_fields(
                self._history, lambda when: when >= start, self._expected.not_compared
            )
            self.recording.unsettled = sorted(found)
