"""From the journals to sweep.yaml, the saved plans and the closing lines."""

import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from pytest_spurconform.report import html
from pytest_spurconform.report.model import safe_name
from pytest_spurconform.sweep import model
from pytest_spurconform.sweep.journal import Baseline, Entry, Journal
from pytest_spurconform.sweep.model import Finding, SweepReport, Tally
from pytest_spurconform.sweep.noise import without_names


def gather(
    journal: Journal, baseline: Baseline, folder: Path, options: list[str]
) -> tuple[Tally, list[Finding]]:
    """Also saves each suspect's plan, and each finding's evidence, under `folder`."""
    entries, findings = journal.entries(), []
    tally = Tally(name=baseline.scenario, error=baseline.error, planned=len(baseline.plans), run=len(entries))
    tally.left_out = tally.planned - tally.run
    for entry in entries:
        if entry.outcome.verdict == "passed":
            tally.passed += 1
        elif entry.outcome.verdict == "not fired":
            tally.not_fired.append(str(entry.plan))
        elif entry.outcome.verdict == "no verdict":
            tally.no_verdict.append(f"{entry.plan}: {entry.outcome}")
        else:
            model.write(entry.plan, folder / _file_of(entry))
    for group in journal.suspects().values():
        confirmed = next((entry for entry in group if entry.is_confirmed), None)
        alike = [entry for entry in group if confirmed and not entry.doubt]
        tally.in_findings += len(alike)
        tally.unconfirmed += [
            f"{entry.plan} ({_file_of(entry)}): {entry.outcome}; {entry.doubt or 'it was not replayed'}"
            for entry in group
            if entry not in alike
        ]
        if confirmed:
            command = ["spurconform", "sweep", *filter(None, [baseline.file]), *options]
            replay = shlex.join([*command, f"--spur-plan={folder / _file_of(confirmed)}"])
            findings.append(_finding(confirmed, [one for one in alike if one is not confirmed], replay))
            _save_logs(confirmed, folder)
    return tally, findings


def _file_of(entry: Entry) -> str:
    return f"plans/{entry.plan.id}.yaml"


def _finding(entry: Entry, others: list[Entry], replay: str) -> Finding:
    plan, outcome = entry.plan, entry.outcome
    owed = re.sub(r", within [^,]*$", "", outcome.expected)
    seen = outcome.observed.partition("\n")[0]
    return Finding(
        summary=without_names(f'When {plan}, the step "{owed}" fails: {seen}.'),
        scenario=plan.scenario,
        fault=plan.fault,
        expected=outcome.expected,
        observed=outcome.observed,
        proof=outcome.proof,
        plan=_file_of(entry),
        replay=replay,
        same_symptom=[f"{other.plan} ({_file_of(other)})" for other in others],
        timeline=outcome.evidence.timeline if outcome.evidence else [],
    )


def _save_logs(entry: Entry, folder: Path) -> None:
    shutil.rmtree(home := folder / "evidence" / entry.plan.id, ignore_errors=True)
    home.mkdir(parents=True)
    for component, log in entry.outcome.evidence.logs.items() if entry.outcome.evidence else []:
        (home / f"{safe_name(component)}.log").write_text(log, encoding="utf-8")


def write(report: SweepReport, folder: Path) -> None:
    model.write(report, folder / "sweep.yaml")
    page = html.render("sweep.html", report=report, headline=_headline(report))
    (folder / "sweep.html").write_text(page, encoding="utf-8")


def _headline(report: SweepReport) -> str:
    count = len(report.findings)
    return f"{count} finding{'s' * (count != 1)}" if count or report.is_conclusive else "inconclusive"


def lines(report: SweepReport) -> Iterator[str]:
    for number, finding in enumerate(report.findings, 1):
        yield f"{number}. {finding.summary}"
        rows = [("scenario", finding.scenario), ("proof", finding.proof), ("expected", finding.expected)]
        rows += [("also when", other) for other in finding.same_symptom]
        yield from (f"   {label + ':':<11}{value}" for label, value in [*rows, ("replay", finding.replay)])
        yield ""
    for tally in report.scenarios:
        yield f"{tally.name}: {tally}"
    yield f"{_headline(report)} in {report.seconds:.0f} s"
