"""The evidence/ folder of a report."""

import json
import re
from pathlib import Path

import yaml

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.report import output, text
from pytest_spurconform.report.model import Evidence, Result, safe_name

TIMELINES = "evidence/timelines.json"
_SAVED = re.compile(r"(?:plans|edits)/[\w-]+\.yaml|recordings/[\w.-]+\.gz")


def render(results: list[Result]) -> dict[str, str]:
    """Each file's content, by its path in the report's folder."""
    files = {}
    timelines = {}
    for result in results:
        evidence = result.evidence
        if evidence.timeline:
            timelines[result.id] = evidence.model_dump(include={"started", "timeline"})
        if result.went_wrong and (evidence.logs or evidence.timeline):
            home = _home(result)
            files[f"{home}/timeline.txt"] = text.moments(evidence.timeline)
            files[f"{home}/objects.yaml"] = text.as_yaml(evidence.objects)
            for component, log in evidence.logs.items():
                files[f"{home}/{safe_name(component)}.log"] = log
    if timelines:
        files[TIMELINES] = json.dumps(timelines)
    return files


def read_into(results: list[Result], folder: Path) -> None:
    try:
        timelines = json.loads((folder / TIMELINES).read_bytes()) if (folder / TIMELINES).exists() else {}
        for result in results:
            found = dict(timelines.get(result.id, {}))
            if result.went_wrong:
                found |= _logs_and_objects(folder / _home(result))
            names = [
                result.recording,
                result.rerun,
                *(f"{one.plan} {one.edit}" for one in result.findings or []),
            ]
            found["saved"] = output.read_inside(folder, _SAVED.findall(" ".join(filter(None, names))))
            result.evidence = Evidence.model_validate(found)
    except OSError as error:
        raise HarnessError(f"cannot read {error.filename}: {error.strerror}") from error
    except (yaml.YAMLError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise HarnessError(f"{folder / 'evidence'} is damaged; copy it again, or remove it") from error


def _logs_and_objects(home: Path) -> dict[str, object]:
    logs = {log.stem: log.read_text(encoding="utf-8") for log in sorted(home.glob("*.log"))}
    objects = home / "objects.yaml"
    return {"logs": logs, "objects": yaml.safe_load(objects.read_bytes()) if objects.exists() else []}


def _home(result: Result) -> str:
    return f"evidence/{result.file_name}"
