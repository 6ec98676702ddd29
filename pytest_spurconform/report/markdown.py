"""A table of runs in Markdown, as for a job summary."""

import html
import re
import textwrap
from collections.abc import Iterable, Iterator

from pytest_spurconform.report import facts, prerequisites, text
from pytest_spurconform.report.model import Result
from pytest_spurconform.report.table import Column, Table

_SIGNS = {"passed": "✅", "failed": "❌", "error": "⚠️", "conformant": "✅", "nonconformant": "❌"}
_LONGEST = 600  # of one fact; GitHub drops a summary of over 1 MiB
_LONGEST_BLOCK = 3000


def escape(words: str) -> str:
    """One line that shows as it is written, and is no link, workflow command or markup but `code`."""
    parts = text.CODE.split(" ".join(text.printable(words).split()))
    for place, part in enumerate(parts):
        plain = re.sub(r"[\\`*_\[\]|~$]|:(?=[/:])|(?<=www)\.", r"\\\g<0>", html.escape(part, quote=False))
        parts[place] = f"`{part}`" if place % 2 else plain
    return "".join(parts)


def shortened(words: str) -> str:
    return "<br>".join(map(escape, words[:_LONGEST].splitlines())) + ("…" if len(words) > _LONGEST else "")


def listed(rows: Iterable[facts.Fact]) -> Iterator[str]:
    for label, value in rows:
        if label == "finding":
            yield f"\n**{shortened(value)}**\n"
        elif label in facts.VERBATIM:
            block = text.printable(value[:_LONGEST_BLOCK])
            fence = "```" + max(re.findall("`+", block), default="")
            yield f"- **{label}:**"
            yield textwrap.indent(f"{fence}{'diff' if label == 'diff' else ''}\n{block}\n{fence}", "  ")
        else:
            yield f"- **{label}:** {shortened(value)}"


def render(table: Table) -> str:
    lines = [f"## Conformance of {escape(table.title)}", ""]
    for column in table.columns:
        report = column.report
        verdict = _signed(report.verdict, report.verdict)
        caveats = f"; with {escape(report.caveats)}" if report.caveats else ""
        lines.append(f"- **{verdict}** on {escape(column.heading)}: {text.tally(report.results)}{caveats}")
    extra = ["Change"] if table.is_comparison else []
    lines += [f"- **{table.changes}**" for _ in extra]
    lines += _findings(table)
    head = ["Requirement", *(escape(column.heading) for column in table.columns), *extra]
    lines += ["", _row(head), _row("---" for _ in head)]
    for row in table.rows:
        cells = [
            _signed(cell.outcome, escape(text.status(cell))) if cell else "not run" for cell in row.cells
        ]
        notes = [f"<sub>{shortened(note)}</sub>" for note in row.notes]
        title = "<br>".join([_requirement(row.requirement), *notes])
        lines.append(_row([title, *cells, *(row.change for _ in extra)]))
    versions = ", ".join(dict.fromkeys(escape(column.report.suite_version) for column in table.columns))
    lines += ["", f"Judged by pytest-spurconform {versions}, with {table.editions} of the requirements."]
    lines += [f"\n{escape(note)}" for note in table.closing_notes]
    for column, cell in table.advice:
        lines += _finding(column, cell)
    return "\n".join([*lines, ""])


def _findings(table: Table) -> Iterator[str]:
    """Root causes lead."""
    failures = {cell.id: (column, cell) for column, cell in table.failures}
    for cause in prerequisites.root_causes([cell for _, cell in failures.values()]):
        if cause.id in failures:
            yield from _finding(*failures.pop(cause.id))
        else:
            yield f"\n### {escape(cause.id)} is a prerequisite that was not judged\n"
        yield f"- **blocks:** {', '.join(escape(result.id) for result in cause.blocked)}"
        for result in cause.blocked:
            failures.pop(result.id, None)
    for column, cell in failures.values():
        yield from _finding(column, cell)


def _finding(column: Column, result: Result) -> Iterator[str]:
    yield f"\n### {escape(f'{result.id} {text.status(result)}: {result.title}')}\n"
    yield f"On {escape(column.heading)}.\n"
    for label, value in facts.of(result):
        if result.url and label == result.link_label:
            yield f"- **{label}:** {escape(value.removesuffix(result.url))} <{result.url}>"
        else:
            yield from listed([(label, value)])


def _requirement(result: Result) -> str:
    link = f" ([{result.link_label}]({result.url}))" if result.url else ""
    return f"**{escape(result.id)}** {escape(result.title)}{link}"


def _signed(state: str, words: str) -> str:
    return f"{_SIGNS.get(state, '')} {words}".lstrip()


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
