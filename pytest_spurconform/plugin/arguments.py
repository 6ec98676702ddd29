"""What is known of a run before pytest has read its arguments: their values, and the default target."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_spurconform._base import options
from pytest_spurconform.plugin import _compat

_TARGET = "target.yaml"


def target_beside(here: Path) -> str | None:
    return _TARGET if (here / _TARGET).is_file() else None


def configured_target(name: str, settings: Path) -> str:
    """`spur_target` names a preset, or a file relative to the one that holds it."""
    file = settings.parent / name
    return str(file) if file.is_file() else name


def from_environment() -> list[str]:
    return shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))


def refuse_lost_settings(config: pytest.Config) -> None:
    here = config.invocation_params.dir
    given = [*from_environment(), *map(str, config.invocation_params.args)]
    if config.option.inifilename or config.args_source == pytest.Config.ArgsSource.ARGS:
        return
    for argument in set(joined(given)) - set(given):
        own, _ = _compat.settings_in(here)
        is_inside = (here / argument.partition("=")[2]).resolve().is_relative_to(here.resolve())
        if own and own != config.inipath and not is_inside:
            raise pytest.UsageError(f"write {argument}, with `=`; as it is, pytest does not read {own}")


def joined(arguments: Sequence[str]) -> list[str]:
    """With `--spur-report DIR` as `--spur-report=DIR`.

    pytest chooses its rootdir and its ini file before it knows any plugin's options. It then takes such a value
    for a test's path, and one outside the project leads it away from the project's settings.
    """
    result: list[str] = []
    for argument in arguments:
        if result and options.takes_a_value(result[-1]) and not argument.startswith("-"):
            result[-1] += f"={argument}"
        else:
            result.append(argument)
    return result
