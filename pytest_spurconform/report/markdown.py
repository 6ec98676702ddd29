"""A table of runs in Markdown, as for a job summary."""

import html
import re
from collections.abc import Iterable, Iterator

from pytest_spurconform.report import prerequisites, text
from pytest_spurconform.report.model import Result
from pytest_spurconform.report.table import Column, Table

_SIGNS = {"passed": "✅", "failed": "❌", "error": "⚠️", "conformant": "✅", "nonconformant": "❌"}
_LONGEST = 600  # of one finding; GitHub drops a summary of over 1 MiB


def escape(words: str) -> str:
    """One line that shows as it is written, and is no markup, link or workflow command."""
    line = html.escape(" ".join(text.printable(words).split()), quote=False)
    return re.sub(r"[\\`*_\[\]|~$]|:(?=[/:])|(?<=www)\.", r"\\\g<0>", line)


def shortened(words: str) -> str:
    return escape(words[:_LONGEST]) + ("…" if len(words) > _LONGEST else "")


def render(table: Table) -> str:
    reports = [column.report for column in table.columns]
    extra = ["Change"] if table.is_comparison else []
    head = ["Requirement", *(escape(column.heading) for column in table.columns), *extra]
    verdicts = [f"**{_signed(report.verdict, report.verdict)}**" for report in reports]
    lines = [f"## Conformance of {escape(table.title)}", "", _row(head), _row("---" for _ in head)]
    lines.append(_row(["**Verdict**", *verdicts, *(table.changes for _ in extra)]))
    if any(report.caveats for report in reports):
        notes = [escape(report.caveats) or "the defaults" for report in reports]
        lines.append(_row(["**Judged with**", *notes, *("" for _ in extra)]))
    for row in table.rows:
        cells = [
            _signed(cell.outcome, escape(text.status(cell))) if cell else "not run" for cell in row.cells
        ]
        lines.append(_row([_requirement(row.requirement), *cells, *(row.change for _ in extra)]))
    versions = ", ".join(dict.fromkeys(escape(report.suite_version) for report in reports))
    lines += ["", f"Judged by pytest-spurconform {versions}, with {table.editions} of the requirements."]
    for name in table.provisional_profiles:
        lines.append(f"The verdict on {escape(name)} is {text.PROVISIONAL}.")
    lines += map(escape, table.unclaimed_notes)
    return "\n".join([*lines, *_findings(table), ""])


def _findings(table: Table) -> Iterator[str]:
    """For each requirement, the last run in which there was something to tell. Root causes lead."""
    latest: dict[str, tuple[Column, Result]] = {}
    for row in table.rows:
        cells = zip(table.columns, row.cells, strict=True)
        # A failure of its own, in any run, tells more than being blocked.
        for column, cell in sorted(cells, key=lambda pair: not (pair[1] and pair[1].is_blocked)):
            if cell and (
                cell.went_wrong or cell.now_passes or (cell.tried and cell.tried.outcome == "failed")
            ):
                latest[cell.id] = (column, cell)
    for cause in prerequisites.root_causes([cell for _, cell in latest.values()]):
        if cause.id in latest:
            yield from _finding(*latest.pop(cause.id))
        else:
            yield f"\n### {escape(cause.id)} is a prerequisite that was not judged\n"
        yield f"- **blocks:** {', '.join(escape(result.id) for result in cause.blocked)}"
        for result in cause.blocked:
            latest.pop(result.id, None)
    for column, cell in latest.values():
        yield from _finding(column, cell)


def _finding(column: Column, result: Result) -> Iterator[str]:
    yield f"\n### {escape(f'{result.id} {text.status(result)}: {column.heading}')}\n"
    facts = [("note", text.remark(result)), *(text.findings(result) if result.went_wrong else [])]
    for label, value in facts:
        if value and label != "upstream":
            yield f"- **{label}:** {shortened(value)}"


def _requirement(result: Result) -> str:
    id = escape(result.id)
    return f"{f'[{id}]({result.url})' if result.url else id} {escape(result.title)}"


def _signed(state: str, words: str) -> str:
    return f"{_SIGNS.get(state, '')} {words}".lstrip()


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
