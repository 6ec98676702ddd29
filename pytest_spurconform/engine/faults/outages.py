"""Faults that last for exactly one change of the scenario's."""

import contextlib
from collections.abc import Iterator

from pytest_spurconform.engine import locks
from pytest_spurconform.engine.faults.injection import StepInjection
from pytest_spurconform.engine.points import Baseline, Trigger, trigger_of


class _OverOneChange(StepInjection):
    """It begins at its step, and ends as the scenario begins its next wait."""

    _held: contextlib.ExitStack | None = None

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        if not run.setting.is_command:  # its waits cannot be seen
            yield from (trigger_of(step) for step in run.steps_before_edits)

    def begin(self, held: contextlib.ExitStack) -> str:
        """Returns the proof. What it leaves on `held` ends the outage."""
        raise NotImplementedError

    def inject(self) -> None:
        held = self._host.together(_new_stack)
        self._prove(self._host.together(lambda: self.begin(held)))
        self._held = held

    def before_step(self) -> None:
        held = self._held
        self._held = None
        if held:
            with self._under_way():
                self._host.together(held.close)

    def __exit__(self, kind: object = None, *exception: object) -> None:
        if not kind:
            self.before_step()
        super().__exit__(kind, *exception)


class Down(_OverOneChange):
    """Its webhooks must admit the change, so the process lives until then, but hears nothing."""

    sharing = "down"

    def begin(self, held: contextlib.ExitStack) -> str:
        for replica in self._component.replicas:
            freeze = replica.api.freeze(must_fire=False)
            held.callback(self._kill_and_revive, replica, meanwhile=freeze.lift)
        return f"{', '.join(map(str, self._component.replicas))} heard nothing of the change, and got SIGKILL"


class Vacancy(_OverOneChange):
    """A follower sees the change, and leads only afterwards."""

    sharing = "vacancy"
    needs_a_follower = True

    @classmethod
    def triggers(cls, run: Baseline, component: str) -> Iterator[Trigger]:
        if run.setting.replicas[component] > 1 and run.has_lease(component):
            yield from super().triggers(run, component)

    def begin(self, held: contextlib.ExitStack) -> str:
        election = self._election()
        leader = election.wait_for_leader()
        held.callback(election.expect_leader)
        held.enter_context(election.vacant())
        held.callback(locks.release, self._component)
        held.callback(self._host.let_react)
        return f"{leader} had stopped, and nobody led while the change was made"


class Desertion(Vacancy):
    """The leader hears nothing of the change, and is then killed."""

    sharing = "desertion"

    def begin(self, held: contextlib.ExitStack) -> str:
        election = self._election()
        leader = election.wait_for_leader()
        leader.api.freeze(must_fire=False)
        held.callback(election.expect_leader)
        held.callback(locks.release, self._component)
        held.callback(election.depose, kill=True)
        return f"{leader} held {election}, and was killed before it saw the change"


def _new_stack() -> contextlib.ExitStack:
    return contextlib.ExitStack()
