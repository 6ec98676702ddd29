"""Finds the generated specs that a process remembers and applies to other resources, as through a global variable.

Such a spec would make its neighbours' baselines wrong in the same way, and so hide itself. It gets new processes.
"""

from collections.abc import Hashable, Sequence

from pytest_spurconform.engine import symptoms
from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.engine.scenario import do
from pytest_spurconform.history.records import Json
from pytest_spurconform.profiles.operator import scenarios
from pytest_spurconform.profiles.operator.actions.registry import action
from pytest_spurconform.profiles.operator.copies import Copy
from pytest_spurconform.profiles.operator.runner import CopyRunner

_MOST_LEAKS = 8  # each costs a search


class LeakGuard:
    """A runner. Last in each batch of generated specs comes a witness: the plain samples, which must end as ever."""

    def __init__(self, runner: CopyRunner) -> None:
        self._runner = runner
        self._expected = runner.stage.expected
        self._leaks: list[list[Json]] = []  # each spec's changes
        self._is_telling: bool | None = None  # whether the witness ends as ever in a new process

    def company(self, job: Job) -> Hashable | None:
        return None if self._is_known(job) else self._runner.company(job)

    def most_at_once(self) -> int:
        return self._runner.most_at_once()

    def run(self, jobs: Sequence[Job]) -> list[Recording]:
        if len(jobs) > 1 and jobs[0].scenario.is_generated:
            return self._run_watched(jobs)
        return [self._run_apart(jobs[0])] if self._is_known(jobs[0]) else self._runner.run(jobs)

    def _run_watched(self, jobs: Sequence[Job]) -> list[Recording]:
        """A batch that leaks is halved until the spec is found."""
        if len(jobs) == 1 and self._is_known(jobs[0]):
            return [self._run_apart(jobs[0])]
        if not any(map(self._is_known, jobs)):
            background = self._expected.background
            *runs, witness = self._runner.run([*jobs, self._witness()])
            # What the batch's twin seemed to do by itself may be the leak.
            learnt, self._expected.background = self._expected.background, background
            if not self._has_leaked(witness):
                self._expected.background = learnt
                return runs
            if len(jobs) == 1:
                self._leaks += filter(None, [_changes_in(jobs[0])])
                return runs
        half = len(jobs) // 2
        return [*self._run_watched(jobs[:half]), *self._run_watched(jobs[half:])]

    def _run_apart(self, job: Job) -> Recording:
        [run] = self._runner.run([job.model_copy(update={"on_new_pods": True})])
        self._runner.stage.observer.deployment.needs_new_pods = True
        return run

    def _is_known(self, job: Job) -> bool:
        changes = _changes_in(job)
        return any(all(change in changes for change in leak) for leak in self._leaks)

    def _has_leaked(self, witness: Recording) -> bool:
        if self._is_telling is False or len(self._leaks) >= _MOST_LEAKS or not self._differs(witness):
            return False
        self._runner.stage.observer.deployment.needs_new_pods = True
        if self._is_telling is None:
            self._is_telling = not self._differs(self._runner.run([self._witness()])[0])
        return self._is_telling

    def _witness(self) -> Job:
        plain = self._runner.twin
        assert plain
        actions = [do("await_the_others"), *plain.actions, do("compare", like=plain)]
        return Job(scenario=scenarios.scenario("witness", plain.about, *actions, is_generated=True))

    def _differs(self, witness: Recording) -> bool:
        return bool(symptoms.of(witness, self._expected, ("field", "missing", "extra", "metadata")).symptoms)


@action
def await_the_others(copy: Copy) -> None:
    copy.run.together(lambda: None)


def _changes_in(job: Job) -> list[Json]:
    return [change for action in job.scenario.actions for change in action.args.get("changes", ())]
