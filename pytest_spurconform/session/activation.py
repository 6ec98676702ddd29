"""Wakes the plugin."""

import pkgutil
from importlib import import_module

import pytest

from pytest_spurconform.errors import HarnessError
from pytest_spurconform.options import Options
from pytest_spurconform.paths import ROOT, SUITES
from pytest_spurconform.profiles import CUSTOM
from pytest_spurconform.session.hooks import RUN, Hooks
from pytest_spurconform.session.plan import Plan
from pytest_spurconform.session.recorder import Recorder
from pytest_spurconform.session.run import Run


def activate(config: pytest.Config, options: Options, *, add_suites: bool, names_suites: bool) -> None:
    register = config.pluginmanager.register
    folder = config.invocation_params.dir / (options.report or "spurconform-report")
    try:
        run = config.stash[RUN] = Run(Plan(options))
        if options.report:
            folder.mkdir(parents=True, exist_ok=True)
    except HarnessError as error:
        raise pytest.UsageError(str(error)) from None
    except OSError as error:
        raise pytest.UsageError(
            f"--spur-report {folder}: {error.strerror}; name a folder you can write"
        ) from None

    with_suites = (add_suites or names_suites) and run.plan.profiles != [CUSTOM]
    register(Hooks(run), "spurconform-hooks")
    for module in pkgutil.iter_modules([str(ROOT / "fixtures")]):
        register(import_module(f"pytest_spurconform.fixtures.{module.name}"))
    if with_suites and not names_suites:
        # A clone's own tests are no part of a conformance run.
        own = [] if config.invocation_params.dir.resolve() == ROOT else config.args
        config.args = [*own, str(SUITES)]

    if hasattr(config, "workerinput"):
        from pytest_spurconform.session.parallel import Worker

        register(Worker(run, config))
        return
    register(Recorder(run, folder, expects_suites=with_suites), "spurconform-recorder")
    if with_suites and getattr(config.option, "tx", None) and not config.option.collectonly:
        from pytest_spurconform.session.parallel import Controller

        register(Controller(run, config))
