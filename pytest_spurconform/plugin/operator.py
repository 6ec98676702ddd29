"""Joins the profile `operator` to a pytest session: one examiner for all its requirements, and their results."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_spurconform._base.files import write_atomically
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.engine import findings, saved_plans, stored
from pytest_spurconform.engine.expected import Expected
from pytest_spurconform.engine.observer import Observer
from pytest_spurconform.engine.recording import Job
from pytest_spurconform.engine.search import ALIKE
from pytest_spurconform.engine.stage import Stage
from pytest_spurconform.engine.verdict import Case, Verdict
from pytest_spurconform.plugin import earlier_report
from pytest_spurconform.plugin.progress import say
from pytest_spurconform.plugin.redaction import REDACTION
from pytest_spurconform.plugin.state import SESSION, requirement_of
from pytest_spurconform.profiles.operator import generated, notes
from pytest_spurconform.profiles.operator.driver import Assignment, Operator
from pytest_spurconform.profiles.operator.examiner import Examiner
from pytest_spurconform.profiles.operator.runner import CopyRunner
from pytest_spurconform.report import model, text
from pytest_spurconform.report.model import FiredFault, Result
from pytest_spurconform.run import evidence
from pytest_spurconform.run.findings import described
from pytest_spurconform.target.profile import COMMON_TIMINGS

_EXAMINER = pytest.StashKey[Examiner]()
_USUAL_RECOVERY = COMMON_TIMINGS["recovery"].seconds
_SLOWEST_RETRY = Deadline(300, "the slowest framework's retry")  # that of kube-rs's template
_PASSES_RECORDED = 3


def examiner_of(config: pytest.Config) -> Examiner:
    if _EXAMINER not in config.stash:
        session = config.stash[SESSION]
        run = session.config
        spec = run.target.profiles["operator"]
        timings = run.timings("operator")
        config.stash[REDACTION].learn_from_files()
        stage = Stage(
            Observer(session.deployment("operator")),
            Expected(ignored=run.target.ignored_fields, retains=spec.retains),
            run.redactor.steady_text,
            # A target that shortens `recovery` is taken at its word.
            _SLOWEST_RETRY
            if _USUAL_RECOVERY <= timings["recovery"].seconds < _SLOWEST_RETRY.seconds
            else None,
            still=timings["still"].seconds,
            quiet=timings["quiet"].seconds,
            lease=spec.lease,
        )
        runner = CopyRunner(
            stage,
            spec,
            lambda: session.deployment("operator"),
            lambda file: session.older_build("operator", file),
            run.options.copies,
        )
        config.add_cleanup(runner.close)
        config.stash[_EXAMINER] = examiner = Examiner(runner, spec, run.redactor, run.options.seed)
        if not run.options.is_sweep:
            _tell_progress(config, examiner)
    return config.stash[_EXAMINER]


def assignment_of(item: pytest.Function) -> Assignment:
    run = item.config.stash[SESSION].config
    requirement = requirement_of(item)
    assert requirement
    is_advice = run.is_only_tried(requirement)
    riders = {}
    for later in item.session.items[item.session.items.index(item) + 1 :]:
        other = requirement_of(later)
        if not (other and isinstance(later, pytest.Function) and getattr(later.function, "rides", False)):
            continue
        will_run = run.is_only_tried(other) if is_advice else not run.why_not_applicable(other)
        if will_run and run.shares_a_worker(requirement.id, other.id):
            riders[other.id] = later.function.planner
    saved = saved_plans.load(run.options.plan)
    return Assignment(
        requirement.id,
        item.function.planner,
        is_advice,
        {} if saved else riders,
        saved,
        run.target.known_findings,
    )


def complete(result: Result, operator: Operator, config: pytest.Config) -> None:
    """Adds the findings, the notes and the evidence, and saves the plans and the recording."""
    examiner = operator.examiner
    run = config.stash[SESSION].config
    folder = earlier_report.folder_of(config, run.options)
    verdicts = operator.verdicts
    if not verdicts:
        return
    found = findings.by_cause(verdicts)
    wrong = [one.case for one in found] + [
        case for case, verdict in verdicts.items() if verdict.outcome == "error"
    ]
    passed = [case for case, verdict in verdicts.items() if verdict.outcome == "passed"]
    result.recording = f"recordings/{result.file_name}{stored.SUFFIX}"
    write_atomically(
        folder / result.recording,
        stored.packed([*wrong, *passed[:_PASSES_RECORDED]], examiner.expected, run.redactor),
    )
    result.findings = [_saved(one, operator, config) for one in found] or None
    if result.findings and found[0].case.job.plan:
        result.faults = [FiredFault(description=str(found[0].case.plan), proof=result.findings[0].proof)]
    extra = {"OP-1": notes.of_the_samples, "OP-16": notes.of_permissions}.get(result.id, lambda _: ())
    result.remarks = [*notes.of_cases(examiner, verdicts), *operator.notes, *extra(examiner)] or None
    if result.outcome == "failed" and result.findings and all(one.known for one in result.findings):
        result.known_failure = result.known_failure or "; ".join(
            dict.fromkeys(one.known or "" for one in result.findings)
        )
    if shown := next((verdicts[case].shown_by for case in wrong), None):
        judgements = [moment for moment in result.evidence.timeline if moment.sources]
        result.evidence = evidence.of_recording(shown)
        end = result.evidence.timeline[-1].seconds if result.evidence.timeline else 0
        result.evidence.timeline += [
            moment.model_copy(update={"seconds": end, "kind": "unmet"}) for moment in judgements
        ]
        if result.outcome == "error":
            result.rerun = (
                _replay(wrong[len(found)], operator, config) if wrong[len(found) :] else result.rerun
            )


def _saved(finding: findings.Finding, operator: Operator, config: pytest.Config) -> model.Finding:
    run = config.stash[SESSION].config
    plan = finding.case.plan
    symptoms = finding.verdict.symptoms
    entry = described(finding, operator.assignment.id)
    entry.usually = operator.usually.get(symptoms[0].kind)
    entry.known = findings.reason_to_accept(plan, symptoms, operator.assignment.known, operator.assignment.id)
    entry.plan = f"plans/{_file_name(finding.case, operator)}"
    entry.replay = _replay(finding.case, operator, config)
    if sample := generated.edited_sample(operator.examiner, finding.case.scenario):
        entry.edit = f"edits/{_file_name(finding.case, operator)}"
        write_atomically(
            earlier_report.folder_of(config, run.options) / entry.edit,
            text.as_yaml(run.redactor.data(sample)),
        )
    return entry


def _file_name(case: Case, operator: Operator) -> str:
    """It begins with the fault, or with the requirement if there is none."""
    return f"{case.plan.id.replace('none', operator.assignment.id)}.yaml"


def _replay(case: Case, operator: Operator, config: pytest.Config) -> str:
    """Saves the plan. No later run removes one: people replay them."""
    run = config.stash[SESSION].config
    name = Path("plans", _file_name(case, operator))
    write_atomically(
        earlier_report.folder_of(config, run.options) / name, case.plan.as_yaml(run.redactor.data)
    )
    folder = run.options.report_folder
    words = ["spurconform", "run", *run.shown_arguments(), f"--spur-only={operator.assignment.id}"]
    report = [f"--spur-report={folder if folder.name == 'replay' else folder / 'replay'}"] * bool(
        run.options.report
    )
    return shlex.join([*words, f"--spur-plan={folder / name}", *report])


def _tell_progress(config: pytest.Config, examiner: Examiner) -> None:
    redactor = config.stash[SESSION].config.redactor

    def of_batch(jobs: Sequence[Job]) -> None:
        if len(jobs) > 1:
            say(config, f"{examiner.ids_of(jobs)}: {len(jobs)} runs at once")

    def of_verdict(case: Case, verdict: Verdict) -> None:
        if verdict.outcome == "failed" and verdict.reason != ALIKE and case.rigour != "quick":
            stored.teach(redactor, [case], examiner.expected)
            id = examiner.owner_of(case) or examiner.asking
            say(config, f"{id} FAILS. {findings.title(case.plan, verdict.symptoms[0])}")

    examiner.runner.on_batch = of_batch
    examiner.on_verdict = of_verdict
