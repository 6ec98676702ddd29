"""Wakes the plugin."""

import pkgutil
from importlib import import_module

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import ROOT, SUITES
from pytest_spurconform.plugin.hooks import SESSION, Hooks
from pytest_spurconform.plugin.progress import Progress
from pytest_spurconform.plugin.recorder import Recorder
from pytest_spurconform.plugin.redaction import REDACTION, ReportRedaction
from pytest_spurconform.profiles import CUSTOM
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.session import Session

_MOST_WORKERS = 4  # each costs memory, and more do not shorten the longest profile


def activate(config: pytest.Config, options: Options, *, add_suites: bool, names_suites: bool) -> None:
    register = config.pluginmanager.register
    folder = config.invocation_params.dir / (options.report or "spurconform-report")
    try:
        run = config.stash[SESSION] = Session(RunConfig(options))
        if options.report:
            folder.mkdir(parents=True, exist_ok=True)
    except HarnessError as error:
        raise pytest.UsageError(str(error)) from None
    except OSError as error:
        raise pytest.UsageError(
            f"--spur-report {folder}: {error.strerror}; name a folder you can write"
        ) from None

    with_suites = (add_suites or names_suites) and run.config.profiles != [CUSTOM]
    secrecy = config.stash[REDACTION] = ReportRedaction(run.config)
    register(secrecy, "spurconform-secrecy")  # before Hooks, so that it wraps them
    register(Hooks(run), "spurconform-hooks")
    for module in pkgutil.iter_modules([str(ROOT / "fixtures")]):
        register(import_module(f"pytest_spurconform.fixtures.{module.name}"))
    if options.sweep or options.plan or options.resume or options.budget:
        from pytest_spurconform.plugin.sweep import take_over

        take_over(config, run, folder)
        return
    if with_suites and not names_suites:
        # A clone's own tests are no part of a conformance run.
        own = [] if config.invocation_params.dir.resolve() == ROOT else config.args
        config.args = [*own, str(SUITES)]

    register(Progress(run, secrecy.redactor))
    if hasattr(config, "workerinput"):
        from pytest_spurconform.plugin.parallel import Worker

        register(Worker(run, config))
        return
    register(Recorder(run, folder, expects_suites=with_suites), "spurconform-recorder")
    if with_suites:
        _run_profiles_side_by_side(config, run.config)
    if with_suites and getattr(config.option, "tx", None) and not config.option.collectonly:
        from pytest_spurconform.plugin.parallel import Controller

        register(Controller(run, config))


def _run_profiles_side_by_side(config: pytest.Config, plan: RunConfig) -> None:
    """Most of a run is waiting, so unless -n says otherwise, the profiles overlap."""
    option = config.option
    busy = {requirement.profile for requirement in plan.catalogue.values() if plan.is_selected(requirement)}
    is_narrowed = option.keyword or getattr(option, "lf", False) or len(busy) < 2
    is_watched = option.usepdb or option.collectonly or option.capture == "no"
    if getattr(option, "numprocesses", 0) is None and not (option.tx or is_narrowed or is_watched):
        option.numprocesses = min(len(busy), _MOST_WORKERS)
        option.dist, option.tx = "load", ["popen"] * option.numprocesses
