"""A confirmed failure as a report holds it, with the evidence that matters."""

from pytest_spurconform.engine import findings
from pytest_spurconform.engine.findings import Finding
from pytest_spurconform.engine.recording import END, Recording
from pytest_spurconform.history.records import Observed, Output
from pytest_spurconform.oracles import states
from pytest_spurconform.oracles.crashes import PANIC, is_complaint
from pytest_spurconform.oracles.noise import masked
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.report import model

_MOST_SYMPTOMS = 8
_MOST_LINES = 6
_LONGEST_LINE = 400


def described(finding: Finding, requirement: str) -> model.Finding:
    """Without its files and its command."""
    plan = finding.case.plan
    verdict = finding.verdict
    run = verdict.shown_by
    assert run
    return model.Finding(
        name=findings.name_of(verdict.symptoms, requirement),
        summary=findings.title(plan, verdict.symptoms[0]),
        during=finding.case.scenario.about if plan.fault != "none" else None,
        proof=run.proof,
        seen=verdict.reason,
        waited=_waited(finding),
        symptoms=[_symptom(one) for one in verdict.symptoms[:_MOST_SYMPTOMS]],
        statuses=_statuses(run),
        log=log_errors(run),
        also=list(
            dict.fromkeys(findings.circumstance(case.plan) for case in [finding.case, *finding.others])
        )[1:],
    )


def _symptom(symptom: Symptom) -> model.Symptom:
    nothing = "(unset)" if symptom.kind == "field" else None
    return model.Symptom(
        text=symptom.text, expected=symptom.expected or nothing, found=symptom.found or nothing
    )


def log_errors(run: Recording) -> list[str]:
    """Each sort once, from the fault on. With none, the last lines."""
    outputs = run.history.of(Output)
    lines = [line for output in outputs for line in output.text.splitlines() if line.strip()]
    errors = list({masked(line): line for line in lines if is_complaint(line)}.values())
    chosen = errors[-_MOST_LINES:] or lines[-_MOST_LINES // 2 :]
    # The last: a webhook's panic is first told by the API server, with no stack.
    for own in (output.text.splitlines() for output in outputs if PANIC.search(output.text)):
        panic = next(place for place, line in enumerate(own) if PANIC.search(line))
        chosen = list(filter(str.strip, own[panic:]))[: _MOST_LINES * 2]
    return [
        line[:_LONGEST_LINE].rpartition(" ")[0] + " …" if len(line) > _LONGEST_LINE else line
        for line in chosen
    ]


def _waited(finding: Finding) -> str | None:
    """The longest, which is that of the run that showed it not to heal."""
    waits = [step for run in finding.case.runs if run.job.is_patient for step in run.steps if step.waited]
    return next((step.waited for step in waits if step.problem or step.text == END or step.like), None)


def _statuses(run: Recording) -> list[str]:
    lines: list[str] = []
    last: dict[str, str] = {}
    began = run.steps[0].time if run.steps else run.made_at
    for change in run.history.of(Observed):
        state = "deleted" if change.type == "DELETED" else states.summary_of(change.object)
        if change.uid in run.samples and state and last.get(change.uid) != state:
            last[change.uid] = state
            lines.append(f"{change.time - began:+.1f} s {change.kind} {change.name}: {state}")
    return lines[-_MOST_LINES:]
