"""Carries out scenarios that are data, many copies at once where the operator allows it."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytest_spurconform._base.errors import BadSample, HarnessError, Nonconformance, unknown
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.engine import faults, points
from pytest_spurconform.engine.batch import Batch
from pytest_spurconform.engine.observer import Observer
from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.engine.run import Run
from pytest_spurconform.engine.scenario import Action, Scenario
from pytest_spurconform.engine.stage import Stage
from pytest_spurconform.engine.waiting import Abandoned
from pytest_spurconform.history.records import Observed
from pytest_spurconform.oracles import crashes
from pytest_spurconform.profiles.operator import start, tidying
from pytest_spurconform.profiles.operator.actions import ACTIONS
from pytest_spurconform.profiles.operator.copies import CannotApply, Copy, Placement
from pytest_spurconform.profiles.operator.samples import SampleFiles
from pytest_spurconform.target.schema import ProfileSpec
from pytest_spurconform.testing.leadership import Leadership
from pytest_spurconform.testing.trial import Trial

# Puts the build of that target file in this one's place. It gives its spec, and a way to upgrade it.
InstallOlder = Callable[
    [Path], contextlib.AbstractContextManager[tuple[Deployment, ProfileSpec, Callable[[], None]]]
]
_FEWEST_COPIES = 8
_MOST_COPIES = 48


class CopyRunner:
    """Until it is told otherwise, it runs one job at a time, with the samples as they are written."""

    def __init__(
        self,
        stage: Stage,
        spec: ProfileSpec,
        deployment: Callable[[], Deployment],
        install_older: InstallOlder,
        most_copies: int | None = None,
    ) -> None:
        self.stage = stage
        self.most_copies = most_copies or _MOST_COPIES
        self.placement: Placement = "as written"
        self.copies_at_once = 1
        self.twin: Scenario | None = None
        self.wakes_for_neighbours = False
        """Its work on one copy is set off by another's events, which would hide a retry that it lacks."""
        self.strays: list[Observed] = []
        self.has_real_pods = False
        self.has_optional_webhooks = False
        self.problems: list[str] = []
        self.on_batch: Callable[[Sequence[Job]], None] = lambda jobs: None
        self.files = SampleFiles.of(spec)
        self._spec = spec
        self._deployment = deployment
        self._install_older = install_older

    def company(self, job: Job) -> Hashable | None:
        if self.copies_at_once == 1 or job.scenario.is_alone:
            return None
        if not job.plan:
            return "generated" if job.scenario.is_generated else "calm"
        plan = job.plan
        sharing = faults.KINDS[plan.fault].sharing
        baselines = self.stage.expected.baselines[job.scenario.name]
        if (plan.call or plan.event) and not points.is_scoped(plan, baselines):
            return None
        if sharing == "":
            return None if self.wakes_for_neighbours else "calm"
        if (
            plan.fault == "stale"
            and sum(obj["kind"] == self._kind_of(plan.resource, baselines[0]) for obj in self.files.objects)
            > 1
        ):
            return None  # one list cannot show each copy between two changes of one step
        return sharing and (sharing, plan.component, plan.resource)

    def most_at_once(self) -> int:
        return self.copies_at_once

    def run(self, jobs: Sequence[Job], *, with_twin: bool = True) -> list[Recording]:
        jobs = [job.model_copy(update={"is_alone": len(jobs) == 1, "among": len(jobs)}) for job in jobs]
        self.on_batch(jobs)
        with self._build_for(jobs[0].scenario) as (deployment, spec, files):
            deployment.needs_new_pods |= jobs[0].on_new_pods
            twin = Job(scenario=self.twin) if self.twin and with_twin and len(jobs) > 1 else None
            with Trial(deployment) as trial:
                recordings = self._run_in(
                    trial, jobs, twin, lambda run: Copy(run, files, spec, self.placement, run.recording.scope)
                )
            self.problems += trial.cleanup.problems
        return recordings

    def close(self) -> None:
        self.stage.observer.close()

    @staticmethod
    def _kind_of(resource: str | None, run: Recording) -> str:
        return next((one.kind for one in run.history.of(Observed) if one.resource == resource), "")

    @contextlib.contextmanager
    def _build_for(self, scenario: Scenario) -> Iterator[tuple[Deployment, ProfileSpec, SampleFiles]]:
        with contextlib.ExitStack() as held:
            if self._spec.upgrades_from and any(action.do == "upgrade" for action in scenario.actions):
                self.stage.observer.close()
                deployment, spec, self.stage.upgrade = held.enter_context(
                    self._install_older(self._spec.upgrades_from)
                )
                files = SampleFiles.of(spec)
                held.callback(lambda: self.stage.observer.close())
            else:
                deployment, spec, files = self._deployment(), self._spec, self.files
            if self.stage.observer.deployment is not deployment:
                self.stage.observer.close()
                self.stage.observer = Observer(deployment)
            yield deployment, spec, files

    def _run_in(
        self, trial: Trial, jobs: Sequence[Job], twin: Job | None, copy_for: Callable[[Run], Copy]
    ) -> list[Recording]:
        is_new = start.start(trial)
        if not self.stage.has_been_ready:
            self.has_real_pods = not trial.workloads.are_simulated
            self.has_optional_webhooks = bool(trial.webhooks.names(failure_policy="Ignore"))
        # A real kubelet waits longer before each restart of a container.
        trial.deployment.keeps_restarted_pods = not self.has_real_pods
        plan = jobs[0].plan
        if plan and faults.KINDS[plan.fault].needs_a_follower:
            is_new |= self._add_follower(trial, plan.component)
        allowance = trial.deployment.timings["recovery"] if any(job.plan for job in jobs) else None
        with (
            Batch(self.stage, trial, jobs, twin) as batch,
            trial.deployment.context.waiter.allowing(allowance),
        ):
            if is_new:
                batch.runs[0].let_react()
            copies = list(map(copy_for, batch.everyone))
            trial.at_end(functools.partial(tidying.remove_samples, copies))
            trial.objects.at_end(functools.partial(tidying.remove_children, copies))
            refusals = self._play_all(batch, copies)
            batch.conclude()
        self.strays = batch.strays
        for run in batch.runs:
            if crashes.crashes(run.recording.history):
                run.recording.not_applicable = None
        has_gone_wrong = batch.crashes or batch.trouble or (batch.is_alone and batch.runs[0].has_gone_wrong)
        trial.deployment.needs_new_pods |= bool(has_gone_wrong)
        if batch.trouble and len(jobs) > _FEWEST_COPIES and trial.long_stall():  # too many for this machine
            self.copies_at_once = max(len(jobs) // 2, _FEWEST_COPIES)
        if refusals and not self.stage.has_been_ready:
            raise refusals[0]
        return [run.recording for run in batch.runs]

    def _play_all(self, batch: Batch, copies: list[Copy]) -> list[BadSample]:
        with ThreadPoolExecutor(len(copies)) as pool:
            try:
                return list(filter(None, pool.map(_play, copies)))
            except BaseException:
                batch.trouble = HarnessError("the run was interrupted")
                raise

    def _add_follower(self, trial: Trial, name: str) -> bool:
        deployment = trial.deployment

        def start_afresh() -> None:
            # If a replica is still too many, the leader might be the one to go.
            deployment.needs_new_pods |= len(deployment[name].replicas) != deployment[name].manifest[
                "spec"
            ].get("replicas", 1)

        trial.at_end(start_afresh)
        if is_alone := len(deployment[name].replicas) == 1:
            Leadership(deployment[name], self.stage.lease).add_follower()
        return is_alone


def _play(copy: Copy) -> BadSample | None:
    run = copy.run
    recording = run.recording
    scenario = recording.job.scenario
    failure = None
    run.batch.belong_to(run)
    run.on_abandon = lambda: copy.trial.deployment.context.installation.force_out(copy.subjects)
    try:
        for action in scenario.set_up:
            _take(copy, action)
        with run.disturbed():
            for action in scenario.actions:
                _take(copy, action)
    except Nonconformance as error:
        failure = error
    except CannotApply as error:
        recording.not_applicable = str(error)
    except Abandoned:
        pass
    except HarnessError as error:
        recording.error = str(error)
        return error if isinstance(error, BadSample) else None
    finally:
        recording.samples = copy.uids
        recording.made_at = copy.made_at
        run.close(failure)
    return None


def _take(copy: Copy, action: Action) -> None:
    copy.run.recording.samples = copy.uids
    if action.like:
        copy.run.compare(action.like.name)
    elif action.do in ACTIONS:
        ACTIONS[action.do](copy, **action.args)
    else:
        raise unknown("action", action.do, ACTIONS)
