"""What a sweep runs: a test, once for each job, or a scenario of the profile `operator`."""

import contextlib
from collections.abc import Generator, Sequence
from typing import Self

import pytest

from pytest_spurconform._base.errors import HarnessError, Nonconformance
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.engine import locks, plans
from pytest_spurconform.engine.batch import Batch
from pytest_spurconform.engine.expected import Expected
from pytest_spurconform.engine.observer import Observer
from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.engine.points import Baseline, Setting
from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.engine.scenario import Scenario
from pytest_spurconform.engine.search import Runner
from pytest_spurconform.engine.stage import Stage
from pytest_spurconform.engine.verdict import describe
from pytest_spurconform.history.history import History
from pytest_spurconform.plugin import _compat, operator, outcomes, turns
from pytest_spurconform.plugin.redaction import REDACTION
from pytest_spurconform.plugin.state import RECORDED, SESSION, TRIAL, profile_of
from pytest_spurconform.report.model import Result
from pytest_spurconform.testing.trial import Trial

_MOST_SPOILED_BASELINES = 3


class DataScenario:
    """Its test gives the scenario."""

    def __init__(self, item: pytest.Function) -> None:
        self._item = item
        self.scenario = Scenario(name="")
        self.expected = Expected()

    @property
    def runner(self) -> Runner:
        return operator.examiner_of(self._item.config).runner

    @property
    def deployment(self) -> Deployment:
        return self._item.config.stash[SESSION].deployment("operator")

    def possible_plans(self) -> list[SweepPlan]:
        examiner = operator.examiner_of(self._item.config)
        self.scenario = self._item.function(examiner)
        self.expected = examiner.expected
        return examiner.plans(self.scenario)


class TestScenario:
    """Its hooks are in force inside its `with` block."""

    __test__ = False
    _job: Job
    _recording: Recording

    def __init__(self, item: pytest.Item, name: str, *, is_command: bool) -> None:
        self._item = item
        self._session = item.config.stash[SESSION]
        self._is_command = is_command
        self.scenario = Scenario(name=name)
        self.expected = Expected(ignored=self._session.config.target.ignored_fields, plain=name)
        self._stage: Stage | None = None
        self._batch: Batch | None = None
        self._setting = Setting({})
        self._held = contextlib.ExitStack()
        self._needs_new_pods = False
        """It does not pass on those of an earlier run."""

    def __enter__(self) -> Self:
        self._item.config.pluginmanager.register(self)
        return self

    def __exit__(self, *exception: object) -> None:
        self._item.config.pluginmanager.unregister(self)
        if self._stage:
            self._stage.observer.close()

    @property
    def runner(self) -> Runner:
        return self

    @property
    def deployment(self) -> Deployment:
        return self._session.deployment(profile_of(self._item))

    def possible_plans(self) -> list[SweepPlan]:
        """The second baseline is on the pods of the first, so that what they count up shows as noise."""
        first = self._baseline(on_new_pods=True, is_thorough=True)
        hide = self._session.config.redactor.steady_text
        if any(hide(step.text) != step.text for step in first.steps):
            # Its Secrets have become known only now, and every later run words those steps otherwise.
            self.expected.baselines.clear()
            first = self._baseline(on_new_pods=True, is_thorough=True)
        try:
            second = self._baseline()
        except HarnessError:
            self._needs_new_pods = True
            second = self._baseline()
        return plans.derive(
            *(plans.possible_in(self.scenario.name, Baseline(run, self._setting)) for run in (first, second))
        )

    def company(self, job: Job) -> None:
        return None

    def most_at_once(self) -> int:
        return 1

    def run(self, jobs: Sequence[Job]) -> list[Recording]:
        self._job = jobs[0].model_copy(update={"is_alone": True})
        self._recording = Recording(self._job, History(), error="the scenario did not run")
        self._batch = None
        if deployment := self._session.current:
            deployment.needs_new_pods |= self._job.on_new_pods or self._needs_new_pods
        with turns.taken(self._item.config), self._held:
            _compat.run_silently(self._item)
        return [self._recording]

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
        """The batch begins before the scenario's other fixtures, whose objects are judged too."""
        value = yield
        if fixturedef.argname == "spur_trial" and isinstance(value, Trial):
            self._batch = self._held.enter_context(
                Batch(self._stage_for(value.deployment), value, [self._job])
            )
            self._recording = self._batch.runs[0].recording
            self._item.stash[RECORDED] = self._recording.history
            locks.release_abandoned(value.deployment)
        return value

    @pytest.hookimpl(wrapper=True, trylast=True)  # inside the wrapper that asks for proof of a verdict
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        if self._batch is None:
            raise HarnessError("the scenario uses no component; ask for `components` or a profile's fixture")
        [run] = self._batch.runs
        waiter = run.trial.deployment.context.waiter
        if not self._job.plan:
            self._setting = self._setting_of(run.trial)
        with (
            waiter.allowing(waiter.timings["recovery"] if self._job.plan else None),
            run.disturbed(),
            waiter.guided_by(run),
        ):
            yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        error = call.excinfo.value if call.excinfo else None
        if call.when == "setup" and error is None:
            return
        blank = Result(id=item.name, profile="", level="core", outcome="skipped")
        result = outcomes.judged(blank, error, item, call.when)
        recording = self._recording
        if call.when == "teardown":
            trial = item.stash.get(TRIAL, None)
            recording.warnings += [
                f"clean-up may have left something behind: {one}"
                for one in (trial.cleanup.problems if trial else [])
            ]
            if error and not recording.failed_step:  # the fixture may have had a check of its own to make
                recording.error = recording.error or f"a fixture's teardown failed: {result.reason}"
            return
        is_failure = (
            result.outcome == "failed" and call.when == "call"
        )  # before that, no fault had been injected
        if result.outcome != "passed" and not is_failure:
            recording.error = result.reason or str(error)
        if self._batch:
            [run] = self._batch.runs
            run.close(Nonconformance(result.expected or "", result.observed or "") if is_failure else None)
            self._batch.conclude()
            run.trial.deployment.needs_new_pods |= run.has_gone_wrong

    def _baseline(self, **options: bool) -> Recording:
        for _ in range(_MOST_SPOILED_BASELINES):
            [run] = self.run([Job.model_validate({"scenario": self.scenario, **options})])
            if not (run.error or run.failed_step):
                self.expected.add(run)
                return run
            if not run.is_spoiled:
                break
        raise HarnessError(describe(run))

    def _stage_for(self, deployment: Deployment) -> Stage:
        if self._stage is None:
            run = self._session.config
            self._item.config.stash[REDACTION].learn_from_files()
            lease = run.target.profiles[deployment.profile.name].lease
            self._stage = Stage(Observer(deployment), self.expected, run.redactor.steady_text, lease=lease)
        return self._stage

    def _setting_of(self, trial: Trial) -> Setting:
        deployment = trial.deployment
        return Setting(
            replicas={name: len(component.replicas) for name, component in deployment.components.items()},
            grpc_peers={route.to for route in deployment.connector.routes.values() if route.via != route.to},
            has_optional_webhooks=bool(trial.webhooks.names(failure_policy="Ignore")),
            is_command=self._is_command,
            lease=self._stage.lease if self._stage else None,
        )
