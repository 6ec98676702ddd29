"""The cases whose specs are made from the CRD's schema and the examples."""

import json
import math
from collections.abc import Callable, Iterator, Sequence

from pytest_spurconform import specs
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.engine import findings, symptoms
from pytest_spurconform.engine.recording import Recording
from pytest_spurconform.engine.scenario import Action, Scenario, do
from pytest_spurconform.engine.verdict import Case
from pytest_spurconform.history.records import Json
from pytest_spurconform.oracles import alarms, end_state, family, objects
from pytest_spurconform.oracles.crashes import repeated_complaints
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.profiles.operator import scenarios
from pytest_spurconform.profiles.operator.actions.pods import template_of
from pytest_spurconform.profiles.operator.actions.waits import NOT_READY
from pytest_spurconform.profiles.operator.cases import Rounds
from pytest_spurconform.profiles.operator.copies import CannotApply
from pytest_spurconform.profiles.operator.examiner import Examiner
from pytest_spurconform.profiles.operator.generated_spec import Spec
from pytest_spurconform.profiles.operator.samples import identity, with_changes
from pytest_spurconform.testing.objects import title_of

_MOST_ONE_AT_A_TIME = 40
_MOST_KINDS = 4
_TRIED_FOR_A_BREAKING_EDIT = 12
_EDITED_IN_MID_WORK = 3
_SHRINKING_ROUNDS = 2
_MOST_FIELDS_NAMED = 25


def crashes(examiner: Examiner) -> Rounds:
    """An operator that cannot get ready here, or cannot delete its plain sample, can still crash."""
    examiner.require_any_work()
    examiner.fit()
    can_delete = examiner.runner.stage.has_been_ready and examiner.can(scenarios.DELETION)

    def scenario_of(spec: Spec) -> Scenario:
        return spec.short_life if can_delete and spec.candidate.purpose == "sparse" else spec.after

    yield from _with_shrinking(examiner, _all(examiner), scenario_of, _SHRINKING_ROUNDS)
    examiner.coverage += _coverage(examiner, scenario_of)


def paths(examiner: Examiner) -> Rounds:
    tried: list[Case] = []
    try:
        for cases in _edits(examiner):
            tried += cases
            yield cases
    except CannotApply:
        if not examiner.expected.leaked:
            raise
    if leaked := examiner.expected.leaked:
        yield (suspects := list(map(examiner.case, examiner.leaks.suspects)))
        if all(one.outcome != "failed" for one in examiner.verdicts_of([*tried, *suspects]).values()):
            raise HarnessError(
                f"after other specs, the plain samples end with another {_listed(set(leaked))}, and in a new process they "
                "do not. No one spec could be shown to cause that. If it is right, add those to the target's `ignoredFields`"
            )


def _edits(examiner: Examiner) -> Rounds:
    working = _working(examiner, [spec for spec in _all(examiner) if spec.candidate.purpose == "edit"])
    idle = [spec for spec in working if not effects(examiner, spec.before, spec.after)]
    effective = [spec for spec in working if spec not in idle]
    dead = {spec.candidate.field for spec in idle} - {spec.candidate.field for spec in effective}
    if dead:
        examiner.coverage.append(f"no value that was tried changed a child: {_listed(dead)}")
    if not effective:
        raise CannotApply("no edit that the API server admits changes a child")
    if deferred := _left_to_the_next_pod(examiner, effective):
        effective = [spec for spec in effective if spec not in deferred]
        why = "no edit replaces a running pod, as under OnDelete"
        examiner.coverage.append(
            f"not judged, since {why}: {_listed({spec.candidate.field for spec in deferred})}"
        )
        if not effective:
            raise CannotApply(why)
    yield from _with_shrinking(examiner, effective, lambda spec: spec.there_and_back, 1, _working)
    sound = [spec for spec in effective if examiner.has_passed_plainly(spec.there_and_back)]
    yield [examiner.case(scenario) for spec in sound[:_EDITED_IN_MID_WORK] for scenario in spec.hasty_edits]


def metadata(examiner: Examiner) -> Rounds:
    working = _working(examiner, [spec for spec in _all(examiner) if specs.is_metadata(spec.candidate)])
    chosen = [spec for spec in working if effects(examiner, spec.before, spec.after)]
    if not chosen:
        raise CannotApply("no field of the spec gives a child labels or annotations")
    yield [examiner.case(spec.there_and_back) for spec in chosen]


def mending(examiner: Examiner) -> Rounds:
    """Any edit that brings other pods will do."""
    plain = examiner.baselines(examiner.life)[0]
    if not any(one.kind == "Pod" for one in objects.alive(plain.history)):
        raise CannotApply("the samples have no lasting pod")
    edits = [spec for spec in _all(examiner) if spec.candidate.purpose == "edit"]
    if examiner.runner.has_real_pods:  # there, an image that does not exist is what breaks them
        chosen = [
            spec for spec in edits if spec.candidate.field.lower().endswith(("image", "tag", "version"))
        ]
    else:
        likely = sorted(edits, key=lambda spec: not _is_about_pods(spec))[:_TRIED_FOR_A_BREAKING_EDIT]
        chosen = [spec for spec in _working(examiner, likely) if _brings_other_pods(examiner, spec)]
    if not chosen:
        raise CannotApply("no edit that the API server admits brings other pods")
    yield [examiner.case(spec.broken_and_mended) for spec in chosen[:2]]


def any_edit(examiner: Examiner) -> Action | None:
    spec = next(
        (
            one
            for one in _all(examiner)
            if one.candidate.purpose == "edit" and not one.base and not one.candidate.needs
        ),
        None,
    )
    return do("change", of=spec.of, changes=spec.changes) if spec else None


def effects(examiner: Examiner, before: Scenario, after: Scenario, besides: str = "") -> list[Symptom]:
    """On any object but the samples themselves."""
    expected = examiner.expected
    first, second = expected.baselines[before.name], expected.baselines[after.name]
    if not (first and second):
        return []
    own = [f"{obj['kind']} {obj['metadata']['name']}" for obj in examiner.files.objects]
    found = end_state.differences(
        [run.end for run in first], second[0].end, [*expected.not_compared, *symptoms.noise(expected)]
    )
    return [
        one
        for one in found
        if ".status." not in one.field and not one.subject.startswith((*own, besides or own[0]))
    ]


def edited_sample(examiner: Examiner, scenario: Scenario) -> Json | None:
    """The spec that a scenario tries, as `edits` takes it."""
    tried = [action.args for action in scenario.actions if action.args.get("changes")]
    if not tried:
        return None
    args = max(tried, key=lambda one: len(one["changes"]) + len(one.get("base", ())))
    sample = next(obj for obj in examiner.files.objects if title_of(obj) == args["of"])
    return with_changes(sample, [*args.get("base", ()), *args["changes"]])


def _all(examiner: Examiner) -> list[Spec]:
    if "specs" not in examiner.memory:
        examiner.require_any_work()
        examiner.fit()
        if examiner.runner.stage.has_been_ready:  # before any spec that the process might remember
            examiner.make_baselines([examiner.life])
        examiner.memory["specs"] = [*_of_the_edits(examiner), *_of_the_schemas(examiner)]
    found: list[Spec] = examiner.memory["specs"]
    return found


def _of_the_edits(examiner: Examiner) -> Iterator[Spec]:
    samples = {identity(obj): obj for obj in examiner.files.objects}
    for obj in (obj for edit in examiner.files.edits for obj in edit.objects if identity(obj) in samples):
        sample = json.loads(json.dumps(samples[identity(obj)], default=str))
        if changes := specs.changes_between(sample, json.loads(json.dumps(obj, default=str))):
            yield Spec(sample, specs.Candidate(tuple(changes), "edit"))


def _of_the_schemas(examiner: Examiner) -> Iterator[Spec]:
    schemas = _schemas(examiner)
    is_slow = examiner.runner.copies_at_once < _MOST_KINDS * 2
    classes = examiner.runner.stage.observer.deployment.kube.resource(
        "storage.k8s.io/v1", "StorageClass"
    ).list()
    for sample, schema in schemas:
        own = specs.fields(schema, sample)
        values = {
            field: given
            for field, given in json.loads(json.dumps(examiner.spec.field_values)).items()
            if len(schemas) == 1 or field in own
        }
        found = specs.candidates(
            schema,
            sample,
            examiner.files.examples,
            skip=examiner.spec.skipped_fields,
            values=values,
            seed=examiner.seed,
            storage_classes=[one["metadata"]["name"] for one in classes] or ["standard"],
        )
        most = _MOST_ONE_AT_A_TIME if is_slow and examiner.seed is None else len(found)
        yield from (
            Spec(sample, candidate) for candidate in found[: most if len(schemas) == 1 else max(most // 2, 1)]
        )


def _schemas(examiner: Examiner) -> list[tuple[Json, Json]]:
    """The first sample of each of the operator's kinds, with its schema."""
    known = {}
    for crd in examiner.runner.stage.observer.deployment.crd_copies:
        for version in crd["spec"]["versions"]:
            known[f"{crd['spec']['group']}/{version['name']}", crd["spec"]["names"]["kind"]] = version[
                "schema"
            ]["openAPIV3Schema"]
    first = {(obj["apiVersion"], obj["kind"]): obj for obj in reversed(examiner.files.objects)}
    return [(sample, known[key]) for key, sample in reversed(first.items()) if key in known][:_MOST_KINDS]


def _working(examiner: Examiner, chosen: Sequence[Spec]) -> list[Spec]:
    """Those that work both before and after the edit when they are made afresh. These runs are their baselines."""
    examiner.require()
    made = {scenario.name: scenario for spec in chosen for scenario in (spec.before, spec.after)}
    cases = [examiner.case(one, kinds=("panic", "exit"), rigour="quick") for one in made.values()]
    verdicts = examiner.decide(cases)
    examiner.leaks.look_back(examiner.life)
    for case, verdict in verdicts.items():
        run = verdict.shown_by
        is_new = run and verdict.outcome == "passed" and not examiner.expected.baselines[case.scenario.name]
        if run and is_new and NOT_READY not in run.notes and not _is_turned_down(examiner, run):
            examiner.expected.add(run)
    known = examiner.expected.baselines
    return [spec for spec in chosen if known[spec.before.name] and known[spec.after.name]]


def _left_to_the_next_pod(examiner: Examiner, chosen: Sequence[Spec]) -> list[Spec]:
    """The edits of its own pods' specs, if it carries out none. That is a policy, whereas to miss one field is a bug."""
    plain = examiner.baselines(examiner.life)[0]
    if not any(one.kind == "Pod" for one in family.made_by_components(plain.history, plain.made_at)):
        return []

    def is_of_a_pod(found: Sequence[Symptom]) -> bool:
        return any(one.field.startswith("Pod.spec.") for one in found)

    def is_of_a_workload(found: Sequence[Symptom]) -> bool:
        return any(".spec.template." in one.field for one in found)

    changed = {spec: effects(examiner, spec.before, spec.after) for spec in chosen}
    of_pods = [spec for spec, found in changed.items() if is_of_a_pod(found) and not is_of_a_workload(found)]
    cases = {spec: examiner.case(spec.there_and_back, kinds=("field",), rigour="quick") for spec in chosen}
    verdicts = examiner.decide(list(cases.values()))
    decided = [verdicts[cases[spec]] for spec in of_pods]
    is_policy = all(is_of_a_pod(one.symptoms) for one in decided if one.outcome in ("passed", "failed"))
    return of_pods if is_policy and len({spec.candidate.field for spec in of_pods}) > 1 else []


def _is_turned_down(examiner: Examiner, run: Recording) -> bool:
    """It ends with a failure on show, a Warning or the same error logged again and again, as the plain samples do not."""
    plain = examiner.expected.baselines[examiner.expected.plain]
    usual = {one.key for baseline in plain for one in alarms.alarms(baseline.history)}
    end = max(change.time for change in objects.changes(run.history)) - examiner.runner.stage.still
    is_shown = any(one.key not in usual for one in alarms.standing(run.history, end, math.inf))
    logged = repeated_complaints(run.history)
    return is_shown or bool(logged.difference(*(repeated_complaints(one.history) for one in plain)))


def _with_shrinking(
    examiner: Examiner,
    chosen: Sequence[Spec],
    scenario_of: Callable[[Spec], Scenario],
    rounds: int,
    fit_to_try: Callable[[Examiner, Sequence[Spec]], Sequence[Spec]] = lambda _, smaller: smaller,
) -> Rounds:
    if not chosen:
        raise CannotApply("no sample has a field that its CRD lets us change")
    for number in range(rounds + 1):
        cases: dict[Case, Spec] = {examiner.case(scenario_of(spec)): spec for spec in chosen}
        yield list(cases)
        if number == rounds:
            return
        failed = [cases[finding.case] for finding in findings.by_cause(examiner.verdicts_of(list(cases)))]
        if not (chosen := fit_to_try(examiner, [smaller for spec in failed for smaller in spec.smaller()])):
            return


def _coverage(examiner: Examiner, scenario_of: Callable[[Spec], Scenario]) -> list[str]:
    known = {
        field
        for sample, schema in _schemas(examiner)
        for field in specs.fields(schema, sample, examiner.files.examples)
    }
    admitted = {
        spec
        for spec in _all(examiner)
        if not all(run.not_applicable for run in examiner.case(scenario_of(spec)).runs)
    }
    tried = {spec.candidate.field for spec in admitted}
    refused = {spec.candidate.field for spec in _all(examiner)} - tried
    reached = {field for field in known if any(f"{one}.".startswith(f"{field}.") for one in tried)}
    notes = [f"{len(reached)} of {len(known)} fields of the schema were tried, in {len(admitted)} specs"]
    if refused:
        notes.append(f"each value that was tried was refused: {_listed(refused)}")
    return notes


def _is_about_pods(spec: Spec) -> bool:
    return any(
        word in spec.candidate.field.lower() for word in ("image", "resources", "env", "toleration", "arg")
    )


def _brings_other_pods(examiner: Examiner, spec: Spec) -> bool:
    def templates(scenario: Scenario) -> set[str]:
        history = examiner.expected.baselines[scenario.name][0].history
        return {template_of(one.object) for one in objects.alive(history) if one.kind == "Pod"}

    before, after = templates(spec.before), templates(spec.after)
    return bool(after - before and before - after)


def _listed(fields: set[str]) -> str:
    more = len(fields) - _MOST_FIELDS_NAMED
    return ", ".join(sorted(fields)[:_MOST_FIELDS_NAMED]) + (f" and {more} more" if more > 0 else "")
