"""Results in words: a failure's message, and the summary at the end of a run."""

import re
from collections import Counter
from collections.abc import Iterator

import yaml

from pytest_spurconform.report import prerequisites, unclaimed
from pytest_spurconform.report.model import Finding, Moment, Report, Result

PROVISIONAL = "provisional: no real build has met this profile"


def printable(text: str) -> str:
    """Text from a system under test, unable to steer a terminal or a CI runner."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text).replace("##[", "## [")


def findings(result: Result) -> list[tuple[str, str]]:
    """What went wrong, as labelled facts in the order in which every format shows them."""
    rows: list[tuple[str, str | None]] = [("blocked", _blockage(result))]
    for finding in result.findings or []:
        rows += _rows_of(finding)
    if not result.findings:
        for fault in result.faults:
            rows += [("fault", fault.description), ("proof", fault.proof or "it never fired")]
        rows += [("expected", result.expected), ("observed", result.observed)]
    rows += [("error", None if result.tried else result.reason)]
    rows += [("note", remark) for remark in result.remarks or []]
    rows += [("upstream", None if result.is_blocked else result.link), ("rerun", result.rerun)]
    return [(label, value) for label, value in rows if value]


def _rows_of(finding: Finding) -> list[tuple[str, str | None]]:
    rows = [
        ("finding", finding.summary),
        ("known", finding.known),
        ("scenario", finding.during),
        ("proof", finding.proof),
    ]
    for symptom in finding.symptoms:
        values = [
            f"- {symptom.expected}" if symptom.expected else "",
            f"+ {symptom.found}" if symptom.found else "",
        ]
        rows.append(("observed", "\n".join(filter(None, [symptom.text, *values]))))
    rows += [("seen", finding.seen), ("waited", finding.waited), ("status", "\n".join(finding.statuses))]
    rows += [("log", "\n".join(finding.log)), ("usually", finding.usually), ("also", "\n".join(finding.also))]
    rows += [("spec", finding.edit), ("replay", finding.replay)]
    return [*rows, ("accept", None if finding.known else f"knownFindings: {{{finding.name}: YOUR REASON}}")]


def explain(result: Result) -> str:
    lines = [f"{label + ':':<10}{value}".replace("\n", "\n" + " " * 10) for label, value in findings(result)]
    return printable("\n".join([f"{result.id}: {result.title}", *lines]))


def headline(result: Result) -> str:
    if result.is_blocked:
        return f"blocked by {result.blocked_by}"
    if result.expected:
        return f"expected {result.expected}; observed {result.observed}"
    return result.reason or ""


def _blockage(result: Result) -> str | None:
    if not result.is_blocked:
        return None
    return f"by {result.blocked_by}; its own behaviour was not judged"


def status(result: Result) -> str:
    """The outcome, told apart further than report.yaml does."""
    if result.is_blocked:
        return f"failed ({'known, ' if result.is_known_failure else ''}{headline(result)})"
    if result.is_known_failure:
        return "failed (known)"
    if result.now_passes:
        return "passed (listed as failing)"
    if result.tried:
        return f"not-applicable (tried: {result.tried.outcome})"
    return "not run" if result.was_not_run else result.outcome


def remark(result: Result) -> str:
    if result.now_passes:
        return "listed as a known failure, but it now passes: remove it from knownFailures"
    if result.is_known_failure:
        return f"known failure: {result.known_failure}"
    if result.tried:
        return ": ".join(
            filter(None, [f"{result.reason}; when tried", result.tried.outcome, result.tried.detail])
        )
    return "" if result.went_wrong else result.reason or "; ".join(result.remarks or [])


def tally(results: list[Result]) -> str:
    blocked = sum(result.is_blocked for result in results)
    parts = []
    for outcome, count in Counter(result.outcome for result in results).items():
        note = f" ({blocked} blocked)" if blocked and outcome == "failed" else ""
        parts.append(f"{count} {outcome}{note}")
    return ", ".join(parts)


def moments(timeline: list[Moment]) -> str:
    return "".join(f"{at.seconds:8.3f}  {at.lane:<11} {at.text}\n" for at in timeline)


def as_yaml(data: object) -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return str(yaml.dump(data, Dumper=dumper, sort_keys=False, allow_unicode=True, width=120))


def summary(report: Report) -> Iterator[tuple[str, str]]:
    """Lines, each with the outcome or verdict that colours it."""
    for profile in report.profiles:
        results = report.results_of(profile.name)
        for result in prerequisites.causes_first(results):
            if result.outcome != "skipped":
                yield f"{result.id:<8} {result.outcome:<15}{_description(result)}", result.outcome
        provisional = f" ({PROVISIONAL})" if profile.provisional else ""
        yield f"{profile.name}: {profile.verdict}{provisional}; {tally(results)}\n", profile.verdict
    yield f"{report.build} on Kubernetes {report.kubernetes}: {report.verdict}", report.verdict
    yield f"by edition {report.edition} of the requirements", report.verdict
    if report.caveats:
        yield f"with {report.caveats}", "note"
    for note in unclaimed.notes(report.results):
        yield note, "note"
    if unclaimed.are_untried(report.results):
        yield unclaimed.HINT, "note"


def _description(result: Result) -> str:
    if result.is_blocked:
        return f"  {headline(result)}{' [known failure]' if result.is_known_failure else ''}"
    return f"{result.title} [{remark(result)}]" if remark(result) else result.title


def time_left(seconds: float) -> str:
    return f"about {round(seconds / 60)} min left" if seconds >= 60 else "under a minute left"
