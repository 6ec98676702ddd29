"""From the journals to sweep.yaml, the saved plans and the closing lines."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pytest_spurconform._base.files import write_atomically
from pytest_spurconform.engine import findings, stored
from pytest_spurconform.engine.recording import END
from pytest_spurconform.engine.search import ALIKE
from pytest_spurconform.report import html, output, text
from pytest_spurconform.report.model import Evidence, safe_name
from pytest_spurconform.sweep import formats
from pytest_spurconform.sweep.journal import Agenda, Entry, Journal
from pytest_spurconform.sweep.model import Finding, SweepReport, Tally

REPORT = "sweep.yaml"


@dataclass
class Gathered:
    tally: Tally
    findings: list[Finding] = field(default_factory=list)
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by plan id


def gather(
    journal: Journal, agenda: Agenda, folder: Path, options: list[str], known: Mapping[str, str]
) -> Gathered:
    """Also saves each plan that went wrong under `folder`. No later sweep removes one: people replay them."""
    entries = journal.entries()
    gathered = Gathered(_count(entries, agenda), findings_in(entries, known))
    for entry in entries:
        if entry.outcome in ("failed", "error"):
            write_atomically(folder / _file_of(entry), entry.plan.as_yaml())
        recording = journal.recording_of(entry.plan)
        if entry.evidence and recording.exists():
            write_atomically(folder / "recordings" / recording.name, recording.read_bytes())
        if entry.evidence:
            gathered.evidence[entry.plan.id] = entry.evidence
    turns = {f"plans/{plan.id}.yaml": turn for turn, plan in enumerate(agenda.plans)}
    for finding in gathered.findings:
        command = ["spurconform", "sweep", *filter(None, [agenda.file]), *options]
        finding.replay = shlex.join([*command, f"--spur-plan={folder / finding.plan}"])
        finding.turn = turns[finding.plan]
    return gathered


def findings_in(entries: list[Entry], known: Mapping[str, str]) -> list[Finding]:
    """One for each cause, as yet with no command to replay it."""
    failed = [entry for entry in entries if entry.outcome == "failed"]
    groups = findings.grouped(failed, lambda entry: (entry.symptoms, entry.reason == ALIKE, 0))
    return [_finding(first, others, known) for first, *others in groups]


def _count(entries: list[Entry], agenda: Agenda) -> Tally:
    tally = Tally(name=agenda.scenario, error=agenda.error, planned=len(agenda.own_plans), run=len(entries))
    tally.left_out = tally.planned - tally.run
    tried = {entry.plan.place for entry in entries}
    tally.untried = list(dict.fromkeys(plan.place for plan in agenda.plans if plan.place not in tried))
    tally.warnings = list(dict.fromkeys(warning for entry in entries for warning in entry.warnings))
    for entry in entries:
        if entry.outcome == "passed":
            tally.passed += 1
            if entry.late_seconds:
                tally.late.append(f"{entry.plan}: it recovers after {entry.late_seconds:.0f} s")
            elif entry.reason:
                tally.warnings.append(f"{entry.plan}: it passed in the end, but {entry.reason}")
        elif entry.outcome == "failed":
            tally.in_findings += 1
        elif entry.outcome == "error":
            (tally.unconfirmed if entry.symptoms else tally.no_verdict).append(
                f"{_named(entry)}: {entry.reason}"
            )
        else:
            tally.not_fired.append(str(entry.plan))
    return tally


def _file_of(entry: Entry) -> str:
    return f"plans/{entry.plan.id}.yaml"


def _named(entry: Entry) -> str:
    return f"{entry.plan} ({_file_of(entry)})"


def _finding(entry: Entry, others: list[Entry], known: Mapping[str, str]) -> Finding:
    first = entry.symptoms[0]
    return Finding(
        summary=findings.title(entry.plan, first),
        scenario=entry.plan.scenario,
        fault=entry.plan.fault,
        expected=first.expected if first.kind == "step" else END,
        observed=findings.observed(entry.symptoms),
        proof=entry.proof,
        seen=entry.reason,
        plan=_file_of(entry),
        replay="",
        known=findings.reason_to_accept(entry.plan, entry.symptoms, known),
        same_symptom=[_named(other) for other in others],
        trigger=str(entry.plan),
        cause=findings.name_of(entry.symptoms),
        timeline=entry.evidence.timeline if entry.evidence else [],
    )


def _log_of(plan_id: str, component: str) -> str:
    return f"evidence/{plan_id}/{safe_name(component)}.log"


_OUTPUT = output.Output(".spurconform-sweep.json", REPORT)


def clear(folder: Path) -> None:
    """Removes an earlier sweep's report, and nothing else that the folder holds."""
    _OUTPUT.clear(folder)


def write_merged(report: SweepReport, folder: Path, parts: Iterable[Path]) -> None:
    """With the plans, the recordings and the evidence in the folders `parts`."""
    copied: dict[str, bytes] = {}
    for part in parts:
        found = [*part.glob("plans/*.yaml"), *part.glob("recordings/*"), *part.glob("evidence/*/*")]
        copied |= output.read_inside(part, [file.relative_to(part).as_posix() for file in found])
    write(report, folder, copied)


def write(report: SweepReport, folder: Path, more: Mapping[str, bytes] | None = None) -> None:
    files: dict[str, str | bytes] = dict(more or {})
    for plan_id, evidence in report.evidence.items():
        files[f"evidence/{plan_id}/timeline.txt"] = text.moments(evidence.timeline)
        files[f"evidence/{plan_id}/objects.yaml"] = text.as_yaml(evidence.objects)
        for component, log in evidence.logs.items():
            files[_log_of(plan_id, component)] = log
    files["sweep.html"] = html.render("sweep.html", report=report)
    files["sweep.md"] = formats.markdown(report)
    files["sweep-junit.xml"] = formats.junit(report)
    files[REPORT] = report.as_yaml()
    _OUTPUT.write(folder, files, [f"recordings/{plan_id}{stored.SUFFIX}" for plan_id in report.evidence])


def lines(report: SweepReport) -> Iterator[str]:
    """The last one states the result and the coverage."""
    for number, finding in enumerate(report.findings, 1):
        yield f"{number}. {finding.summary}"
        yield from text.aligned(finding.facts, 3)
        yield ""
    for tally in report.scenarios:
        yield f"{tally.name}: {tally}"
        yield from (f"   undecided: {plan}" for plan in [*tally.unconfirmed, *tally.no_verdict])
        yield from (f"   late: {plan}" for plan in tally.late)
        yield from (f"   warning: {warning}" for warning in tally.warnings)
    timings = f", with {report.timing_note}" if report.timing_note else ""
    if report.ignored_fields:
        timings += f", ignoring {', '.join(report.ignored_fields)}"
    yield f"{report.headline} in {report.seconds:.0f} s{timings}; {report.coverage}"
