"""What the `spurconform` command takes from the project in which it is run.

A project's pytest settings are for its own tests. They are left out unless the run needs code of the project's.
"""

import argparse
import contextlib
import os
import shlex
from pathlib import Path
from typing import Any

import pytest

from pytest_spurconform._base import options
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import provide
from pytest_spurconform.plugin import _compat, arguments
from pytest_spurconform.profiles import registry
from pytest_spurconform.target.profile import CUSTOM

_NO_SETTINGS = ["-c", os.devnull, "--noconftest", "-p", "no:kind", "--no-header"]


def default_target() -> str | None:
    """The project's `spur_target`, or else the target.yaml in this folder."""
    file, settings = _settings()
    if file and settings.get("spur_target"):
        return arguments.configured_target(str(settings["spur_target"]), file)
    return arguments.target_beside(Path.cwd())


def run_pytest(mode: str, words: list[str]) -> int:
    words = [mode, "--rootdir=.", *arguments.joined(words)]
    if any(word.startswith(("-c", "--config-file")) for word in words):
        return pytest.main(words)
    added = _settings()[1].get("addopts", [])
    added = arguments.joined(shlex.split(added) if isinstance(added, str) else added)
    ours = [word for word in added if word.startswith("--spur-")]
    given = _parsed([*ours, *arguments.from_environment(), *words])
    given.target = given.target or default_target()
    if any(map(_names_tests, words)) or _needs_projects_code(given):
        return pytest.main(words)
    with pytest.MonkeyPatch.context() as patch:  # where `addopts` would have stood
        patch.setenv("PYTEST_ADDOPTS", shlex.join([*ours, *arguments.from_environment()]))
        return pytest.main([*_NO_SETTINGS, "-o", f"spur_target={given.target or ''}", *words])


def _settings() -> tuple[Path | None, dict[str, Any]]:
    try:
        return _compat.settings_in(Path.cwd())
    except (pytest.UsageError, pytest.fail.Exception) as error:
        raise HarnessError(
            f"cannot look for `spur_target`: {error}; mend that, or give -c {os.devnull}"
        ) from error


def _parsed(words: list[str]) -> options.Options:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    options.declare(parser.add_argument)
    try:
        return options.Options.parsed(parser.parse_known_args(words)[0])
    except argparse.ArgumentError:  # pytest is about to say why
        return options.Options()


def _names_tests(word: str) -> bool:
    path = word.partition("::")[0]
    if word.startswith("-") or not os.access(path, os.F_OK):
        return False
    return path.endswith(".py") or any(Path(path).rglob("*.py"))


def _needs_projects_code(given: options.Options) -> bool:
    if provide.comes_from_fixture(given):
        return True
    for file in [*Path().glob("conftest.py"), *Path().glob("test*/conftest.py")]:
        if b"def pytest_spurconform_" in file.read_bytes():
            return True
    with contextlib.suppress(HarnessError):  # the run is about to say why
        profiles = given.profile or registry.target_loader().read(given.target or "reference")["profiles"]
        return CUSTOM in profiles and given.command is None
    return False
