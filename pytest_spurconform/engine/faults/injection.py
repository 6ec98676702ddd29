"""Carries out one plan in one run. Each kind of fault is a subclass."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Protocol, TypeVar

from pytest_spurconform._base.errors import Nonconformance, NotStarted
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.engine import locks
from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.engine.points import Baseline, Trigger
from pytest_spurconform.engine.recording import Recording
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import Call, Fault
from pytest_spurconform.testing.leadership import Leadership
from pytest_spurconform.testing.trial import Trial

T = TypeVar("T")
_SECONDS_BETWEEN_LOOKS = 0.02


class Host(Protocol):
    """What a fault needs of its run."""

    recording: Recording
    trial: Trial
    lease: str | None
    scope: dict[str, Any]
    """Added to a rule, it spares the other copies."""

    def together(self, action: Callable[[], T]) -> T:
        """Waits for the batch's other runs. One of them takes the action, and all get its result."""

    def let_react(self) -> None:
        """Returns once the build has done what it will do at once."""


class Injection:
    """In force inside its `with` block, which ends once the fault is over or can no longer begin."""

    sharing: ClassVar[str | None] = None
    """Runs whose faults have the same can be in one batch. With "", the fault hits only its own copy."""
    needs_a_follower: ClassVar[bool] = False

    def __init__(self, plan: SweepPlan, host: Host) -> None:
        self.is_skipping = False
        """The scenario's waits are for something that this fault keeps from happening."""
        self.failure: Exception | None = None
        self._parts_under_way: list[None] = []
        self._plan = plan
        self._host = host
        self._recording = host.recording
        self._trial = host.trial
        self._component = host.trial.deployment[plan.component]
        self._waiter = host.trial.deployment.context.waiter
        self._threads: list[threading.Thread] = []
        self._is_over = threading.Event()

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        """Where in that run this fault could go."""
        raise NotImplementedError

    @property
    def has_begun(self) -> bool:
        return bool(self._recording.fault_began)

    @property
    def is_busy(self) -> bool:
        return bool(self._parts_under_way)

    def arm(self) -> None:
        raise NotImplementedError

    def before_step(self) -> None:
        """The scenario begins one of its waits."""

    def after_step(self, step: str, occurrence: int) -> None:
        """The scenario has got past one of its waits."""

    def __enter__(self) -> None:
        self.arm()

    def __exit__(self, *exception: object) -> None:
        try:
            self._trial.deployment.flush()
        finally:
            self._is_over.set()
        for thread in self._threads:
            thread.join()
        if self.failure:
            raise self.failure

    def _note_begin(self) -> None:
        self._recording.fault_began = time.monotonic()
        fault = Fault(time=time.monotonic(), text=str(self._plan), component=self._plan.component)
        self._recording.history.append(fault)

    def _prove(self, proof: str) -> None:
        self._recording.proof = proof

    def _election(self) -> Leadership:
        return Leadership(self._component, self._host.lease)

    @contextlib.contextmanager
    def _under_way(self) -> Iterator[None]:
        self._parts_under_way.append(None)
        try:
            yield
        except NotStarted as error:
            self._prove(self._recording.proof or "its process was ended")
            raise Nonconformance(f"{self._plan.component} runs again", str(error)) from error
        finally:
            self._recording.fault_ended = time.monotonic()
            self._parts_under_way.pop()

    def _in_background(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self.failure = error

        thread = threading.Thread(target=guarded, daemon=True)
        self._threads.append(thread)
        thread.start()

    def _kill(self, replica: Replica, meanwhile: Callable[[], None] = lambda: None) -> float:
        """Returns when that was, once the next process runs."""
        killed = time.monotonic()
        replica.restart()
        meanwhile()
        if self._component.replicas == [replica]:
            locks.release(self._component)
        else:
            locks.release_of(self._component, replica, killed)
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

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        """`tap` is the component's `grpc` if there is a method, and else its `api`."""
        raise NotImplementedError

    def follow_up(self, rule: Rule, call: Call) -> None:
        self._prove(f"it hit {call.subject}")

    def arm(self) -> None:
        match = (self._plan.call or self._plan.event or {}) | self._host.scope
        method = [match.pop("method")] if "method" in match else []
        tap = self._component.grpc if method else self._component.api
        rule = self.make_rule(tap, *method, **match, times=1, skip=self._plan.occurrence - 1, must_fire=False)
        self._in_background(lambda: self._follow(rule))

    def _follow(self, rule: Rule) -> None:
        with rule:
            while not (rule.calls or self._is_over.wait(_SECONDS_BETWEEN_LOOKS)):
                pass
            if rule.calls:
                with self._under_way():
                    self._note_begin()
                    self.follow_up(rule, rule.calls[0])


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
        under_way = contextlib.ExitStack()
        under_way.enter_context(self._under_way())

        def wait_and_end() -> None:
            with held:
                wait()

        def end() -> None:
            with under_way:
                self._host.together(wait_and_end)

        self._in_background(end)
