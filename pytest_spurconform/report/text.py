"""Results in words: a failure's message, and the summary at the end of a run."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

import yaml

from pytest_spurconform.report import facts, prerequisites, unclaimed
from pytest_spurconform.report.model import Moment, Report, Result

PROVISIONAL = "provisional: no real build has met this profile"
CODE = re.compile(r"(?<!`)`([^`|\n]+)`(?!`)")
_PHASES = {"step": "expecting: ", "met": "met: ", "unmet": "gave up on: "}


def printable(text: str) -> str:
    """Text from a system under test, unable to steer a terminal or a CI runner."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text).replace("##[", "## [")


def aligned(rows: Iterable[facts.Fact], indent: int = 0) -> Iterator[str]:
    for place, (label, value) in enumerate(rows):
        if place and label == "finding":
            yield ""
        yield f"{'':{indent}}{label + ':':<10}{value}".replace("\n", "\n" + " " * (indent + 10))


def explain(result: Result) -> str:
    return printable("\n".join([f"{result.id}: {result.title}", *aligned(facts.of(result))]))


def headline(result: Result) -> str:
    if result.is_blocked:
        return f"blocked by {result.blocked_by}"
    if result.findings and result.outcome == "failed":
        first, *others = sorted(result.findings, key=lambda finding: bool(finding.known))
        return first.summary + (f" And {len(others)} more." if others else "")
    if result.expected:
        return f"expected {result.expected}; observed {result.observed}"
    return result.reason or ""


def status(result: Result) -> str:
    """The outcome, told apart further than report.yaml does."""
    if result.is_blocked:
        return f"failed ({'known, ' if result.is_known_failure else ''}{headline(result)})"
    if result.is_known_failure:
        return "failed (known)"
    if result.now_passes:
        return "passed (listed as failing)"
    if result.tried:
        return f"not claimed ({result.tried.outcome} when tried)"
    return "not run" if result.was_not_run else result.outcome


def remark(result: Result) -> str:
    if result.now_passes:
        return "listed as a known failure, but it now passes: remove it from knownFailures"
    if result.is_known_failure:
        return f"known failure: {result.known_failure}"
    if result.tried:
        return ": ".join(filter(None, [status(result), result.tried.detail]))
    return "" if result.went_wrong else result.reason or ""


def notes(result: Result) -> list[str]:
    """For a result that is not shown in full."""
    return list(filter(None, [remark(result), *(result.remarks or [])]))


def tally(results: list[Result]) -> str:
    blocked = sum(result.is_blocked for result in results)
    counts = Counter("not run" if result.was_not_run else result.outcome for result in results)
    parts = []
    for outcome in filter(counts.get, ("failed", "error", "passed", "skipped", "not-applicable", "not run")):
        note = f" ({blocked} blocked)" if blocked and outcome == "failed" else ""
        parts.append(f"{counts[outcome]} {outcome}{note}")
    return ", ".join(parts)


def words_of(moment: Moment) -> str:
    return _PHASES.get(moment.kind, "") + moment.text


def moments(timeline: list[Moment]) -> str:
    return "".join(f"{at.seconds:8.3f}  {at.lane:<11} {words_of(at)}\n" for at in timeline)


def as_yaml(data: object) -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return str(yaml.dump(data, Dumper=dumper, sort_keys=False, allow_unicode=True, width=120))


def summary(report: Report, selected: Collection[str] | None = None) -> Iterator[tuple[str, str]]:
    """Lines, each with the outcome or verdict that colours it. Only ids that are `selected` are named."""
    yield f"{report.build} on Kubernetes {report.kubernetes}: {report.verdict}", report.verdict
    yield f"by edition {report.edition} of the requirements", ""
    if report.caveats:
        yield f"with {report.caveats}", "note"
    results = [one for one in report.results if selected is None or one.id in selected]
    for profile in report.profiles:
        if any(one.profile == profile.name for one in results):
            provisional = f" ({PROVISIONAL})" if profile.provisional else ""
            counts = tally(report.results_of(profile.name))
            yield f"{profile.name}: {profile.verdict}{provisional}; {counts}", profile.verdict
    yield "", ""
    said: set[str] = set()
    for result in prerequisites.worst_first(results):
        if not (result.was_not_run or result.unclaimed_feature):
            yield f"{result.id:<8} {result.outcome:<15}{_description(result)}", result.outcome
            yield from ((f"{'':9}{line}", "") for line in _beneath(result) if line not in said)
            said.update(note for note in result.remarks or [] if not note.startswith("tried "))
    if unseen := _accepted_and_unseen(report):
        yield (
            f"No failure was {', '.join(unseen)}. Unless a sweep finds it, remove it from knownFindings.",
            "note",
        )
    features = {one.unclaimed_feature for one in results}
    for note in unclaimed.notes([one for one in report.results if one.unclaimed_feature in features]):
        yield note, "note"
    for result in (one for one in results if one.is_advice):
        yield f"{result.id:<8} {'advice':<15}{result.title}", "note"
        rows = [row for row in facts.of(result) if row[0] in ("finding", "and", "diff", "observed", "replay")]
        yield from ((line, "") for line in aligned(rows, 9))
    if unclaimed.are_untried(results):
        yield unclaimed.HINT, ""


def _accepted_and_unseen(report: Report) -> list[str]:
    """Only a whole run with no error can tell."""
    if any(
        one.was_not_run or one.outcome == "error" or one.is_blocked for one in report.results_of("operator")
    ):
        return []
    seen = {finding.name for one in report.results for finding in one.findings or []}
    accepted = [key for one in report.profiles for key in one.allowances.get("knownFindings", [])]
    return [key for key in accepted if key.startswith("finding-") and key not in seen]


def _description(result: Result) -> str:
    if result.is_blocked:
        return f"  {headline(result)}{' [known failure]' if result.is_known_failure else ''}"
    return f"{result.title} [{remark(result)}]" if remark(result) else result.title


def _beneath(result: Result) -> list[str]:
    """pytest has printed all of any failure that is not known."""
    if result.is_known_failure:
        return [f"accepted: {finding.summary}" for finding in result.findings or []]
    return [] if result.went_wrong else result.remarks or []


def time_left(seconds: float) -> str:
    return f"about {round(seconds / 60)} min left" if seconds >= 60 else "under a minute left"
