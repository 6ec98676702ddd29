"""junit.xml: one suite for each profile and one case for each requirement."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pytest_spurconform.report import prerequisites, text, unclaimed
from pytest_spurconform.report.model import Report, Result


def render(report: Report) -> str:
    root = Element("testsuites", name="spurconform")
    for profile in prerequisites.profiles_of(report):
        results = report.results_of(profile.name)
        suite = add_element(root, "testsuite", name=profile.name, timestamp=report.date)
        digests = {f"digest.{part.name}": part.digest for part in profile.components}
        _add_properties(
            suite,
            verdict=profile.verdict,
            build=report.build,
            kubernetes=str(report.kubernetes),
            suiteVersion=report.suite_version,
            edition=str(report.edition),
            unclaimed=" ".join(unclaimed.notes(results)),
            timings=report.timing_note_of(profile.name),
            allowances=report.allowances_of(profile.name),
            **digests,
        )
        for result in prerequisites.worst_first(results):
            _add_case(suite, result)
        _count(suite, results)
    _count(root, report.results)
    indent(root)
    return f"<?xml version='1.0' encoding='utf-8'?>\n{tostring(root, encoding='unicode')}"


def _add_case(suite: Element, result: Result) -> None:
    name = f"{result.id}: {result.title}"
    case = add_element(suite, "testcase", classname=result.profile, name=name, time=str(result.seconds))
    _add_properties(
        case,
        requirement=result.id,
        level=result.level,
        upstream=None if result.is_blocked else result.link,
        blockedBy=result.blocked_by,
        knownFailure=result.known_failure,
    )
    if result.is_known_failure:  # as pytest reports an xfail, so that CI stays green
        add_element(case, "skipped", text.explain(result), type="known-failure", message=text.remark(result))
    elif result.went_wrong:
        tag = "failure" if result.outcome == "failed" else "error"
        add_element(case, tag, text.explain(result), message=text.headline(result))
    elif result.outcome != "passed":
        advice = text.explain(result) if result.is_advice else ""
        message = text.remark(result) or text.status(result)
        add_element(case, "skipped", advice, type=result.outcome, message=message)
    elif text.notes(result):
        add_element(case, "system-out", "\n".join(text.notes(result)))


def count_cases(element: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    element.attrib |= {name: str(len(element.findall(f".//{tag}"))) for name, tag in tags.items()}


def _count(element: Element, results: list[Result]) -> None:
    count_cases(element)
    element.set("time", f"{sum(result.seconds for result in results):.2f}")


def _add_properties(parent: Element, **values: str | None) -> None:
    properties = add_element(parent, "properties")
    for name, value in values.items():
        if value:
            add_element(properties, "property", name=name, value=value)


def add_element(parent: Element, tag: str, content: str = "", **attributes: str) -> Element:
    child = SubElement(parent, tag, {name: text.printable(value) for name, value in attributes.items()})
    child.text = text.printable(content)
    return child
