"""The faults that a sweep tries, one class for each kind."""

import time
from collections.abc import Callable
from typing import Any

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import WRITES, Call
from pytest_spurconform.sweep import model
from pytest_spurconform.sweep.end_state import resource_named
from pytest_spurconform.sweep.injection import Injection, StepInjection, TrafficInjection
from pytest_spurconform.sweep.sites import Site
from pytest_spurconform.testing.leadership import Leadership

_OUTAGE_SECONDS = 1  # of a gap or a cut: long enough for the scenario's next change to fall into it


class Error(TrafficInjection):
    @classmethod
    def fits(cls, site: Site) -> bool:
        return site.call is not None

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.fail(*method, code="UNAVAILABLE" if method else 500, **match)
        return rule


class LostReply(TrafficInjection):
    @classmethod
    def fits(cls, site: Site) -> bool:
        return site.is_write

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.drop(*method, reply=True, **match)
        return rule


class Crash(TrafficInjection):
    @classmethod
    def fits(cls, site: Site) -> bool:
        return site.is_write

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.hold(*method, reply=True, **match)
        return rule

    def follow_up(self, rule: Rule, call: Call) -> None:
        # Paused, so that the scenario does not take our restart for the build's absence.
        with self._component.context.waiter.paused():
            callers = [replica for replica in self._component.replicas if replica.name == call.replica]
            if not callers:
                raise HarnessError(f"{call.replica} left before its fault could be injected")
            self.proof = f"{call.replica} was killed before it could read {call}"
            _kill_and_revive(self._component, callers[0], meanwhile=rule.drop)


class Conflict(TrafficInjection):
    @classmethod
    def fits(cls, site: Site) -> bool:
        return site.is_conditional

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        rule: Rule = tap.hold(*method, **match)
        return rule

    def follow_up(self, rule: Rule, call: Call) -> None:
        kube = self._trial.deployment.kube
        resource = resource_named(kube, call.facts["group"], call.facts["resource"])
        if obj := resource.get(call.facts["name"], call.facts["namespace"]):
            for mark in ("true", None):  # only the version stays changed: a build may copy annotations
                kube.patch(obj, {"metadata": {"annotations": {"spurconform.io/edited": mark}}})
        rule.release()
        waiter = self._component.context.waiter
        if waiter.until(lambda: call.ended, waiter.timings["reaction"]) and call.code == 409:
            self.proof = f"another client changed the object first: {call}"


class Gap(TrafficInjection):
    @classmethod
    def fits(cls, site: Site) -> bool:
        return site.event is not None

    def make_rule(self, tap: Any, *method: str, **match: Any) -> Rule:
        return self._component.api.freeze(**match)

    def follow_up(self, rule: Rule, call: Call) -> None:
        # Nothing after the first missed event may arrive, as no real watch skips one and goes on.
        with self._component.api.gap(resource=call.facts["resource"], must_fire=False):
            rule.drop()
            self.proof = f"the gap {rule.proof()}, and ended in 410"
            time.sleep(_OUTAGE_SECONDS)


class Cut(StepInjection):
    fits_the_start = True

    @classmethod
    def suits(cls, component: Component, deployment: Deployment) -> bool:
        return bool(component.api.watches())

    def inject(self) -> None:
        rule = self._component.api.cut(must_fire=False)

        def end_outage() -> None:
            with rule:
                time.sleep(_OUTAGE_SECONDS)
            self.proof = f"it broke {rule.fired} connections" if rule.fired else None

        self._in_background(end_outage)


class Restart(StepInjection):
    def inject(self) -> None:
        self.proof = f"SIGKILL was sent to {', '.join(map(str, self._component.replicas))}"
        for replica in self._component.replicas:
            _kill_and_revive(self._component, replica)


class Wipe(StepInjection):
    @classmethod
    def suits(cls, component: Component, deployment: Deployment) -> bool:
        """Only a gRPC peer keeps state outside the cluster."""
        return any(route.via != route.to == component.name for route in deployment.connector.routes.values())

    def inject(self) -> None:
        self.proof = f"new pods replaced {', '.join(map(str, self._component.replicas))}"
        self._component.wipe()
        self._trial.deployment.connector.update()


class Handover(StepInjection):
    kills = False

    @classmethod
    def suits(cls, component: Component, deployment: Deployment) -> bool:
        return len(component.replicas) > 1 and bool(
            component.api.calls(resource="leases", verb=WRITES, since=0)
        )

    def inject(self) -> None:
        """No pod replaces the leader, so the Lease goes to a replica that has been following."""
        if len(self._component.replicas) > 1:
            election = Leadership(self._component)
            self.proof = f"{election.depose(kill=self.kills)} held {election}, and its pod is gone"
            election.expect_leader()


class Failover(Handover):
    kills = True


# The likeliest to find something first.
KINDS: dict[model.Fault, type[Injection]] = {
    "handover": Handover,
    "crash": Crash,
    "gap": Gap,
    "cut": Cut,
    "lost-reply": LostReply,
    "error": Error,
    "wipe": Wipe,
    "failover": Failover,
    "conflict": Conflict,
    "restart": Restart,
}


def _kill_and_revive(
    component: Component, replica: Replica, meanwhile: Callable[[], None] = lambda: None
) -> None:
    """Kills the process, and returns once the next one is as ready as it was."""
    was_ready = replica.is_ready
    was_watching = bool(replica.api.watches())
    killed = time.monotonic()
    replica.restart()
    meanwhile()

    def is_back() -> bool:
        # With no readiness probe, a process is ready long before it has begun to work.
        has_begun = not was_watching or replica.api.calls(verb=["get", "list", "watch"], since=killed)
        return bool(has_begun) and (replica.is_ready or not was_ready)

    component.wait(f"{replica} to be back", is_back)
