"""A report as YAML, in a form that shows whether the file is whole."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.report import text
from pytest_spurconform.report.model import Model

M = TypeVar("M", bound=Model)


def dump(data: dict[str, Any], counted: str) -> str:
    """`count` opens the file, so no part of it can pass for a file of release 0.1.0, which had none."""
    head = {"apiVersion": data["apiVersion"], "kind": data["kind"], "count": {counted: len(data[counted])}}
    return text.as_yaml(head | data | {"complete": True})


def load(model: type[M], file: Path, kind: str, counted: str) -> M:
    mend = "name a report that --spur-report wrote"
    try:
        data = yaml.safe_load(file.read_bytes())
    except OSError as error:
        raise HarnessError(f"cannot read {file}: {error.strerror}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise HarnessError(f"{file} is not a {kind} (it is not YAML, or is cut short); {mend}") from error
    if isinstance(data, dict) and "count" in data and not _is_whole(data, counted):
        raise HarnessError(f"{file} is incomplete, so it gives no verdict; copy it again, or repeat the run")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        raise HarnessError(
            text.printable(f"{file} is not a {kind} ({f'{place}: {cause}' if place else cause}); {mend}")
        ) from error


def contradiction(file: Path, cause: str) -> HarnessError:
    return HarnessError(
        text.printable(f"{file} is cut short or was edited: {cause}; copy it again, or repeat the run")
    )


def _is_whole(data: dict[str, Any], counted: str) -> bool:
    entries = data.get(counted)
    is_counted = isinstance(entries, list) and data["count"] == {counted: len(entries)}
    return is_counted and data.get("complete") is True
