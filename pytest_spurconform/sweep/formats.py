"""A sweep's report for CI: as JUnit, and as Markdown for a job summary."""

from xml.etree.ElementTree import Element, indent, tostring

from pytest_spurconform.report.junit import add_element, count_cases
from pytest_spurconform.report.markdown import escape, listed, shortened
from pytest_spurconform.report.text import aligned
from pytest_spurconform.sweep.model import Finding, SweepReport, Tally


def junit(report: SweepReport) -> str:
    """One suite for each scenario, with a case for its coverage and one for each finding."""
    root = Element("testsuites", name="spurconform sweep")
    for tally in report.scenarios:
        suite = add_element(root, "testsuite", name=tally.name, timestamp=report.date)
        if report.ignored_fields:
            add_element(
                add_element(suite, "properties"),
                "property",
                name="ignoredFields",
                value=", ".join(report.ignored_fields),
            )
        _add_coverage(suite, tally, report)
        for finding in report.findings:
            if finding.scenario == tally.name:
                _add_finding(suite, finding)
        count_cases(suite)
    count_cases(root)
    indent(root)
    return f"<?xml version='1.0' encoding='utf-8'?>\n{tostring(root, encoding='unicode')}"


def _add_coverage(suite: Element, tally: Tally, report: SweepReport) -> None:
    case = add_element(suite, "testcase", classname=tally.name, name="the scenario is swept")
    if tally.is_conclusive(is_replay=report.is_replay, is_a_part=report.is_a_part):
        add_element(case, "system-out", str(tally))
    else:
        add_element(case, "error", "\n".join([*tally.unconfirmed, *tally.no_verdict]), message=str(tally))


def _add_finding(suite: Element, finding: Finding) -> None:
    case = add_element(suite, "testcase", classname=finding.scenario, name=finding.summary)
    facts = "\n".join(aligned(finding.facts))
    if finding.known:
        add_element(case, "skipped", facts, type="known-finding", message=finding.known)
    else:
        add_element(case, "failure", facts, message=finding.summary)


def markdown(report: SweepReport) -> str:
    lines = [f"## Sweep of {escape(report.build)}: {report.headline}", "", f"{report.coverage}.", ""]
    if report.timing_note:
        lines += [f"With {escape(report.timing_note)}.", ""]
    if report.ignored_fields:
        lines += [f"Ignoring {escape(', '.join(report.ignored_fields))}.", ""]
    for number, finding in enumerate(report.findings, 1):
        lines += [f"### {number}. {escape(finding.summary)}", "", *listed(finding.facts), ""]
    lines += [f"**{escape(tally.name)}:** {shortened(str(tally))}\n" for tally in report.scenarios]
    return "\n".join(lines)
