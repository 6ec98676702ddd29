"""What a result says beside its outcome: what it covered, what was late, and what was allowed."""

from collections import Counter
from collections.abc import Iterator, Mapping

from pytest_spurconform.engine import findings
from pytest_spurconform.engine.verdict import Case, Verdict
from pytest_spurconform.oracles import family, objects, permissions
from pytest_spurconform.profiles.operator import grants, readiness
from pytest_spurconform.profiles.operator.examiner import Examiner
from pytest_spurconform.testing.objects import title_of

_MOST_OF_A_SORT = 5


def of_cases(examiner: Examiner, verdicts: Mapping[Case, Verdict]) -> Iterator[str]:
    by_outcome: dict[str, list[tuple[Case, Verdict]]] = {}
    for case, verdict in verdicts.items():
        by_outcome.setdefault(verdict.outcome, []).append((case, verdict))
    tried = [case for outcome in ("passed", "failed") for case, _ in by_outcome.get(outcome, [])]
    points = sum(case.plan.fault != "none" for case in tried)
    if points:
        yield f"tried at {points} injection point{'s' * (points > 1)}"
    if len(tried) - points > 1:
        yield f"tried in {len(tried) - points} scenarios"
    passed = by_outcome.get("passed", [])
    late = sorted((pair for pair in passed if pair[1].late_seconds), key=lambda pair: -pair[1].late_seconds)
    yield from _some([f"late: {_when(case)}, it took {verdict.late_seconds:.0f} s" for case, verdict in late])
    yield from _some([f"{_when(case)}, and {verdict.reason}" for case, verdict in passed if verdict.reason])
    yield from _some(
        [
            f"not tried, since the call did not come again: {case.plan}"
            for case, _ in by_outcome.get("not fired", [])
        ]
    )
    yield from _some(
        [f"no verdict {_when(case)}: {verdict.reason}" for case, verdict in by_outcome.get("error", [])[1:]]
    )
    unfit = [pair for pair in by_outcome.get("not-applicable", []) if not pair[0].scenario.is_generated]
    yield from _some([f"not tried {_when(case)}: {verdict.reason}" for case, verdict in unfit if tried])
    yield from dict.fromkeys(
        f"allowed by the rule {rule}" for verdict in verdicts.values() for rule in verdict.rules
    )
    yield from dict.fromkeys(note for case in verdicts for run in case.runs for note in run.warnings)
    changing = [*examiner.expected.unsettled, *examiner.expected.background]
    compares = points or any(case.scenario.likes for case in tried)
    if changing and compares:
        yield f"not compared, since they change by themselves: {', '.join(changing)}"
    if leaked := compares and ", ".join(examiner.expected.leaked):
        yield f"one resource's spec changed these in another, so few runs compare them: {leaked}"


def of_the_samples(examiner: Examiner) -> Iterator[str]:
    runs = examiner.expected.baselines[examiner.life.name]
    if not runs:
        return
    run = runs[0]
    files = examiner.files
    edits = (
        f", with {len(files.edits)} edit{'s' * (len(files.edits) > 1)}" if files.edits else ", with no edit"
    )
    yield f"samples: {', '.join(_some(list(map(title_of, files.objects))))}{edits}"
    children = Counter(child.kind for child in family.children(run.history, run.made_at, run.samples))
    yield f"children: {', '.join(f'{count} {kind}' for kind, count in children.items()) or 'none'}"
    said = [
        readiness.of(one.object, None).why for one in objects.alive(run.history) if one.uid in run.samples
    ]
    test = (
        examiner.spec.ready
        or "; ".join(dict.fromkeys(filter(None, said)))
        or "things have settled, since its status never says ready"
    )
    yield f"ready means that the operator has done some work, and then: {test}"
    custom = examiner.runner.stage.observer.deployment.context.installation.custom_resources
    unseen = {one.kind for one in custom} - {obj["kind"] for obj in files.objects} - children.keys()
    if unseen:
        yield f"kinds with no sample, which were not judged: {', '.join(sorted(unseen))}"
    yield from examiner.notes


def of_permissions(examiner: Examiner) -> Iterator[str]:
    deployment = examiner.runner.stage.observer.deployment
    for name, component in deployment.components.items():
        if unused := permissions.unused(deployment.context.history, name, grants.rules_of(component)):
            yield f"advice: for these samples, {name} did not use these permissions: {'; '.join(unused)}"


def _when(case: Case) -> str:
    text = findings.circumstance(case.plan)
    return text[0].lower() + text[1:]


def _some(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_OF_A_SORT
    return lines[:_MOST_OF_A_SORT] + [f"and {more} more"] * (more > 0)
