"""The pytest entry point. It stays dormant, and imports nothing heavy, until a run asks for it."""

import re

import pytest

from pytest_spurconform._base import options
from pytest_spurconform._base.paths import PACKAGE, ROOT, SUITES
from pytest_spurconform.plugin import hookspecs

pytest.register_assert_rewrite("pytest_spurconform.suites", "pytest_spurconform.fixtures")


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    # Even when dormant: pytest refuses a conftest.py that implements a hook which nobody has declared.
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.declare(parser.getgroup("spurconform", "conformance of Kubernetes operators").addoption)
    parser.addini("spur_target", "the default of --spur-target; a file is relative to this one")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Given only the suites' path, as by `spurconform run`, pytest would miss the user's conftest.py."""
    known, here = early_config.known_args_namespace, early_config.invocation_params.dir
    if here.resolve() != ROOT and any((here / path).is_relative_to(SUITES) for path in known.file_or_dir):
        known.file_or_dir = [*known.file_or_dir, str(here)]  # for this search alone; it is not collected


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "conformance: a requirement of a spurconform suite")
    config.addinivalue_line("markers", "spur_profile(name): the profile whose components this test uses")
    config.addinivalue_line(
        "markers", "spur_scenario: a test with no fault, for `spurconform sweep` to disturb"
    )
    given = options.Options.parsed(config.option)
    if (configured := config.getini("spur_target")) and not given.target:
        beside = (config.inipath.parent if config.inipath else config.rootpath) / configured
        given.target = str(beside) if beside.is_file() else configured

    is_marked = bool(re.search(r"(?<!not )\bconformance\b", config.option.markexpr))
    is_in_clone = ROOT != PACKAGE and config.invocation_params.dir.resolve().is_relative_to(ROOT)
    names_suites = any((config.invocation_params.dir / path).is_relative_to(SUITES) for path in config.args)
    if given != options.Options() or names_suites or (is_in_clone and is_marked):
        from pytest_spurconform.plugin.activation import activate

        names_no_tests = config.args_source != pytest.Config.ArgsSource.ARGS
        asks_for_suites = is_marked or bool(config.option.spur_target or given.only or given.profile)
        activate(config, given, add_suites=names_no_tests and asks_for_suites, names_suites=names_suites)
