"""Carries out one plan while its scenario runs."""

import contextlib
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any

from pytest_spurconform._base.errors import HarnessError, Nonconformance, NotStarted
from pytest_spurconform._base.timings import Deadline, poll
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import Call
from pytest_spurconform.sweep.end_state import resource_named
from pytest_spurconform.sweep.model import SweepPlan
from pytest_spurconform.sweep.noise import without_names
from pytest_spurconform.testing.leadership import Leadership

_OUTAGE_SECONDS = 1  # of a gap or a cut: long enough for the scenario's next change to fall into it


class Steps:
    """Notes the end of each of the scenario's own waits."""

    def __init__(self, after_step: Callable[[str, int], None]) -> None:
        self.ended: list[tuple[float, str]] = []
        self._after_step, self._thread = after_step, threading.current_thread()
        self._seen: Counter[str] = Counter()
        self._is_inside = False

    @contextlib.contextmanager
    def around_wait(self, what: str, within: Deadline) -> Iterator[None]:
        if self._is_inside or threading.current_thread() is not self._thread:
            yield
            return
        self._is_inside = True
        try:
            yield
            # A wait for a pod is the harness's, and its caller is about to use that pod.
            if not within.name.startswith("startup"):
                self.ended.append((monotonic(), step := without_names(what)))
                self._seen[step] += 1
                self._after_step(step, self._seen[step])
        finally:
            self._is_inside = False


class Injection:
    """`proof` is set once the fault has fired."""

    def __init__(self, plan: SweepPlan, deployment: Deployment) -> None:
        self.proof: str | None = None
        self._plan, self._deployment, self._judge = plan, deployment, deployment.judge
        self._component = deployment[plan.component]
        self._threads: list[threading.Thread] = []
        self._is_over = threading.Event()
        self._error: Exception | None = None

    def arm(self) -> None:
        plan, api = self._plan, self._component.api
        once: dict[str, Any] = {"times": 1, "skip": plan.occurrence - 1, "must_fire": False}
        if plan.event:
            self._when_fired(api.freeze(**plan.event | once), self._gap)
        elif plan.call:
            match = plan.call | once
            method = [match.pop("method")] if "method" in match else []
            tap: Any = self._component.grpc if method else api
            if plan.fault == "error":
                self._when_fired(
                    tap.fail(*method, code="UNAVAILABLE" if method else 500, **match), self._note
                )
            elif plan.fault == "lost-reply":
                self._when_fired(tap.drop(*method, reply=True, **match), self._note)
            else:
                is_crash = plan.fault == "crash"
                held = tap.hold(*method, reply=is_crash, **match)
                self._when_fired(held, self._crash if is_crash else self._conflict)
        else:
            self.after_step("", 1)

    def after_step(self, step: str, occurrence: int) -> None:
        if (step, occurrence) == (self._plan.step, self._plan.occurrence) and self._component.replicas:
            self._judge.note(self._plan.component, "fault", str(self._plan))
            with self._coming_back():
                getattr(self, f"_{self._plan.fault}")()

    def finish(self) -> None:
        """Returns once the fault is over, or can no longer begin."""
        self._deployment.flush()
        self._is_over.set()
        for thread in self._threads:
            thread.join()
        if error := self._error:
            self._error = None
            raise error

    def _in_background(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                with self._coming_back():
                    work()
            except Exception as error:
                self._error = error

        self._threads.append(thread := threading.Thread(target=guarded, daemon=True))
        thread.start()

    def _when_fired(self, rule: Rule, act: Callable[[Rule, Call], None]) -> None:
        def follow() -> None:
            with rule:
                while not (rule.calls or self._is_over.wait(0.01)):
                    pass
                if rule.fired:
                    self._judge.note(self._plan.component, "fault", str(self._plan))
                    act(rule, rule.calls[0])

        self._in_background(follow)

    @contextlib.contextmanager
    def _coming_back(self) -> Iterator[None]:
        try:
            yield
        except NotStarted as error:
            raise Nonconformance(f"{self._plan.component} runs again", str(error)) from None

    def _note(self, rule: Rule, call: Call) -> None:
        self.proof = f"it hit {str(call).partition(' -> ')[0]}"

    def _crash(self, held: Rule, call: Call) -> None:
        with self._judge.paused():  # so that the scenario does not take our restart for the build's absence
            self.proof = f"{call.replica} was killed before it could read {call}"
            self._revive(self._replica(call.replica), held.drop)

    def _conflict(self, held: Rule, call: Call) -> None:
        kube, facts = self._deployment.kube, call.facts
        resource = resource_named(kube, facts["group"], facts["resource"])
        if obj := resource.get(facts["name"], facts["namespace"]):
            for mark in ("true", None):  # only the version stays changed: a build may copy annotations
                kube.patch(obj, {"metadata": {"annotations": {"spurconform.io/edited": mark}}})
        held.release()
        if poll(lambda: call.ended, self._judge.timings["reaction"].seconds) and call.code == 409:
            self.proof = f"another client changed the object first: {call}"

    def _gap(self, frozen: Rule, call: Call) -> None:
        # Nothing after the first missed event may arrive, as no real watch skips one and goes on.
        with self._component.api.gap(resource=call.facts["resource"], must_fire=False):
            frozen.drop()
            self.proof = f"the gap {frozen.proof()}, and ended in 410"
            self._outage()

    def _cut(self) -> None:
        rule = self._component.api.cut(must_fire=False)

        def mend() -> None:
            with rule:
                self._outage()
            self.proof = f"it broke {rule.fired} connections" if rule.fired else None

        self._in_background(mend)

    def _outage(self) -> None:
        threading.Event().wait(_OUTAGE_SECONDS)

    def _restart(self) -> None:
        self.proof = f"SIGKILL was sent to {', '.join(map(str, self._component.replicas))}"
        for replica in self._component.replicas:
            self._revive(replica)

    def _wipe(self) -> None:
        self.proof = f"new pods replaced {', '.join(map(str, self._component.replicas))}"
        self._component.wipe()
        self._deployment.update_routes()

    def _handover(self, *, kill: bool = False) -> None:
        """No pod replaces the leader, so the Lease goes to a replica that has been following."""
        if len(self._component.replicas) > 1:
            election = Leadership(self._component)
            self.proof = f"{election.depose(kill=kill)} held {election}, and its pod is gone"
            election.expect_leader()

    def _failover(self) -> None:
        self._handover(kill=True)

    def _revive(self, replica: Replica, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Kills the process, and returns once the next one is as ready as it was."""
        was_ready, was_watching = replica.is_ready, bool(replica.api.watches())
        killed = monotonic()
        replica.restart()
        meanwhile()
        self._component.wait(
            f"{replica} to be back",
            # With no readiness probe, a process is ready long before it has begun to work.
            lambda: (
                (replica.is_ready or not was_ready)
                and (not was_watching or replica.api.calls(verb=["get", "list", "watch"], since=killed))
            ),
        )

    def _replica(self, name: str) -> Replica:
        for replica in self._component.replicas:
            if replica.name == name:
                return replica
        raise HarnessError(f"{name} left before its fault could be injected")
