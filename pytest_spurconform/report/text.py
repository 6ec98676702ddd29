"""Results in words: a failure's message, and the summary at the end of a run."""

import re
from collections import Counter
from collections.abc import Iterator

from pytest_spurconform.report.model import Report, Result


def printable(text: str) -> str:
    """Text from a system under test, unable to steer a terminal or a CI runner."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text).replace("##[", "## [")


def explain(result: Result) -> str:
    rows: list[tuple[str, str | None]] = []
    for fault in result.faults:
        rows += [("fault", fault.description), ("proof", fault.proof or "it never fired")]
    rows += [("expected", result.expected), ("observed", result.observed), ("error", result.reason)]
    rows += [("upstream", result.link), ("rerun", result.rerun)]
    lines = [f"{label + ':':<10}{value}".replace("\n", "\n" + " " * 10) for label, value in rows if value]
    return printable("\n".join([f"{result.id}: {result.title}", *lines]))


def tally(results: list[Result]) -> str:
    return ", ".join(
        f"{count} {outcome}" for outcome, count in Counter(one.outcome for one in results).items()
    )


def summary(report: Report) -> Iterator[tuple[str, str]]:
    """Lines, each with the outcome or verdict that colours it."""
    for profile in report.profiles:
        results = [result for result in report.results if result.profile == profile.name]
        for result in results:
            if result.outcome != "skipped":
                yield f"{result.id:<8} {result.outcome:<15}{result.title}{_remark(result)}", result.outcome
        provisional = " (provisional: no real build has met this profile)" if profile.provisional else ""
        yield f"{profile.name}: {profile.verdict}{provisional}; {tally(results)}\n", profile.verdict
    build = " ".join(report.implementation[key] for key in ("project", "version"))
    where = f"Kubernetes {report.kubernetes.version or '(never reached)'} ({report.kubernetes.cluster})"
    mutant = f" with mutant {report.mutant}" if report.mutant else ""
    yield f"{build}{mutant} on {where}: {report.verdict}", report.verdict


def _remark(result: Result) -> str:
    if result.known_failure and result.outcome == "passed":
        return " [listed as a known failure, but it now passes: remove it from knownFailures]"
    if result.known_failure and result.outcome == "failed":
        return f" [known failure: {result.known_failure}]"
    return f" [{result.reason}]" if result.outcome == "not-applicable" else ""
