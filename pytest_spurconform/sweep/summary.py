"""From the journals to sweep.yaml, the saved plans and the closing lines."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pytest_spurconform._base.files import write_atomically
from pytest_spurconform.oracles.noise import without_names
from pytest_spurconform.report import html, output, text
from pytest_spurconform.report.model import Evidence, safe_name
from pytest_spurconform.sweep import formats
from pytest_spurconform.sweep.journal import Baseline, Entry, Journal
from pytest_spurconform.sweep.model import Finding, SweepReport, Tally

REPORT = "sweep.yaml"


@dataclass
class Gathered:
    tally: Tally
    findings: list[Finding] = field(default_factory=list)
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by plan id


def gather(
    journal: Journal, baseline: Baseline, folder: Path, options: list[str], known: Mapping[str, str]
) -> Gathered:
    """Also saves each plan that went wrong under `folder`. No later sweep removes one: people replay them."""
    gathered = Gathered(_count(journal, baseline))
    for entry in journal.entries():
        evidence = (entry.confirmed or entry.outcome).evidence
        if entry.outcome.verdict in ("suspect", "no verdict"):
            write_atomically(folder / _file_of(entry), entry.plan.as_yaml())
        if evidence:
            gathered.evidence[entry.plan.id] = evidence
    for cause, group in journal.suspects().items():
        confirmed = next((entry for entry in group if entry.is_confirmed), None)
        alike = [entry for entry in group if confirmed and not entry.doubt]
        gathered.tally.in_findings += len(alike)
        for entry in group:
            if entry not in alike:
                doubt = entry.doubt or "it was not replayed"
                gathered.tally.unconfirmed.append(f"{_named(entry)}: {entry.outcome}; {doubt}")
        if confirmed:
            command = ["spurconform", "sweep", *filter(None, [baseline.file]), *options]
            replay = shlex.join([*command, f"--spur-plan={folder / _file_of(confirmed)}"])
            others = [entry for entry in alike if entry is not confirmed]
            finding = _finding(confirmed, others, replay, known)
            if baseline.shard:
                finding.trigger = str(confirmed.plan)
                finding.turn = baseline.plans.index(confirmed.plan)
                finding.cause = cause
            gathered.findings.append(finding)
    return gathered


def title_of(entry: Entry) -> str:
    assert entry.confirmed
    cause = "With no fault" if entry.plan.fault == "none" else f"When {entry.plan}"
    return without_names(f"{cause}, {entry.confirmed.symptoms[0].text}.")


def reason_to_accept(title: str, known: Mapping[str, str]) -> str | None:
    return next((reason for words, reason in known.items() if words in title), None)


def _count(journal: Journal, baseline: Baseline) -> Tally:
    entries = journal.entries()
    tally = Tally(
        name=baseline.scenario, error=baseline.error, planned=len(baseline.own_plans), run=len(entries)
    )
    tally.left_out = tally.planned - tally.run
    tried = {entry.plan.place for entry in entries}
    tally.untried = list(dict.fromkeys(plan.place for plan in baseline.plans if plan.place not in tried))
    restless = sorted({name for picture in journal.pictures() for name in picture.restless})
    if restless:
        tally.warnings.append(f"not compared, since they never come to rest: {', '.join(restless)}")
    for entry in entries:
        outcome = entry.outcome
        tally.warnings += [warning for warning in outcome.warnings if warning not in tally.warnings]
        if outcome.verdict == "passed":
            tally.passed += 1
            if outcome.late_seconds:
                tally.late.append(f"{entry.plan}: it recovers after {outcome.late_seconds:.0f} s")
        elif outcome.verdict == "not fired":
            tally.not_fired.append(str(entry.plan))
        elif outcome.verdict == "no verdict":
            tally.no_verdict.append(f"{_named(entry)}: {outcome}")
    return tally


def _file_of(entry: Entry) -> str:
    return f"plans/{entry.plan.id}.yaml"


def _named(entry: Entry) -> str:
    return f"{entry.plan} ({_file_of(entry)})"


def _finding(entry: Entry, others: list[Entry], replay: str, known: Mapping[str, str]) -> Finding:
    outcome = entry.confirmed
    assert outcome
    title = title_of(entry)
    return Finding(
        summary=title,
        scenario=entry.plan.scenario,
        fault=entry.plan.fault,
        expected=outcome.expected,
        observed=outcome.observed,
        proof=outcome.proof,
        plan=_file_of(entry),
        replay=replay,
        known=reason_to_accept(title, known),
        same_symptom=[_named(other) for other in others],
        timeline=outcome.evidence.timeline if outcome.evidence else [],
    )


def _log_of(plan_id: str, component: str) -> str:
    return f"evidence/{plan_id}/{safe_name(component)}.log"


_OUTPUT = output.Output(".spurconform-sweep.json", REPORT)


def clear(folder: Path) -> None:
    """Removes an earlier sweep's report, and nothing else that the folder holds."""
    _OUTPUT.clear(folder)


def write_merged(report: SweepReport, folder: Path, parts: Iterable[Path]) -> None:
    """With the plans and the evidence in the folders `parts`."""
    copied = {}
    for part in parts:
        for file in [*part.glob("plans/*.yaml"), *part.glob("evidence/*/*")]:
            # A download's link must not publish our files.
            if file.is_file() and file.resolve().is_relative_to(part.resolve()):
                copied[file.relative_to(part).as_posix()] = file.read_text("utf-8", "replace")
    write(report, folder, copied)


def write(report: SweepReport, folder: Path, more: Mapping[str, str] | None = None) -> None:
    files = dict(more or {})
    for plan_id, evidence in report.evidence.items():
        files[f"evidence/{plan_id}/timeline.txt"] = text.moments(evidence.timeline)
        files[f"evidence/{plan_id}/objects.yaml"] = text.as_yaml(evidence.objects)
        for component, log in evidence.logs.items():
            files[_log_of(plan_id, component)] = log
    files["sweep.html"] = html.render("sweep.html", report=report)
    files["sweep.md"] = formats.markdown(report)
    files["sweep-junit.xml"] = formats.junit(report)
    files[REPORT] = report.as_yaml()
    _OUTPUT.write(folder, files)


def lines(report: SweepReport) -> Iterator[str]:
    """The last one states the result and the coverage."""
    for number, finding in enumerate(report.findings, 1):
        yield f"{number}. {finding.summary}"
        for label, value in finding.facts:
            yield f"   {label + ':':<11}{value}".replace("\n", "\n" + " " * 14)
        yield ""
    for tally in report.scenarios:
        yield f"{tally.name}: {tally}"
        yield from (f"   late: {plan}" for plan in tally.late)
        yield from (f"   warning: {warning}" for warning in tally.warnings)
    timings = f", with {report.timing_note}" if report.timing_note else ""
    yield f"{report.headline} in {report.seconds:.0f} s{timings}; {report.coverage}"
