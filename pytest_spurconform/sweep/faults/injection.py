"""Carries out one plan on a trial. Each kind of fault is a subclass."""

import contextlib
import threading
import time
from collections.abc import Callable, Collection, Iterator
from typing import Any, ClassVar

from pytest_spurconform._base.errors import Nonconformance, NotStarted
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import Call, Fault
from pytest_spurconform.oracles import rest
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.sweep import locks
from pytest_spurconform.sweep.clean_run import CleanRun, Trigger
from pytest_spurconform.sweep.plan import SweepPlan
from pytest_spurconform.testing.trial import Trial

_REACTED_SECONDS = 1  # at rest for this long, the build has done what it will do at once
_LONGEST_REACTION = Deadline(5, "a fault's length")


class Injection:
    """In force inside its `with` block, which ends once the fault is over or can no longer begin."""

    may_exit: ClassVar[bool] = False
    """A correct build may answer this fault by exiting."""

    def __init__(self, plan: SweepPlan, trial: Trial, ignored: Collection[str] = ()) -> None:
        self.proof: str | None = None
        """Set once the fault has fired."""
        self.is_skipping = False
        """The scenario's waits are for something that this fault keeps from happening."""
        self.has_begun = False
        self.ended_at = 0.0
        self._parts_under_way: list[None] = []
        self._plan = plan
        self._trial = trial
        self._ignored = ignored
        self._component = trial.deployment[plan.component]
        self._waiter = trial.deployment.context.waiter
        self._threads: list[threading.Thread] = []
        self._is_over = False
        self._error: Exception | None = None

    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        """Where in that run this fault could go."""
        raise NotImplementedError

    @property
    def is_busy(self) -> bool:
        return bool(self._parts_under_way)

    def arm(self) -> None:
        raise NotImplementedError

    def before_step(self) -> None:
        """The scenario begins one of its waits."""

    def after_step(self, step: str, occurrence: int) -> None:
        """The scenario has got past one of its waits."""

    def excuses(self, symptom: Symptom) -> bool:
        """Whether a correct build, too, may show that after this fault."""
        if symptom.kind == "exit":  # a new process is one way for a peer to connect again
            return self.may_exit or symptom.subject != self._plan.component
        return symptom.kind == "alarm"

    def __enter__(self) -> None:
        self.arm()

    def __exit__(self, *exception: object) -> None:
        try:
            self._trial.deployment.flush()
        finally:
            self._is_over = True
            self._trial.history.notify()
        for thread in self._threads:
            thread.join()
        if self._error:
            raise self._error

    def _note_begin(self) -> None:
        self.has_begun = True
        fault = Fault(time=time.monotonic(), text=str(self._plan), component=self._plan.component)
        self._trial.history.append(fault)

    @contextlib.contextmanager
    def _under_way(self) -> Iterator[None]:
        self._parts_under_way.append(None)
        try:
            yield
        except NotStarted as error:
            raise Nonconformance(f"{self._plan.component} runs again", str(error)) from error
        finally:
            self.ended_at = time.monotonic()
            self._parts_under_way.pop()

    def _in_background(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._error = error

        thread = threading.Thread(target=guarded, daemon=True)
        self._threads.append(thread)
        thread.start()

    def _let_react(self) -> None:
        began = time.monotonic()

        def has_reacted() -> bool:
            seconds = rest.seconds_at_rest(self._trial.history, began, time.monotonic(), self._ignored)
            return seconds >= _REACTED_SECONDS

        self._waiter.until(has_reacted, _LONGEST_REACTION)

    def _kill(self, replica: Replica, meanwhile: Callable[[], None] = lambda: None) -> float:
        """Returns when that was, once the next process runs."""
        killed = time.monotonic()
        replica.restart()
        meanwhile()
        if self._component.replicas == [replica]:
            locks.release(self._component)
        return killed

    def _kill_and_revive(self, replica: Replica, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Returns once the next process is as ready as this one was."""
        was_ready = replica.is_ready
        was_watching = bool(replica.api.watches())
        killed = self._kill(replica, meanwhile)

        def is_back() -> bool:
            # With no readiness probe, a process is ready long before it has begun to work.
            has_begun = not was_watching or replica.api.calls(verb=["get", "list", "watch"], since=killed)
            return bool(has_begun) and (replica.is_ready or not was_ready)

        self._component.wait(f"{replica} to be back", is_back)


class TrafficInjection(Injection):
    """A fault at one call or watch event."""

    hit: Call | None = None

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        """`tap` is the component's `grpc` if there is a method, and else its `api`."""
        raise NotImplementedError

    def follow_up(self, rule: Rule, call: Call) -> None:
        self.proof = f"it hit {call.subject}"

    def arm(self) -> None:
        match = dict(self._plan.call or self._plan.event or {})
        method = [match.pop("method")] if "method" in match else []
        tap = self._component.grpc if method else self._component.api
        rule = self.make_rule(tap, *method, **match, times=1, skip=self._plan.occurrence - 1, must_fire=False)
        self._in_background(lambda: self._follow(rule))

    def _follow(self, rule: Rule) -> None:
        history = self._trial.history
        with rule:
            revision = history.revision
            while not (rule.calls or self._is_over):
                history.wait_for_change(revision, 1)
                revision = history.revision
            if rule.fired:
                self.hit = rule.calls[0]
                self._note_begin()
                with self._under_way():
                    self.follow_up(rule, self.hit)


class StepInjection(Injection):
    """A fault between two steps of the scenario."""

    def inject(self) -> None:
        raise NotImplementedError

    def arm(self) -> None:
        self.after_step("", 1)

    def after_step(self, step: str, occurrence: int) -> None:
        if (step, occurrence) == (self._plan.step, self._plan.occurrence) and self._component.replicas:
            self._note_begin()
            with self._under_way():
                self.inject()

    def _end_later(self, held: contextlib.ExitStack, wait: Callable[[], object]) -> None:
        """Leaves the fault in force while the scenario goes on."""

        def end() -> None:
            with self._under_way(), held:
                wait()

        self._in_background(end)
