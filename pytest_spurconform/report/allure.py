"""Allure results: one for each requirement, with its steps and its evidence."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import attrs
from allure_commons import model2
from allure_commons.types import AttachmentType, LabelType, LinkType

from pytest_spurconform.report import text, timeline
from pytest_spurconform.report.model import Report, Result

PREFIX = "allure-results/spurconform-"  # tells our files from others in the same folder
_STATUSES = {"passed": "passed", "failed": "failed", "error": "broken"}


def render(report: Report) -> dict[str, str]:
    """Each file's content, by its path in the report's folder."""
    files = {}
    for result in report.results:
        entry = _entry(report, result)
        for name, content, kind in attachments(result) if result.went_wrong else ():
            path = f"{PREFIX}{uuid.uuid4()}-attachment.{kind.extension}"
            files[path] = content
            source = path.rpartition("/")[2]
            entry.attachments.append(model2.Attachment(name=name, source=source, type=kind.mime_type))
        data = attrs.asdict(entry, filter=lambda _, value: value or value is False)
        files[f"{PREFIX}{entry.uuid}-result.json"] = json.dumps(data)
    return files


def status_of(result: Result) -> str:
    return _STATUSES.get(result.outcome, "skipped")


def details(result: Result) -> Any:
    message = [text.remark(result), text.headline(result)] if result.went_wrong else text.notes(result)
    return model2.StatusDetails(
        known=result.is_known_failure,
        message="\n".join(filter(None, message)) or ("not run" if result.was_not_run else None),
        trace=text.explain(result) if result.went_wrong else None,
    )


def _span(result: Result, began: float) -> tuple[int, int]:
    """In milliseconds of Unix time."""
    lasted = max([result.seconds, *(moment.seconds for moment in result.evidence.timeline)])
    return round(began * 1000), round((began + lasted) * 1000)


def _entry(report: Report, result: Result) -> Any:
    began = result.evidence.started or datetime.fromisoformat(report.date).timestamp()
    start, stop = _span(result, began)
    parameters = [model2.Parameter(name="kubernetes", value=str(report.kubernetes))]
    notes = {
        "timings": report.timing_note_of(result.profile),
        "allowances": report.allowances_of(result.profile),
    }
    parameters += [model2.Parameter(name=name, value=note) for name, note in notes.items() if note]
    labels = [
        (LabelType.PARENT_SUITE, report.build),
        (LabelType.SUITE, result.profile),
        (LabelType.FEATURE, result.profile),
        (LabelType.STORY, result.id),
        (LabelType.SEVERITY, "critical" if result.level == "core" else "normal"),
        (LabelType.TAG, result.level),
        (LabelType.TAG, f"edition {report.edition}"),
        (LabelType.TAG, text.status(result)),
        (LabelType.FRAMEWORK, "pytest-spurconform"),
    ]
    return model2.TestResult(
        uuid=str(uuid.uuid4()),
        # Runs of different builds, or on different clusters, are different cases, not retries of one.
        historyId=_hash(f"{result.id} {report.build} {report.kubernetes}"),
        testCaseId=_hash(result.id),
        name=f"{result.id}: {result.title}",
        fullName=f"{result.profile}.{result.id}",
        status=status_of(result),
        statusDetails=details(result),
        labels=[model2.Label(name=name, value=value) for name, value in labels],
        links=[model2.Link(type=LinkType.ISSUE, url=result.url, name=result.link_label)]
        if result.url
        else [],
        parameters=parameters,
        steps=steps(result, began),
        start=start,
        stop=stop,
    )


def steps(result: Result, began: float) -> list[Any]:
    """Each lasts until the next. What went wrong is a last step of its own."""
    start, stop = _span(result, began)
    own = [at for at in result.evidence.timeline if at.lane == "test" and at.kind != "verdict"]
    times = [*(start + round(at.seconds * 1000) for at in own), stop]
    found = [
        model2.TestStepResult(
            name=f"fault: {at.text}" if at.kind == "fault" else text.words_of(at),
            status="passed",
            start=begin,
            stop=end,
        )
        for at, begin, end in zip(own, times, times[1:], strict=False)
    ]
    if result.went_wrong:
        ending = text.headline(result)
        found.append(model2.TestStepResult(name=ending, status=status_of(result), start=stop, stop=stop))
    return found


def attachments(result: Result) -> Iterator[tuple[str, str, Any]]:
    evidence = result.evidence
    if evidence.timeline:
        yield "timeline", timeline.draw(evidence.timeline, list(evidence.logs)), AttachmentType.SVG
        yield "timeline as text", text.moments(evidence.timeline), AttachmentType.TEXT
    for component, log in evidence.logs.items():
        yield f"log of {component}", log, AttachmentType.TEXT
    if evidence.objects:
        yield "objects", text.as_yaml(evidence.objects), AttachmentType.YAML


def _hash(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
