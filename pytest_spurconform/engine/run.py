"""One run under way. It follows the scenario's steps and puts in the fault. It judges nothing."""

import contextlib
import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from pytest_spurconform._base.errors import GaveUp, Nonconformance
from pytest_spurconform.engine import faults, points, symptoms
from pytest_spurconform.engine.faults.injection import TrafficInjection
from pytest_spurconform.engine.gate import Gate
from pytest_spurconform.engine.recording import END, LOOP_SECONDS, Job
from pytest_spurconform.engine.waiting import SECONDS_A_LOOK, Lack, Neighbours, Wait, Waiting
from pytest_spurconform.history.records import ApiCall, Step, StepEnded
from pytest_spurconform.history.waiter import Guide
from pytest_spurconform.oracles import rest
from pytest_spurconform.oracles.noise import without_names

T = TypeVar("T")


class Company(Neighbours, Protocol):
    """What a run needs of its batch."""

    gate: Gate

    def turn(self, run: "Run") -> contextlib.AbstractContextManager[None]: ...
    def add_scope(self, run: "Run") -> str: ...
    def belong_to(self, run: "Run") -> None: ...


class Run(Waiting, Guide):
    batch: Company

    def __init__(self, job: Job, batch: Company, *, is_twin: bool = False) -> None:
        super().__init__(job, batch)
        self.lease = batch.stage.lease
        self.scope: dict[str, Any] = {}
        self.matched_at = 0.0
        """When it was first seen to end as its baselines do."""
        self.is_over = False
        self._is_twin = is_twin
        self._counts: Counter[str] = Counter()
        self._step_began = self.step_ended = time.monotonic()
        self._is_overdue = False
        self._has_left = False

    @property
    def has_gone_wrong(self) -> bool:
        """The build may have been left in a state that the next run must not meet."""
        return bool(self.recording.failed_step or (self.recording.proof and not self.matched_at))

    @contextlib.contextmanager
    def disturbed(self) -> Iterator[None]:
        """Around the scenario's actions. It ends once the fault is over and things have settled."""
        plan = self._job.plan
        if plan:
            is_scoped = points.is_scoped(plan, self._expected.baselines[self._job.scenario.name])
            self.scope = {"scope": self.recording.scope} if is_scoped else {}
            self._injection = faults.KINDS[plan.fault](plan, self)
        self.trial.deployment.flush()
        self.step_ended = time.monotonic()
        self._history.append(StepEnded(time=self.step_ended, text=""))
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

    def _step_of(self, what: str, late_seconds: float = 0) -> StepEnded:
        text = without_names(what)
        if not (self._job.plan and self._job.plan.step == text):  # a saved plan may hold the words unhidden
            text = without_names(self._stage.hide(what))
        self._counts[text] += 1
        return StepEnded(time=math.inf, text=text, occurrence=self._counts[text], late_seconds=late_seconds)

    def _end_step(self, step: StepEnded) -> None:
        self.step_ended = step.time = time.monotonic()
        self._history.append(step)
        if self._injection:
            self._injection.after_step(step.text, step.occurrence)
        self._keep_pace()

    def _keep_pace(self) -> None:
        """Goes on no sooner than the run whose delays it has."""
        done = len(self.recording.steps)
        for seconds in self._job.delays[done - 1 : done]:
            self.pause(seconds - (time.monotonic() - self.step_ended))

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
                found = itertools.chain(found, (loop for loop in loops if loop.key not in usual))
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
            time.sleep(SECONDS_A_LOOK)

    @property
    def trailing_seconds(self) -> float:
        """For how long after a step the build may be silent, and yet go on working."""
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
        while time.monotonic() < self.step_ended + LOOP_SECONDS and rest.has_written(
            self._history, time.monotonic() - self._stage.still
        ):
            self.pause(SECONDS_A_LOOK)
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
        # A further create with a generated name shows no retry: it may be of a sibling, in the same pass.
        while not (has_a_fixed_name and rest.is_answered(self._history, hit, by_its_like=False)):
            if self._seconds_since(began, for_a_deadline=True) > self._timings["recovery"].seconds:
                return
            self.pause(SECONDS_A_LOOK * 5)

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
