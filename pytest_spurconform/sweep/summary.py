"""From the journals to sweep.yaml, the saved plans and the closing lines."""

import contextlib
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.files import write_atomically
from pytest_spurconform.report import html, output
from pytest_spurconform.report.model import safe_name
from pytest_spurconform.sweep import model
from pytest_spurconform.sweep.journal import Baseline, Entry, Journal
from pytest_spurconform.sweep.model import Finding, SweepReport, Tally
from pytest_spurconform.sweep.noise import without_names

REPORT = "sweep.yaml"
_SIGNATURES = {"sweep.html": "<title>Sweep of ", REPORT: "SweepReport"}


def gather(
    journal: Journal, baseline: Baseline, folder: Path, options: list[str]
) -> tuple[Tally, list[Finding]]:
    """Also saves each suspect's plan under `folder`. No later sweep removes one: people replay them."""
    entries = journal.entries()
    findings = []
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
            write_atomically(folder / _file_of(entry), entry.plan.as_yaml())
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
    return tally, findings


def _file_of(entry: Entry) -> str:
    return f"plans/{entry.plan.id}.yaml"


def _finding(entry: Entry, others: list[Entry], replay: str) -> Finding:
    plan = entry.plan
    outcome = entry.outcome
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
        logs=outcome.evidence.logs if outcome.evidence else {},
    )


def _log_of(finding: Finding, component: str) -> str:
    return f"evidence/{Path(finding.plan).stem}/{safe_name(component)}.log"


def _recognise(folder: Path) -> Iterator[str]:
    with contextlib.suppress(HarnessError):  # without its report, evidence cannot be told from the user's
        for finding in model.read_report(folder / REPORT).findings:
            yield from (_log_of(finding, lane) for lane in {moment.lane for moment in finding.timeline})
    yield from output.signed(folder, _SIGNATURES)


_OUTPUT = output.Output(".spurconform-sweep.json", _recognise)


def clear(folder: Path) -> None:
    """Removes an earlier sweep's report, and nothing else that the folder holds."""
    _OUTPUT.clear(folder)


def write(report: SweepReport, folder: Path) -> None:
    files = {}
    for finding in report.findings:
        for component, log in finding.logs.items():
            files[_log_of(finding, component)] = log
    files["sweep.html"] = html.render("sweep.html", report=report, headline=_headline(report))
    files[REPORT] = report.as_yaml()
    _OUTPUT.write(folder, files)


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
    if report.timing_note:
        yield f"with {report.timing_note}"
