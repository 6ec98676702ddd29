"""A result as labelled facts, in the order in which every format shows them."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_spurconform.report.model import Finding, Result, Symptom

Fact = tuple[str, str]
VERBATIM = ("diff", "status", "log", "replay", "accept", "rerun")
"""The labels whose values keep their lines and their backticks."""
_MOST_OTHERS = 5
_STEP = re.compile(r'the step ".*" fails')


def of(result: Result) -> list[Fact]:
    """The label `finding` begins each finding."""
    rows: list[tuple[str, str | None]] = [("error", result.reason if result.went_wrong else None)]
    if result.is_known_failure and not any(finding.known for finding in result.findings or []):
        rows.append(("accepted", f"known failure: {result.known_failure}"))
    if result.is_blocked:
        rows.append(("blocked", f"by {result.blocked_by}; its own behaviour was not judged"))
    for finding in result.findings or []:
        rows += _of_finding(finding)
        if result.outcome == "failed" and not (finding.known or result.known_failure):
            rows.append(("accept", acceptance(finding.name)))
    if not result.findings:
        for fault in result.faults:
            rows += [("fault", fault.description), ("proof", fault.proof or "it never fired")]
        rows += [("expected", result.expected), ("observed", result.observed)]
        rows.append(("observed", result.tried.detail if result.tried else None))
    rows += [("note", note) for note in result.remarks or []]
    if result.link and result.outcome != "error" and not result.is_blocked:
        origin = "a reported bug of this kind, " if result.source else ""
        rows.append((result.link_label, origin + result.link))
    return given([*rows, ("rerun", result.rerun)])


def given(rows: Iterable[tuple[str, str | None]]) -> list[Fact]:
    return [(label, value) for label, value in rows if value]


def acceptance(name: str) -> str:
    return f"knownFindings: {{{name}: YOUR REASON}}  # in the target"


def some(lines: Sequence[str]) -> str:
    more = len(lines) - _MOST_OTHERS
    return "\n".join([*lines[:_MOST_OTHERS], *([f"and {more} more"] if more > 0 else [])])


def _of_finding(finding: Finding) -> Iterator[tuple[str, str | None]]:
    step = _STEP.search(finding.summary)  # the diff has what was seen at it
    yield "finding", f"{finding.summary[: step.end()]}." if step else finding.summary
    yield "accepted", finding.known
    for place, symptom in enumerate(finding.symptoms):
        if place and not _STEP.match(symptom.text):  # the summary has the first
            yield "and", symptom.text
        yield "diff", _diff(symptom)
    yield "scenario", finding.during
    yield "proof", finding.proof
    yield "status", "\n".join(finding.statuses)
    yield "log", "\n".join(finding.log)
    yield "waited", finding.waited
    yield "seen", finding.seen.removeprefix("seen ")
    yield "usually", finding.usually
    yield "also", some(finding.also)
    yield "spec", finding.edit and f"{finding.edit}, in the report's folder"
    yield "replay", finding.replay


def _diff(symptom: Symptom) -> str | None:
    sides = given([("- expected: ", symptom.expected), ("+ observed: ", symptom.found)])
    if len(sides) == 1 and sides[0][1] in symptom.text:
        return None
    return "\n".join(head + value.replace("\n", "\n" + head[0].ljust(len(head))) for head, value in sides)
