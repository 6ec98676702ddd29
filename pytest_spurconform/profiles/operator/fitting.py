"""Finds out by trying whether an operator can serve many copies of its samples at once, and how soon it retries."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.engine.scenario import Scenario, do
from pytest_spurconform.history.records import WRITES, ApiCall, Json
from pytest_spurconform.oracles import family, leaders, objects
from pytest_spurconform.oracles.writes import writes_in
from pytest_spurconform.profiles.operator import scenarios
from pytest_spurconform.profiles.operator.actions.registry import action
from pytest_spurconform.profiles.operator.copies import Copy, Placement, watched_namespaces
from pytest_spurconform.profiles.operator.runner import CopyRunner

_COPIES_TO_TRY = 3
_MOST_OBJECTS = 600
_MOST_REAL_PODS = 8
_RETRIES_SOON = "it retries soon"
_WAKES = "it wakes for its neighbours"
_PROBE = scenarios.scenario("refused writes", "each write is refused", do("refuse_writes"), is_generated=True)


def fit(runner: CopyRunner, plain: Scenario, first: Recording, more: Sequence[Scenario]) -> Iterator[str]:
    """Sets the runner up, and yields notes on it. `first` is a run of the samples as they are written."""
    stage = runner.stage
    stage.written = sorted(
        {call.resource for call in writes_in(first.history) if not leaders.is_chatter(call)}
    )
    placement = _placement(runner, first)
    most = _most_copies(runner, first)
    if isinstance(placement, str) and placement in ("own namespace", "own name") and most > 1:
        runner.placement = placement  # type: ignore[assignment]
        jobs = [Job(scenario=one) for one in (plain, *more) for _ in range(_COPIES_TO_TRY)][
            : max(most, _COPIES_TO_TRY)
        ]
        *runs, probe = runner.run([*jobs, Job(scenario=_PROBE)], with_twin=False)
        obstacle = _obstacle(runner, first, runs[:_COPIES_TO_TRY])
    else:
        too_many = (
            "--spur-copies is 1" if runner.most_copies == 1 else "its samples are too large for two copies"
        )
        obstacle = placement if most > 1 else too_many
    if obstacle:
        runner.placement = "as written"
        [probe] = runner.run([Job(scenario=_PROBE)])
        yield f"each run was made alone, since {obstacle}"
    else:
        stage.expected.baselines.clear()
        for run in runs:
            if not (run.error or run.failed_step):
                stage.expected.add(run)
        runner.copies_at_once = most
        runner.twin = plain
        runner.wakes_for_neighbours = _WAKES in probe.notes
    if _RETRIES_SOON in probe.notes:
        stage.sleep = None
    if runner.wakes_for_neighbours:
        yield "each failed call was tried alone, since one resource's events set off work on another"


@action
def refuse_writes(copy: Copy) -> None:
    """Each pass over this copy then shows as a call: first those of its backoff, then any that a neighbour sets off."""
    run = copy.run
    stage = run.batch.stage
    scope: Json = {} if run.batch.is_alone else {"scope": copy.scope}
    components = copy.trial.deployment.components.values()
    rules = [
        one.api.fail(500, verb=WRITES, resource=stage.written, must_fire=False, **scope) for one in components
    ]

    def passes(since: float) -> list[ApiCall]:
        calls = [
            call for rule in rules for call in rule.calls if isinstance(call, ApiCall) and call.time >= since
        ]
        sorts = Counter((call.verb, call.resource, call.name) for call in calls)
        return [call for call in calls if (call.verb, call.resource, call.name) == sorts.most_common(1)[0][0]]

    def wakes_for(neighbours: int) -> bool:
        began = time.monotonic()
        rate = len(passes(began - stage.still)) / stage.still
        for _ in range(neighbours):
            neighbour = Copy(run, copy.files, copy.spec, copy.placement, run.batch.add_scope(run))
            neighbour.apply(copy.files.objects)
            run.pause(stage.still / 2)
            neighbour.delete()
            run.pause(stage.still / 2)
        return len(passes(began)) > 2 + 1.5 * rate * (time.monotonic() - began) * (rate * stage.still > 2)

    copy.apply(copy.files.objects)
    run.attempt("a refused write comes again", lambda: None if len(passes(0)) > 1 else "it has not")
    run.let_react()  # behind other copies' work, passes come at the pace of its queue
    run.pause(stage.quiet - stage.still)
    if len(passes(0)) > 1:
        run.recording.notes.append(_RETRIES_SOON)
    # A backoff that a busy machine has held up can look like that once. By the second time it has slowed down.
    if not run.batch.is_alone and wakes_for(neighbours=1) and wakes_for(neighbours=3):
        run.recording.notes.append(_WAKES)
    for rule in rules:
        rule.lift()


def _placement(runner: CopyRunner, first: Recording) -> Placement | str:
    """Or why there is none."""
    deployment = runner.stage.observer.deployment
    samples = [obj for obj in runner.files.objects if obj["kind"] != "Namespace"]
    is_namespaced = all(
        deployment.kube.resource(obj["apiVersion"], obj["kind"]).namespaced for obj in samples
    )
    if is_namespaced and not watched_namespaces(first.history, runner.files, deployment):
        return "own namespace"
    if len(samples) == 1:
        return "own name"
    return "it watches only some namespaces" if is_namespaced else "some samples have no namespace"


def _most_copies(runner: CopyRunner, first: Recording) -> int:
    made = objects.last_versions(first.history)
    pods = sum(change.kind == "Pod" for change in made) if runner.has_real_pods else 0
    limits = [runner.most_copies, _MOST_OBJECTS // max(len(made), 1)]
    return max(1, min(*limits, _MOST_REAL_PODS // pods if pods else runner.most_copies))


def _obstacle(runner: CopyRunner, first: Recording, copies: list[Recording]) -> str | None:
    if runner.strays:
        return f"it makes {family.title(runner.strays[0])}, which belongs to no one namespace"
    for run in copies:
        if run.error or run.failed_step or run.not_applicable:
            return "its samples did not all work side by side"
        if not _kinds(run) >= _kinds(first):
            return "a copy of its samples got other children than the first"
        shared = [
            call
            for call in run.history.of(ApiCall, run.made_at)
            if run.scope not in call.namespace + call.name
        ]
        if writes := [
            call
            for call in shared
            if call.verb in WRITES
            and call.version_after
            and not call.changed_nothing
            and not leaders.is_chatter(call)
        ]:
            return f"all copies share the {writes[0].resource} that it writes"
    return None


def _kinds(run: Recording) -> set[str]:
    return {one.kind for one in objects.alive(run.history) if not family.is_task(one)} - {"Namespace"}
