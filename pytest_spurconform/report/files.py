"""Writes and reads a report folder."""

from pathlib import Path

from pytest_spurconform.report import allure, evidence, html, junit, output, stored
from pytest_spurconform.report.model import Report

REPORT = "report.yaml"
_KIND = "ConformanceReport"
_OUTPUT = output.Output(".spurconform-report.json", REPORT)


def clear(folder: Path) -> None:
    """Removes an earlier report, and nothing else that the folder holds."""
    _OUTPUT.clear(folder)


def write(report: Report, folder: Path) -> None:
    _OUTPUT.write(folder, render(report), [one.recording for one in report.results if one.recording])


def render(report: Report) -> dict[str, str]:
    """Each file's content by its path, in the order in which to write them."""
    return {
        **evidence.render(report.results),
        **allure.render(report),
        "report.html": html.report_page(report),
        "junit.xml": junit.render(report),
        REPORT: _as_yaml(report),
    }


def read(path: Path, *, with_evidence: bool = False) -> Report:
    file = path / REPORT if path.is_dir() else path
    report = stored.load(Report, file, _KIND, "results")
    cause = next(report.contradictions(), None)
    if cause:
        raise stored.contradiction(file, cause)
    if with_evidence and file.name == REPORT:
        evidence.read_into(report.results, file.parent)
    return report


def _as_yaml(report: Report) -> str:
    data = report.model_dump(by_alias=True, exclude_none=True, exclude={"results": {"__all__": {"evidence"}}})
    for result, entry in zip(report.results, data["results"], strict=True):
        if not result.faults:
            del entry["faults"]
        if result.now_passes:
            entry["nowPasses"] = True
    return stored.dump(data, "results")
