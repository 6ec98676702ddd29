"""Wakes the plugin."""

from importlib import import_module
from pathlib import Path

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import ROOT, SUITES
from pytest_spurconform.cluster import provide
from pytest_spurconform.plugin import _compat, earlier_report, parallel, progress, turns
from pytest_spurconform.plugin.collection import CORE_FIXTURES, Collection
from pytest_spurconform.plugin.lifecycle import Lifecycle
from pytest_spurconform.plugin.pytest_kind import OnKindCluster
from pytest_spurconform.plugin.recorder import Recorder
from pytest_spurconform.plugin.redaction import REDACTION, ReportRedaction
from pytest_spurconform.plugin.results import Results
from pytest_spurconform.plugin.state import SESSION
from pytest_spurconform.plugin.time_left import TimeLeft
from pytest_spurconform.profiles import registry
from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.session import Session
from pytest_spurconform.target.profile import CUSTOM


def activate(config: pytest.Config, options: Options, *, add_suites: bool, names_suites: bool) -> None:
    folder = earlier_report.folder_of(config, options)
    try:
        if earlier_report.runs_tests(config) and not _compat.is_worker(config):
            earlier_report.remove(config, options)
        session = Session(RunConfig(options))
        _register_common(config, session)
        if options.is_sweep:
            from pytest_spurconform.plugin.sweep import take_over

            take_over(config, session, folder)
            return
    except HarnessError as error:
        raise pytest.UsageError(Redactor().text(str(error))) from error

    with_suites = (add_suites or names_suites) and session.config.profiles != [CUSTOM]
    own_paths = _own_paths(config, with_suites=with_suites)
    if with_suites and add_suites:
        _compat.collect_from(config, [*own_paths, *_suite_paths(session.config)])
    register = config.pluginmanager.register
    register(progress.ProgressLines(session, config.stash[REDACTION].redactor), progress.NAME)
    if getattr(config.option, "allure_report_dir", None):
        from pytest_spurconform.plugin import allure

        allure.register(config, config.stash[REDACTION])
    if _compat.is_worker(config):
        register(parallel.Worker(session, config))
        register(turns.OneForEachTest())
        return
    register(Recorder(session, folder, expects_suites=with_suites), "spurconform-recorder")
    if with_suites and not parallel.is_narrowed(config):
        register(TimeLeft(config, session.config.expected_seconds()))
    if with_suites and not provide.comes_from_fixture(options):
        parallel.start(config, session, own_paths)


def _register_common(config: pytest.Config, session: Session) -> None:
    register = config.pluginmanager.register
    config.stash[SESSION] = session
    config.stash[REDACTION] = ReportRedaction(session.config, config)
    register(config.stash[REDACTION], "spurconform-redaction")  # before Results, so that it wraps them
    collection = Collection(session.config)
    register(collection, "spurconform-collection")
    register(Results(session, collection), "spurconform-results")
    register(Lifecycle(session), "spurconform-lifecycle")
    if provide.comes_from_fixture(session.config.options):
        register(OnKindCluster(session), "spurconform-pytest-kind")
    register(import_module(CORE_FIXTURES))
    for profile in registry.profiles().values():
        module = registry.import_part(profile, profile.fixtures) if profile.fixtures else None
        if module and not config.pluginmanager.is_registered(module):
            register(module)


def _own_paths(config: pytest.Config, *, with_suites: bool) -> list[str]:
    """Where the user's own tests are collected from."""
    if config.args_source == pytest.Config.ArgsSource.ARGS:
        return list(config.args)
    # A clone's own tests are no part of a conformance run.
    is_clone = config.invocation_params.dir.resolve() == ROOT
    return [] if with_suites and (is_clone or config.option.spur_suites) else list(config.args)


def _suite_paths(run: RunConfig) -> list[Path]:
    folders = filter(None, (registry.suites_folder(registry.get(name)) for name in run.profiles))
    return list(dict.fromkeys(SUITES if folder.is_relative_to(SUITES) else folder for folder in folders))
