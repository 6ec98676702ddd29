"""Carries out one plan while its scenario runs. Each kind of fault is a subclass, in faults.py."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from pytest_spurconform._base.errors import Nonconformance, NotStarted
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import Call, Fault
from pytest_spurconform.sweep.model import SweepPlan
from pytest_spurconform.sweep.sites import Site
from pytest_spurconform.testing.trial import Trial


class Injection:
    """In force inside its `with` block, which ends once the fault is over or can no longer begin."""

    def __init__(self, plan: SweepPlan, trial: Trial) -> None:
        self.proof: str | None = None
        """Set once the fault has fired."""
        self._plan = plan
        self._trial = trial
        self._component = trial.deployment[plan.component]
        self._threads: list[threading.Thread] = []
        self._is_over = False
        self._error: Exception | None = None

    @classmethod
    def fits(cls, site: Site) -> bool:
        """Whether this kind of fault can go there."""
        raise NotImplementedError

    def arm(self) -> None:
        raise NotImplementedError

    def after_step(self, step: str, occurrence: int) -> None:
        """The scenario has got past one of its waits."""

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
        self._trial.history.append(
            Fault(time=time.monotonic(), text=str(self._plan), component=self._plan.component)
        )

    def _in_background(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                with self._expecting_a_comeback():
                    work()
            except Exception as error:
                self._error = error

        thread = threading.Thread(target=guarded, daemon=True)
        self._threads.append(thread)
        thread.start()

    @contextlib.contextmanager
    def _expecting_a_comeback(self) -> Iterator[None]:
        try:
            yield
        except NotStarted as error:
            raise Nonconformance(f"{self._plan.component} runs again", str(error)) from error


class TrafficInjection(Injection):
    """A fault at one call or watch event."""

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
                self._note_begin()
                self.follow_up(rule, rule.calls[0])


class StepInjection(Injection):
    """A fault between two steps of the scenario."""

    fits_the_start: ClassVar[bool] = False  # there is no state to lose yet

    @classmethod
    def fits(cls, site: Site) -> bool:
        return bool(site.step) or (site.step == "" and cls.fits_the_start)

    @classmethod
    def suits(cls, component: Component, deployment: Deployment) -> bool:
        """Whether that component, as a clean run has left it, can have this fault."""
        return True

    def inject(self) -> None:
        raise NotImplementedError

    def arm(self) -> None:
        self.after_step("", 1)

    def after_step(self, step: str, occurrence: int) -> None:
        if (step, occurrence) == (self._plan.step, self._plan.occurrence) and self._component.replicas:
            self._note_begin()
            with self._expecting_a_comeback():
                self.inject()
