"""One requirement's trials, one after another. The last stays open, so that it is the requirement's evidence."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pytest_spurconform._base.errors import BadSample, HarnessError, Nonconformance, NotStarted
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.profiles.operator import working
from pytest_spurconform.profiles.operator.instances import Instances
from pytest_spurconform.profiles.operator.samples import SampleFiles
from pytest_spurconform.profiles.operator.stories import LIFE, Story
from pytest_spurconform.report.model import Result
from pytest_spurconform.sweep.attempt import Attempt
from pytest_spurconform.sweep.clean_run import CleanRun
from pytest_spurconform.sweep.experiment import Experiment
from pytest_spurconform.sweep.journal import Baseline, Journal
from pytest_spurconform.sweep.observer import Observer
from pytest_spurconform.target.schema import ProfileSpec
from pytest_spurconform.testing.leadership import Leadership
from pytest_spurconform.testing.trial import Trial

NEED_A_FOLLOWER = ("handover", "failover", "vacancy", "desertion", "usurp")


@dataclass
class Memory:
    """What one requirement has found out for the next."""

    folder: Path
    clean_runs: dict[Story, CleanRun] = field(default_factory=dict)
    obstacles: dict[Story, Nonconformance] = field(default_factory=dict)
    """Why a story cannot be told."""


class Runs:
    def __init__(
        self,
        first: Trial,
        spec: ProfileSpec,
        ignored: Sequence[str],
        memory: Memory,
        on_trial: Callable[[Trial], None],
    ) -> None:
        self.trial = first
        self.spec = spec
        self.ignored = ignored
        self._files = SampleFiles.of(spec)
        self._memory = memory
        self._on_trial = on_trial
        self._observer = Observer(first.deployment)
        self._experiments: dict[Story, Experiment] = {}
        working.start(first)

    def close(self) -> None:
        with contextlib.closing(self._observer):
            self.trial.close()

    def move_to(self, deployment: Deployment, spec: ProfileSpec) -> None:
        """To another build, once this one has been closed."""
        self._observer = Observer(deployment)
        self._files = SampleFiles.of(spec)
        self.spec = spec

    def samples(self, *, on_new_pods: bool = False) -> Instances:
        """In a new trial, with the operator at work."""
        trial = self._next_trial(on_new_pods)
        self._observer.begin(trial.history)
        working.start(trial)
        return self.instances()

    def instances(self, namespace: str | None = None) -> Instances:
        pictures = [
            picture for story in self._memory.clean_runs for picture in self.journal(story).pictures()
        ]
        restless = [*self.ignored, *(name for picture in pictures for name in picture.restless)]
        return Instances(self.trial, self._files, self.spec, restless, namespace)

    def catch_up(self) -> None:
        self.trial.deployment.flush()
        self._observer.catch_up()

    def journal(self, story: Story) -> Journal:
        return Journal.of(self._memory.folder, story.name)

    def experiment(self, story: Story) -> Experiment:
        if story not in self._experiments:
            run = functools.partial(self._run, story)
            self._experiments[story] = Experiment(run, self.journal(story), self.ignored)
        return self._experiments[story]

    def clean_run(self, story: Story) -> CleanRun:
        """Tells the story twice with no fault, unless an earlier requirement has."""
        memory = self._memory
        if story is not LIFE:
            self.clean_run(LIFE)
        if story in memory.obstacles:
            raise memory.obstacles[story]
        if story not in memory.clean_runs:
            try:
                memory.clean_runs[story] = self._record(story)
            except Nonconformance as obstacle:
                memory.obstacles[story] = obstacle
                raise
        return memory.clean_runs[story]

    def _record(self, story: Story) -> CleanRun:
        baseline = Baseline(scenario=f"operator/{story.name}")
        last = self.experiment(story).record(baseline)
        if last.outcome.verdict == "suspect":
            failure = Nonconformance(last.outcome.expected, last.outcome.observed)
            failure.blocked_by = story.asked_by
            raise failure
        if baseline.error or not last.clean_run:
            raise HarnessError(last.outcome.observed)
        self.journal(story).save(baseline)
        return last.clean_run

    def _next_trial(self, on_new_pods: bool) -> Trial:
        self.trial.close()
        problems = self.trial.cleanup.problems
        deployment = self._observer.deployment
        deployment.needs_new_pods |= on_new_pods
        self.trial = Trial(deployment)
        self.trial.cleanup.problems += problems
        self._on_trial(self.trial)
        return self.trial

    def _run(self, story: Story, attempt: Attempt) -> None:
        trial = self._next_trial(attempt.on_new_pods)
        result = Result(id=story.name, profile="operator", level="core", outcome="passed")
        try:
            try:
                self._tell(story, attempt)
            except Nonconformance as failure:
                result.outcome = "failed"
                result.expected = failure.expected
                result.observed = failure.observed
            trial.require_sound(has_failed=result.outcome == "failed")
        except BadSample:
            if not attempt.plan:
                raise
            result.outcome = "error"
            result.reason = "a sample was refused while the fault was in force"
        except HarnessError as error:
            if isinstance(error, NotStarted) and not attempt.plan:
                raise
            result.outcome = "error"
            result.reason = str(error)
        trial.deployment.needs_new_pods |= result.went_wrong
        attempt.conclude(result, redact=str)  # the requirement's result is redacted as a whole

    def _tell(self, story: Story, attempt: Attempt) -> None:
        trial = self.trial
        attempt.begin(trial, self._observer)
        working.start(trial)
        if attempt.plan and attempt.plan.fault in NEED_A_FOLLOWER:
            self._add_follower(attempt.plan.component)
        samples = self.instances()
        story.set_up(samples)
        with trial.judge.prerequisite(story.asked_by), attempt.around_scenario(trial):
            story.play(samples)

    def _add_follower(self, name: str) -> None:
        deployment = self.trial.deployment

        def start_afresh() -> None:
            deployment.needs_new_pods = True  # the leader might be the one to go

        self.trial.at_end(start_afresh)
        if len(deployment[name].replicas) == 1:
            began = deployment.now()
            Leadership(deployment[name]).add_follower()
            working.await_rest(self.trial, deployment.timings["still"], since=began)
