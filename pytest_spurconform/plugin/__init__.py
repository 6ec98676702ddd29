"""The pytest entry point. It stays dormant, and imports nothing heavy, until a run asks for it."""

import argparse
import re
from pathlib import Path

import pytest

from pytest_spurconform._base import errors, options
from pytest_spurconform._base.paths import PACKAGE, ROOT, SUITES
from pytest_spurconform.plugin import _compat, arguments, hookspecs

_MARKERS = (
    "conformance: a requirement of a spurconform suite",
    "spur_profile(name): the profile whose components this test uses",
    "spur_scenario: a test with no fault, for `spurconform sweep` to disturb",
)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    # Even when dormant: pytest refuses a conftest.py that implements a hook which nobody has declared.
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("spurconform", "conformance of Kubernetes operators")
    options.declare(group.addoption)
    group.addoption("--spur-suites", action="store_true", help=argparse.SUPPRESS)  # from `spurconform run`
    parser.addini("spur_target", "the default of --spur-target; a file is relative to this one")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Given only the suites' path, pytest would miss the user's conftest.py."""
    here = early_config.invocation_params.dir
    if here.resolve() != ROOT and _names_suites(here, early_config.known_args_namespace.file_or_dir):
        _compat.also_load_conftest_of(early_config, here)


def pytest_configure(config: pytest.Config) -> None:
    if not _compat.is_worker(config):
        arguments.refuse_lost_settings(config)
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    given = options.Options.parsed(config.option)
    configured = config.getini("spur_target")
    if configured and not given.target:
        given.target = arguments.configured_target(
            configured, config.inipath or config.rootpath / "pytest.ini"
        )

    here = config.invocation_params.dir
    is_marked = bool(re.search(r"(?<!not )\bconformance\b", config.option.markexpr))
    is_in_clone = ROOT != PACKAGE and here.resolve().is_relative_to(ROOT)
    names_suites = _names_suites(here, config.args)
    if given != options.Options() or config.option.spur_suites or names_suites or (is_in_clone and is_marked):
        if obstacle := errors.why_not_here():
            raise pytest.UsageError(f"spurconform: {obstacle}")
        from pytest_spurconform.plugin.activation import activate

        given.target = given.target or arguments.target_beside(here)
        names_no_tests = config.args_source != pytest.Config.ArgsSource.ARGS
        asks_for_suites = is_marked or bool(config.option.spur_target or given.only or given.profile)
        add_suites = config.option.spur_suites or (names_no_tests and asks_for_suites)
        activate(config, given, add_suites=add_suites, names_suites=names_suites)


def _names_suites(here: Path, paths: list[str]) -> bool:
    return any((here / path).is_relative_to(SUITES) for path in paths)
