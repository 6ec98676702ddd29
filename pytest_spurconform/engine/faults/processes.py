"""Faults in a component's processes, and in who leads."""

import contextlib
import time
from collections.abc import Iterator

from pytest_spurconform.engine.faults.injection import StepInjection
from pytest_spurconform.engine.points import Baseline, Trigger, trigger_of
from pytest_spurconform.oracles import leaders
from pytest_spurconform.testing.leadership import Leadership


class Restart(StepInjection):
    sharing = "restart"

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        return (trigger_of(step) for step in run.eventful_steps)

    def inject(self) -> None:
        self._prove(f"SIGKILL was sent to {', '.join(map(str, self._component.replicas))}")
        self._host.together(self._restart)

    def _restart(self) -> None:
        for replica in self._component.replicas:
            self._kill_and_revive(replica)


class Wipe(StepInjection):
    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        if component in run.setting.grpc_peers:  # only such a one keeps state outside the cluster
            yield from Restart.triggers(run, component)

    def inject(self) -> None:
        self._prove(f"new pods replaced {', '.join(map(str, self._component.replicas))}")
        self._component.wipe()
        self._trial.deployment.connector.update()


class Handover(StepInjection):
    sharing = "handover"
    needs_a_follower = True
    kills = False

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        if run.setting.replicas[component] > 1 and run.has_lease(component):
            yield from Restart.triggers(run, component)

    def inject(self) -> None:
        """No pod replaces the leader, so the Lease goes to a replica that has been following."""
        if len(self._component.replicas) > 1:
            election = self._host.together(self._election)
            leader = self._host.together(lambda: election.depose(kill=self.kills))
            self._prove(f"{leader} held {election}, and its pod is gone")
            self._host.together(lambda: self.await_the_next(election))

    def await_the_next(self, election: Leadership) -> None:
        election.expect_leader()


class Failover(Handover):
    sharing = "failover"
    kills = True

    def await_the_next(self, election: Leadership) -> None:
        with election.expiring_soon():
            election.expect_leader()


class Usurp(StepInjection):
    """The scenario's next edit comes while no replica has the right to act on it."""

    needs_a_follower = True

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        edits = run.edits_between(run.steps[0].time)
        if edits and run.has_lease(component) and not run.setting.is_command:
            yield trigger_of(run.step_before(edits[-1]))

    def inject(self) -> None:
        election = self._election()
        leader = election.wait_for_leader()
        with contextlib.ExitStack() as held:
            held.enter_context(election.usurped())
            self._prove(f"{leader} could not renew {election}, which expired and went to an outsider")
            time.sleep(2 * leaders.IN_FLIGHT_SECONDS)  # or a write could pass for one of the old term
            self._component.wait_until_ready()  # it may serve a webhook that the next edit needs
            self._end_later(held.pop_all(), self._host.let_react)
