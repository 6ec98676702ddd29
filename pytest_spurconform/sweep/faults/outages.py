"""Faults that last for exactly one change of the scenario's."""

import contextlib
from collections.abc import Iterator

from pytest_spurconform.sweep import locks
from pytest_spurconform.sweep.clean_run import CleanRun, Trigger
from pytest_spurconform.sweep.faults.injection import StepInjection
from pytest_spurconform.testing.leadership import Leadership


class _OverOneChange(StepInjection):
    """It begins at its step, and ends as the scenario begins its next wait."""

    _held: contextlib.ExitStack | None = None

    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        if not run.is_command:  # its waits cannot be seen
            yield from (step.trigger for step in run.steps_before_edits)

    def outage(self) -> contextlib.AbstractContextManager[None]:
        raise NotImplementedError

    def inject(self) -> None:
        self._held = contextlib.ExitStack()
        self._held.enter_context(self.outage())

    def before_step(self) -> None:
        held = self._held
        self._held = None
        if held:
            with self._under_way():
                held.close()

    def __exit__(self, kind: object = None, *exception: object) -> None:
        if not kind:
            self.before_step()
        super().__exit__(kind, *exception)


class Down(_OverOneChange):
    """Its webhooks must admit the change, so the process lives until then, but hears nothing."""

    @contextlib.contextmanager
    def outage(self) -> Iterator[None]:
        frozen = {one: one.api.freeze(must_fire=False) for one in self._component.replicas}
        yield
        for replica, freeze in frozen.items():
            self._kill_and_revive(replica, meanwhile=freeze.lift)
        self.proof = f"{', '.join(map(str, frozen))} heard nothing of the change, and got SIGKILL"


class Vacancy(_OverOneChange):
    """A follower sees the change, and leads only afterwards."""

    @classmethod
    def triggers(cls, run: CleanRun, component: str) -> Iterator[Trigger]:
        if run.replicas[component] > 1 and run.has_lease(component):
            yield from super().triggers(run, component)

    @contextlib.contextmanager
    def outage(self) -> Iterator[None]:
        election = Leadership(self._component)
        leader = election.wait_for_leader()
        with election.vacant():
            yield
            self._let_react()
            locks.release(self._component)
        self.proof = f"{leader} had stopped, and nobody led while the change was made"
        election.expect_leader()


class Desertion(Vacancy):
    """The leader hears nothing of the change, and is then killed."""

    @contextlib.contextmanager
    def outage(self) -> Iterator[None]:
        election = Leadership(self._component)
        election.wait_for_leader().api.freeze(must_fire=False)
        yield
        self.proof = f"{election.depose(kill=True)} held {election}, and was killed before it saw the change"
        locks.release(self._component)
        election.expect_leader()
