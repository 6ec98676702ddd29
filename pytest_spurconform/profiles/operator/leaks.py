"""Notices a generated spec that the process remembers and applies to other resources, as through a global variable.

It would make its neighbours' baselines wrong in the same way, and so hide itself.
"""

import math
from collections.abc import Hashable, Sequence

from pytest_spurconform.engine import symptoms
from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.engine.scenario import Scenario, do
from pytest_spurconform.history.records import Observed
from pytest_spurconform.oracles import crashes, end_state
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.profiles.operator import scenarios
from pytest_spurconform.profiles.operator.actions.registry import action
from pytest_spurconform.profiles.operator.copies import Copy
from pytest_spurconform.profiles.operator.runner import CopyRunner

_MOST_SUSPECTS_OF_A_LEAK = 2


class LeakGuard:
    """A runner. Last in each batch of new specs comes a witness: the plain samples, which must end as ever.

    The fields in which they do not are then compared only in the `suspects`, which get a new process.
    """

    def __init__(self, runner: CopyRunner) -> None:
        self.suspects: list[Scenario] = []
        self._unwitnessed: list[Recording] = []
        self._runner = runner
        self._expected = runner.stage.expected

    def company(self, job: Job) -> Hashable | None:
        return self._runner.company(job)

    def most_at_once(self) -> int:
        return self._runner.most_at_once()

    def run(self, jobs: Sequence[Job]) -> list[Recording]:
        first, plain = jobs[0].scenario, self._runner.twin
        if first in self.suspects:
            runs = self._runner.run([jobs[0].model_copy(update={"on_new_pods": True})])
            self._runner.stage.observer.deployment.needs_new_pods = True
            return runs
        are_new_specs = first.is_generated and not first.likes
        if not (plain and len(jobs) > 1 and are_new_specs):
            runs = self._runner.run(jobs)
            self._unwitnessed += runs if are_new_specs and not plain else []
            return runs
        background = self._expected.background
        *runs, last = self._runner.run([*jobs, _witness(plain)])
        # What the batch's twin seemed to do by itself may be the leak.
        learnt, self._expected.background = self._expected.background, background
        if not self._shows_a_leak(last, runs, plain):
            self._expected.background = learnt
        return runs

    def look_back(self, plain: Scenario) -> None:
        """Where specs are made one at a time, one witness follows them all."""
        runs, self._unwitnessed = self._unwitnessed, []
        if runs:
            self._shows_a_leak(self._runner.run([_witness(plain)])[0], runs, plain)

    def _shows_a_leak(self, witness: Recording, runs: list[Recording], plain: Scenario) -> bool:
        leak = self._differences(witness)
        on_new_pods = _witness(plain).model_copy(update={"on_new_pods": True})
        if not leak or self._differences(self._runner.run([on_new_pods])[0]) != []:
            return False
        self.suspects += [_undone(run.job.scenario, plain) for run in self._first_to_show(leak, runs)]
        self._expected.leaked += dict.fromkeys(one.field for one in leak)
        return True

    def _differences(self, witness: Recording) -> list[Symptom] | None:
        """None if the run cannot tell."""
        if witness.error or witness.failed_step or witness.is_spoiled or witness.not_applicable:
            return None
        return symptoms.of(witness, self._expected, ("field", "missing", "extra", "metadata")).symptoms

    def _first_to_show(self, leak: list[Symptom], runs: list[Recording]) -> list[Recording]:
        """The spec that leaks gives its own children the value before any other's have it."""
        plain = [run.end for run in self._expected.baselines[self._expected.plain]]
        signs = {(one.subject, one.found) for one in leak}
        kinds = {one.field.partition(".")[0] for one in leak}

        def first_sign(run: Recording) -> float:
            for change in (one for one in run.history.of(Observed) if one.kind in kinds):
                found = end_state.differences(plain, end_state.state_of(run.history, change.time))
                if signs.intersection((one.subject, one.found) for one in found):
                    return change.time
            return math.inf

        sound = [run for run in runs if not (run.error or run.not_applicable or crashes.crashes(run.history))]
        changed = [run for run in sound if run.job.scenario.actions[0].args.get("changes")]
        return sorted(changed, key=first_sign)[:_MOST_SUSPECTS_OF_A_LEAK]


@action
def await_the_others(copy: Copy) -> None:
    copy.run.together(lambda: None)


def _witness(plain: Scenario) -> Job:
    actions = [do("await_the_others"), *plain.actions, do("compare", like=plain)]
    return Job(
        scenario=scenarios.scenario("witness", plain.about, *actions, is_generated=True), is_patient=True
    )


def _undone(made: Scenario, plain: Scenario) -> Scenario:
    create = made.actions[0]
    back = do("change", of=create.args["of"])
    actions = [create, do("ready_if_it_can"), back, *plain.actions[2:], do("compare", like=plain)]
    name = f"{made.name.removeprefix('operator/')} and undone"
    return scenarios.scenario(
        name, f"{made.about}, and edited back", *actions, is_generated=True, is_alone=True
    )
