"""A table of runs in Markdown, as for a job summary."""

import html
import re
from collections.abc import Iterable, Iterator

from pytest_spurconform.report import text
from pytest_spurconform.report.model import Result
from pytest_spurconform.report.table import Table

_SIGNS = {"passed": "✅", "failed": "❌", "error": "⚠️", "conformant": "✅", "nonconformant": "❌"}
_LONGEST = 600  # of one finding; GitHub drops a summary of over 1 MiB


def escape(words: str) -> str:
    """One line that shows as it is written, and is no markup, link or workflow command."""
    line = html.escape(" ".join(text.printable(words).split()), quote=False)
    return re.sub(r"[\\`*_\[\]|~$]|:(?=[/:])|(?<=www)\.", r"\\\g<0>", line)


def render(table: Table) -> str:
    reports = [column.report for column in table.columns]
    extra = ["Change"] if table.is_comparison else []
    head = ["Requirement", *(escape(column.heading) for column in table.columns), *extra]
    verdicts = [f"**{_signed(report.verdict, report.verdict)}**" for report in reports]
    lines = [f"## Conformance of {escape(table.title)}", "", _row(head), _row("---" for _ in head)]
    lines.append(_row(["**Verdict**", *verdicts, *(table.changes for _ in extra)]))
    for row in table.rows:
        cells = [_signed(cell.outcome, text.status(cell)) if cell else "not run" for cell in row.cells]
        lines.append(_row([_requirement(row.requirement), *cells, *(row.change for _ in extra)]))
    versions = ", ".join(dict.fromkeys(escape(report.suite_version) for report in reports))
    lines += ["", f"Judged by pytest-spurconform {versions}."]
    for name in dict.fromkeys(one.name for report in reports for one in report.profiles if one.provisional):
        lines.append(f"The verdict on {escape(name)} is {text.PROVISIONAL}.")
    return "\n".join([*lines, *_findings(table), ""])


def _findings(table: Table) -> Iterator[str]:
    """For each requirement, the last run in which there was something to tell."""
    for row in table.rows:
        pairs = zip(table.columns, row.cells, strict=True)
        if told := [
            (column, cell) for column, cell in pairs if cell and (cell.went_wrong or cell.now_passes)
        ]:
            column, cell = told[-1]
            yield f"\n### {escape(cell.id)} {text.status(cell)}: {escape(column.heading)}\n"
            facts = [("note", text.remark(cell)), *(text.findings(cell) if cell.went_wrong else [])]
            for label, value in facts:
                if value and label != "upstream":
                    yield f"- **{label}:** {escape(value[:_LONGEST])}{'…' * (len(value) > _LONGEST)}"


def _requirement(result: Result) -> str:
    id = escape(result.id)
    return f"{f'[{id}]({result.url})' if result.url else id} {escape(result.title)}"


def _signed(state: str, words: str) -> str:
    return f"{_SIGNS.get(state, '')} {words}".lstrip()


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
