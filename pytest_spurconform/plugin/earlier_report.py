"""Removes an earlier run's report before this run can fail, so that its verdict never stands for this one."""

import argparse
import contextlib
import os
import shlex
from pathlib import Path

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import SUITES

_RUNS_NO_TEST = {
    "collectonly": ("--collect-only", "--collectonly", "--co"),
    "help": ("--help", "-h"),
    "version": ("--version", "-V", "-VV"),
    "markers": ("--markers",),
    "showfixtures": ("--fixtures", "--funcargs"),
    "show_fixtures_per_test": ("--fixtures-per-test",),
    "setupplan": ("--setup-plan",),
    "cacheshow": ("--cache-show",),
}
IS_HANDLED = pytest.StashKey[bool]()
"""Set once pytest has accepted the arguments."""


def runs_tests(config: pytest.Config) -> bool:
    return not any(getattr(config.option, name, None) for name in _RUNS_NO_TEST)


def folder_of(config: pytest.Config, options: Options) -> Path:
    # A replay leaves the report of the sweep that saved its plan.
    default = "spurconform-report/replay" if options.plan else "spurconform-report"
    return config.invocation_params.dir / (options.report or default)


def remove(config: pytest.Config, options: Options) -> None:
    # Imported here, since a dormant plugin loads this module too.
    if options.is_sweep:
        from pytest_spurconform.sweep.summary import clear
    else:
        from pytest_spurconform.report.files import clear
    clear(folder_of(config, options))


def remove_after_refusal(config: pytest.Config) -> None:
    """For a run that pytest refused before it had parsed the options, as it does a mistyped one."""
    if config.stash.get(IS_HANDLED, False):
        return
    words = [*_default_arguments(config), *map(str, config.invocation_params.args)]
    is_ours = any(word.startswith(("--spur-", str(SUITES))) or word == "conformance" for word in words)
    if not is_ours or any(set(flags) & set(words) for flags in _RUNS_NO_TEST.values()):
        return
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--spur-report", type=Path)
    parser.add_argument("--spur-plan", type=Path, action="append")
    parser.add_argument("--spur-budget")
    parser.add_argument("--spur-sweep", action="store_true")
    parser.add_argument("--spur-resume", action="store_true")
    with contextlib.suppress(argparse.ArgumentError, HarnessError):  # pytest is about to tell its own cause
        remove(config, Options.parsed(parser.parse_known_args(words)[0]))


def _default_arguments(config: pytest.Config) -> list[str]:
    try:
        return [*config.getini("addopts"), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))]
    except ValueError:  # they are what pytest refused
        return []
