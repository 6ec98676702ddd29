"""Faults in a component's processes, and in who leads."""

import contextlib
import time
from collections.abc import Iterator

from pytest_spurconform.oracles import leaders
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.sweep.clean_run import CleanRun, Trigger
from pytest_spurconform.sweep.faults.injection import StepInjection
from pytest_spurconform.testing.leadership import Leadership


class Restart(StepInjection):
    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        return (step.trigger for step in run.eventful_steps)

    def inject(self) -> None:
        self.proof = f"SIGKILL was sent to {', '.join(map(str, self._component.replicas))}"
        for replica in self._component.replicas:
            self._kill_and_revive(replica)


class Wipe(StepInjection):
    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        if component in run.grpc_peers:  # only such a one keeps state outside the cluster
            yield from Restart.triggers(run, component)

    def inject(self) -> None:
        self.proof = f"new pods replaced {', '.join(map(str, self._component.replicas))}"
        self._component.wipe()
        self._trial.deployment.connector.update()


class Handover(StepInjection):
    kills = False

    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        if run.replicas[component] > 1 and run.has_lease(component):
            yield from Restart.triggers(run, component)

    def inject(self) -> None:
        """No pod replaces the leader, so the Lease goes to a replica that has been following."""
        if len(self._component.replicas) > 1:
            election = Leadership(self._component)
            self.proof = f"{election.depose(kill=self.kills)} held {election}, and its pod is gone"
            election.expect_leader()


class Failover(Handover):
    kills = True


class Usurp(StepInjection):
    """The scenario's next edit comes while no replica has the right to act on it."""

    may_exit = True

    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        edits = run.edits_between(run.steps[0].time)
        if edits and run.has_lease(component) and not run.is_command:
            yield run.step_before(edits[-1]).trigger

    def inject(self) -> None:
        election = Leadership(self._component)
        leader = election.wait_for_leader()
        with contextlib.ExitStack() as held:
            held.enter_context(election.usurped())
            self.proof = f"{leader} could not renew {election}, which expired and went to an outsider"
            time.sleep(2 * leaders.IN_FLIGHT_SECONDS)  # or a write could pass for one of the old term
            self._component.wait_until_ready()  # it may serve a webhook that the next edit needs
            self._end_later(held.pop_all(), self._let_react)

    def excuses(self, symptom: Symptom) -> bool:
        return super().excuses(symptom) or symptom.kind == "panic"  # some builds step down that way
