"""Writes and reads a report folder."""

import shutil
from pathlib import Path

import yaml
from pydantic import ValidationError

from pytest_spurconform.errors import HarnessError
from pytest_spurconform.report.model import Report


def write(report: Report, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    data = report.model_dump(by_alias=True, exclude_none=True, exclude={"results": {"__all__": {"evidence"}}})
    for result in data["results"]:
        if not result["faults"]:
            del result["faults"]
    (folder / "report.yaml").write_text(_dump(data), encoding="utf-8")
    for result in report.results:
        shutil.rmtree(home := folder / "evidence" / result.id, ignore_errors=True)
        if result.evidence.logs:
            home.mkdir(parents=True)
            for component, log in result.evidence.logs.items():
                (home / f"{component}.log").write_text(log, encoding="utf-8")
            (home / "objects.yaml").write_text(_dump(result.evidence.objects), encoding="utf-8")
            lines = [f"{at.seconds:8.3f}  {at.lane:<12}{at.text}\n" for at in result.evidence.timeline]
            (home / "timeline.txt").write_text("".join(lines), encoding="utf-8")


def read(path: Path) -> Report:
    file = path / "report.yaml" if path.is_dir() else path
    try:
        return Report.model_validate(yaml.safe_load(file.read_bytes()))
    except OSError as error:
        raise HarnessError(f"cannot read {file}: {error.strerror}") from None
    except (yaml.YAMLError, ValidationError):
        raise HarnessError(
            f"{file} is not a ConformanceReport; name a folder that --spur-report wrote"
        ) from None


def _dump(data: object) -> str:
    return str(
        yaml.dump(
            data,
            Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper),
            sort_keys=False,
            allow_unicode=True,
            width=120,
        )
    )
