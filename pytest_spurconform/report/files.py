"""Writes and reads a report folder."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import yaml
from pydantic import ValidationError

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.report import allure, html, junit, text
from pytest_spurconform.report.model import Evidence, Report, Result, safe_name

REPORT = "report.yaml"
_TIMELINES = "evidence/timelines.json"
_ALLURE = "allure-results"


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise HarnessError(f"cannot write {error.filename or folder}: {error.strerror}") from None


def clear(folder: Path) -> None:
    """Removes an earlier report, and nothing else that the folder holds."""
    for name in (REPORT, "junit.xml", "report.html", _TIMELINES):
        (folder / name).unlink(missing_ok=True)
    for file in folder.glob(f"{_ALLURE}/{allure.PREFIX}*"):
        file.unlink()
    for file in list(folder.glob("evidence/*/timeline.txt")):
        shutil.rmtree(file.parent)
    for name in ("evidence", _ALLURE):
        with contextlib.suppress(OSError):
            (folder / name).rmdir()


def write(report: Report, folder: Path) -> None:
    with writing(folder):
        clear(folder)
        (folder / REPORT).write_text(_as_yaml(report), encoding="utf-8")
        (folder / "junit.xml").write_bytes(junit.render(report))
        (folder / "report.html").write_text(html.report_page(report), encoding="utf-8")
        allure.write(report, folder / _ALLURE)
        _write_evidence(report.results, folder)


def read(path: Path, *, with_evidence: bool = False) -> Report:
    file = path / REPORT if path.is_dir() else path
    try:
        report = Report.model_validate(yaml.safe_load(file.read_bytes()))
        if with_evidence and file.name == REPORT:
            _read_evidence(report.results, file.parent)
    except OSError as error:
        raise HarnessError(f"cannot read {error.filename}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        first = error.errors()[0] if isinstance(error, ValidationError) else None
        cause = f" ({'.'.join(map(str, first['loc']))}: {first['msg']})" if first and first["loc"] else ""
        raise HarnessError(
            f"{file} is not a ConformanceReport{cause}; name a folder that --spur-report wrote"
        ) from None
    return report


def _as_yaml(report: Report) -> str:
    data = report.model_dump(by_alias=True, exclude_none=True, exclude={"results": {"__all__": {"evidence"}}})
    for result, entry in zip(report.results, data["results"], strict=True):
        if not result.faults:
            del entry["faults"]
        if result.now_passes:
            entry["nowPasses"] = True
    return text.as_yaml(data)


def _write_evidence(results: list[Result], folder: Path) -> None:
    for result in results:
        if result.went_wrong and (result.evidence.logs or result.evidence.timeline):
            (home := folder / "evidence" / result.file_name).mkdir(parents=True, exist_ok=True)
            (home / "timeline.txt").write_text(text.timeline(result), encoding="utf-8")
            (home / "objects.yaml").write_text(text.as_yaml(result.evidence.objects), encoding="utf-8")
            for component, log in result.evidence.logs.items():
                (home / f"{safe_name(component)}.log").write_text(log, encoding="utf-8")
    timelines = {
        result.id: result.evidence.model_dump(include={"started", "timeline"})
        for result in results
        if result.evidence.timeline
    }
    if timelines:
        (folder / _TIMELINES).parent.mkdir(exist_ok=True)
        (folder / _TIMELINES).write_text(json.dumps(timelines))


def _read_evidence(results: list[Result], folder: Path) -> None:
    timelines = json.loads((folder / _TIMELINES).read_bytes()) if (folder / _TIMELINES).exists() else {}
    for result in results:
        home, found = folder / "evidence" / result.file_name, dict(timelines.get(result.id, {}))
        found["logs"] = {log.stem: log.read_text(encoding="utf-8") for log in sorted(home.glob("*.log"))}
        if (objects := home / "objects.yaml").exists():
            found["objects"] = yaml.safe_load(objects.read_bytes())
        result.evidence = Evidence.model_validate(found)
