"""Pages that stand alone: no script, and no request to anywhere."""

import functools
from typing import Any

import jinja2
from markupsafe import Markup

from pytest_spurconform.report import facts, prerequisites, text, timeline, unclaimed
from pytest_spurconform.report.model import Report
from pytest_spurconform.report.table import Table

_MEANINGS = {
    "conformant": "Every requirement that applies has passed.",
    "nonconformant": "The build does not meet every requirement.",
    "partial": "Nothing failed, but not every requirement was shown.",
    "inconclusive": "There were errors, or nothing passed. This says nothing about the build.",
}


def render(template: str, **values: Any) -> str:
    """Fills a file of templates/. One that extends page.html gets the style; `timeline()` draws moments."""
    return _environment().get_template(template).render(values)


def report_page(report: Report) -> str:
    return render("report.html", report=report, meaning=_MEANINGS[report.verdict], unclaimed=unclaimed)


def table_page(table: Table) -> str:
    return render("table.html", table=table)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_spurconform.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: text.printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        text=text,
        facts=facts,
        prerequisites=prerequisites,
        timeline=lambda *given: Markup(timeline.draw(*given)),
    )
    return environment
