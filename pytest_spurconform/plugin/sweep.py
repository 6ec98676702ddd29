"""Makes a pytest session a sweep. Under xdist each worker has a cluster, and they share out the plans."""

import functools
import json
import math
import shutil
import time
from collections import Counter
from collections.abc import Generator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import pytest
from filelock import FileLock, Timeout

from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform.cluster import provide
from pytest_spurconform.plugin import _compat, earlier_report
from pytest_spurconform.plugin.state import Payload, profile_of
from pytest_spurconform.plugin.sweep_trial import run_trial
from pytest_spurconform.profiles import registry
from pytest_spurconform.report.model import Kubernetes
from pytest_spurconform.report.text import printable
from pytest_spurconform.run.session import Session
from pytest_spurconform.sweep import saved_plans, summary
from pytest_spurconform.sweep.journal import Baseline, Journal
from pytest_spurconform.sweep.model import SweepPlan, SweepReport
from pytest_spurconform.sweep.search import Search
from pytest_spurconform.target.profile import CUSTOM
from pytest_spurconform.target.schema import parse_seconds

_BUDGET = "4m"
_JOURNALS = ".sweep"


def take_over(config: pytest.Config, run: Session, folder: Path) -> None:
    options = run.config.options
    if options.only:
        raise HarnessError("--spur-only selects requirements; select scenarios with --spur-profile or -k")
    if provide.comes_from_fixture(options):
        raise HarnessError(
            "a sweep would make the fixture's cluster anew for each plan; use --spur-cluster kind or existing"
        )
    if _compat.has_workers(config) and not provide.can_start_several(options):
        raise HarnessError("each worker of a sweep needs a new cluster of its own; leave out -n")
    saved = saved_plans.load(options.plan)
    _check_components(saved, run)
    config.pluginmanager.register(Sweeper(run, folder, saved))
    if earlier_report.runs_tests(config) and not _compat.is_worker(config):
        config.pluginmanager.register(Reporter(config, run, folder, saved))
    if _compat.has_workers(config):
        _compat.give_each_worker_every_test(config)
    if config.args_source != pytest.Config.ArgsSource.ARGS:
        suites = filter(None, (registry.suites_folder(registry.get(name)) for name in run.config.profiles))
        scenarios = filter(Path.exists, (suite / "scenarios.py" for suite in suites))
        own = config.args if CUSTOM in run.config.profiles else []
        _compat.collect_from(config, [*own, *scenarios])


def _check_components(saved: list[SweepPlan], run: Session) -> None:
    for plan in saved:
        profile = run.config.target.profiles.get(plan.scenario.partition("/")[0])
        if profile and plan.component not in profile.components:
            cause = unknown("component", plan.component, profile.components)
            raise HarnessError(f"a plan for {plan.scenario}: {cause}")


def _name_of(item: pytest.Item) -> str:
    return f"{profile_of(item)}/{item.name}"


class Sweeper:
    """Selects the scenarios, and sweeps each where pytest would run it once."""

    def __init__(self, run: Session, folder: Path, saved: list[SweepPlan]) -> None:
        self._run, self._folder, self._saved = run, folder, saved
        try:
            budget = run.config.options.budget
            self._budget = math.inf if saved and not budget else parse_seconds(budget or _BUDGET)
        except ValueError as error:
            raise HarnessError(f"--spur-budget: {error}") from None

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        items[:] = [
            item
            for item in items
            if item.get_closest_marker("spur_scenario") and profile_of(item) in self._run.config.profiles
        ]
        known = Counter(map(_name_of, items))
        for name in (name for name, count in known.items() if count > 1):
            raise pytest.UsageError(f"two scenarios are called {name}; rename one, as saved plans go by it")
        if wanted := {plan.scenario for plan in self._saved}:
            for name in wanted - set(known):
                raise pytest.UsageError(printable(f"{unknown('scenario', name, known)} (is its file named?)"))
            items[:] = [item for item in items if _name_of(item) in wanted]
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        name = _name_of(item)
        began = time.monotonic()

        def tell(when: Literal["setup", "call", "teardown"], payload: Payload, problem: str = "") -> None:
            outcome: Literal["failed", "passed"] = "failed" if problem else "passed"
            duration = time.monotonic() - began if when == "call" else 0
            report = pytest.TestReport(
                item.nodeid, item.location, {}, outcome, problem or None, when, (), duration
            )
            payload.attach_to(report)
            item.ihook.pytest_runtest_logreport(report=report)

        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        journal = Journal.of(self._folder / _JOURNALS, name)
        is_shipped = registry.suite_module(item.path) is not None
        Search(
            functools.partial(run_trial, item), journal, lambda line: tell("setup", Payload(progress=line))
        ).run(
            Baseline(scenario=name, file=None if is_shipped else str(item.path)),
            [plan for plan in self._saved if plan.scenario == name],
            self._budget,
        )
        error = (journal.baseline() or Baseline(scenario=name)).error
        found = [f"a finding when {entry.plan}" for entry in journal.entries() if entry.is_confirmed]
        tell("call", Payload(is_error=bool(error)), printable(error or "\n".join(found)))
        tell("teardown", Payload())
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True


class Reporter:
    """Shows progress and writes the report. Under xdist this runs in the controlling process alone."""

    def __init__(self, config: pytest.Config, run: Session, folder: Path, saved: list[SweepPlan]) -> None:
        self._config, self._run, self._folder, self._is_replay = config, run, folder, bool(saved)
        self._began = time.monotonic()
        self._report: SweepReport | None = None
        self._trouble: str | None = None
        self._options = [word for word in run.config.shown_arguments() if word != "--spur-keep"]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (lock := FileLock(folder / f"{_JOURNALS}.lock", blocking=False)).acquire()
            config.add_cleanup(lock.release)
            self._open_journals(
                [*self._options, *(plan.id for plan in saved)], resume=run.config.options.resume
            )
        except Timeout:
            raise HarnessError(
                f"another sweep is writing {folder}; give this one its own --spur-report"
            ) from None
        except OSError as error:
            raise HarnessError(
                f"cannot write {folder}: {error.strerror}; name another --spur-report"
            ) from None

    def _open_journals(self, setup: list[str], *, resume: bool) -> None:
        home = self._folder / _JOURNALS
        stamp, text = home / "setup", json.dumps([version("pytest-spurconform"), *setup])
        if not resume:
            shutil.rmtree(home, ignore_errors=True)
            home.mkdir()
            stamp.write_text(text)
        elif not stamp.exists():
            raise HarnessError(f"{self._folder} holds no sweep to resume; leave out --spur-resume")
        elif stamp.read_text() != text:
            raise HarnessError(
                f"the sweep in {self._folder} was set up as {stamp.read_text()}; repeat that, or leave out --spur-resume"
            )
        for journal in self._journals():
            journal.forget_errors()

    def _journals(self) -> list[Journal]:
        return [Journal(path) for path in (self._folder / _JOURNALS).iterdir() if path.is_dir()]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and (line := Payload.of(report).progress):
            scenario = report.nodeid.rpartition("::")[2].removeprefix("test_")
            terminal.write_line(printable(f"{time.monotonic() - self._began:4.0f} s  {scenario}: {line}"))
            terminal.flush()

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        try:
            self._write_report(session)
        except HarnessError as error:
            self._trouble = printable(str(error))
            session.exitstatus = pytest.ExitCode.INTERNAL_ERROR

    def _write_report(self, session: pytest.Session) -> None:
        swept = [(baseline, journal) for journal in self._journals() if (baseline := journal.baseline())]
        swept.sort(key=lambda pair: pair[0].scenario)
        gathered = [
            summary.gather(journal, baseline, self._folder, self._options) for baseline, journal in swept
        ]
        plan = self._run.config
        profiles = {baseline.scenario.partition("/")[0] for baseline, _ in swept}
        report = self._report = SweepReport(
            api_version="spurconform/v1",
            kind="SweepReport",
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            suite_version=version("pytest-spurconform"),
            implementation=plan.target.implementation.model_dump(exclude_none=True),
            mutant=plan.options.mutant,
            kubernetes=Kubernetes(
                cluster=self._run.cluster_kind,
                version=next((baseline.version for baseline, _ in swept if baseline.version), None),
            ),
            timing_scale=plan.scale,
            timing_overrides={name: plan.timing_overrides(name) for name in sorted(profiles)},
            seconds=round(time.monotonic() - self._began, 1),
            scenarios=[tally for tally, _ in gathered],
            findings=[finding for _, findings in gathered for finding in findings],
            is_replay=self._is_replay,
        )
        summary.write(report, self._folder)
        if session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            is_green = report.is_conclusive and not session.testsfailed
            session.exitstatus = 1 if report.findings else 0 if is_green else 2

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._report:
            terminalreporter.section("sweep")
            for line in summary.lines(self._report):
                terminalreporter.line(printable(line))
            if not self._report.scenarios:
                terminalreporter.line("no scenario was swept; a scenario is a test marked spur_scenario")
            if any(tally.left_out for tally in self._report.scenarios):
                terminalreporter.line("--spur-resume goes on with the plans that were left out")
        if self._report or self._trouble:
            terminalreporter.line(self._trouble or f"report: {self._folder}")
