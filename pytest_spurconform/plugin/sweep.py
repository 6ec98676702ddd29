"""Makes a pytest session a sweep. Under xdist each worker has a cluster, and they share out the plans."""

import contextlib
import functools
import math
import time
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Literal

import pytest

from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform.cluster import provide
from pytest_spurconform.engine import saved_plans
from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.plugin import _compat, earlier_report, parallel, turns
from pytest_spurconform.plugin.state import Payload, profile_of
from pytest_spurconform.plugin.sweep_report import Reporter
from pytest_spurconform.plugin.sweep_trial import DataScenario, TestScenario
from pytest_spurconform.profiles import registry
from pytest_spurconform.report.text import printable
from pytest_spurconform.run import evidence
from pytest_spurconform.run.session import Session
from pytest_spurconform.sweep import command, summary
from pytest_spurconform.sweep.journal import Agenda, Journal
from pytest_spurconform.sweep.queue import Queue, Subject
from pytest_spurconform.target.profile import CUSTOM
from pytest_spurconform.target.schema import parse_seconds

_COMMAND_SCENARIO = Path(__file__).with_name("sweep_command.py")


def take_over(config: pytest.Config, run: Session, folder: Path) -> None:
    _check_options(config, run)
    saved = saved_plans.load(run.config.options.plan)
    _check_components(saved, run)
    config.pluginmanager.register(Sweeper(run, folder, saved))
    if earlier_report.runs_tests(config) and not _compat.is_worker(config):
        config.pluginmanager.register(Reporter(config, run, folder, saved))
    if _is_worth_workers(config, run):
        turns.start_workers(config, parallel.workers_worth_having(run.config))
    if _compat.has_workers(config):
        _compat.give_each_worker_every_test(config)
    if run.config.options.command is not None:
        _compat.collect_from(config, [_COMMAND_SCENARIO])
    elif config.args_source != pytest.Config.ArgsSource.ARGS:
        own = config.args if CUSTOM in run.config.profiles else []
        _compat.collect_from(config, [*own, *_shipped_scenarios(run)])


def _is_worth_workers(config: pytest.Config, run: Session) -> bool:
    """A user's own scenario or command may not be safe to run side by side."""
    options = run.config.options
    is_shipped = options.command is None and CUSTOM not in run.config.profiles
    names_files = config.args_source == pytest.Config.ArgsSource.ARGS
    if not is_shipped or names_files or options.plan or _compat.is_worker(config):
        return False
    return parallel.may_choose_workers(config) and provide.can_overlap_builds(options)


def _check_options(config: pytest.Config, run: Session) -> None:
    options = run.config.options
    if options.only:
        raise HarnessError("--spur-only selects requirements; select scenarios with --spur-profile or -k")
    if provide.comes_from_fixture(options):
        raise HarnessError(
            "a sweep would make the fixture's cluster anew for each plan; use --spur-cluster kind or existing"
        )
    if _compat.has_workers(config) and not provide.can_start_several(options):
        raise HarnessError("each worker of a sweep needs a new cluster of its own; leave out -n")
    if options.command is None:
        return
    command.parse(options.command)
    if config.args_source == pytest.Config.ArgsSource.ARGS:
        raise HarnessError(f"the command is the only scenario; leave out {config.args[0]}")
    if len(run.config.profiles) > 1:
        raise HarnessError("a command is swept against one profile; pass --spur-target or --spur-profile")
    if run.cluster_kind == "existing":
        raise HarnessError(
            "after each run of a command, all that is new in the cluster is deleted; use --spur-cluster local or kind"
        )


def _check_components(saved: list[SweepPlan], run: Session) -> None:
    for plan in saved:
        profile = run.config.target.profiles.get(plan.scenario.partition("/")[0])
        if profile and plan.component not in profile.components:
            cause = unknown("component", plan.component, profile.components)
            raise HarnessError(f"a plan for {plan.scenario}: {cause}")


def _shipped_scenarios(run: Session) -> list[Path]:
    folders = [registry.suites_folder(registry.get(name)) for name in run.config.profiles]
    files = [folder / "scenarios.py" for folder in folders if folder]
    return [file for file in files if file.exists()]


def _budget_seconds(budget: str | None) -> float:
    try:
        return parse_seconds(budget) if budget else math.inf
    except ValueError as error:
        raise HarnessError(f"--spur-budget: {error}") from error


def _name_of(item: pytest.Item) -> str:
    return f"{profile_of(item)}/{item.name}"


class Sweeper:
    """Selects the scenarios, and sweeps each where pytest would run it once."""

    def __init__(self, run: Session, folder: Path, saved: list[SweepPlan]) -> None:
        self._run = run
        self._folder = folder
        self._saved = saved
        self._budget = _budget_seconds(run.config.options.budget)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if item.path == _COMMAND_SCENARIO:
            item.add_marker(pytest.mark.spur_profile(self._run.config.profiles[0]))

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        items[:] = filter(self._is_scenario, items)
        counts = Counter(map(_name_of, items))
        for name, count in counts.items():
            if count > 1:
                raise pytest.UsageError(
                    f"two scenarios are called {name}; rename one, as saved plans go by it"
                )
        wanted = {plan.scenario for plan in self._saved}
        for name in wanted:
            if name not in counts:
                raise pytest.UsageError(
                    printable(f"{unknown('scenario', name, counts)} (is its file named?)")
                )
        if wanted:
            items[:] = [item for item in items if _name_of(item) in wanted]
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        began = time.monotonic()
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        journal = Journal.of(self._folder, _name_of(item))
        self._sweep(item, journal)
        agenda = journal.agenda()
        error = agenda.error if agenda else None
        problem = error or "\n".join(self._new_findings(journal))
        _tell(item, "call", Payload(is_error=bool(error)), problem, time.monotonic() - began)
        _tell(item, "teardown", Payload())
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _is_scenario(self, item: pytest.Item) -> bool:
        marker = item.get_closest_marker("spur_scenario")
        is_wanted = marker and (
            marker.kwargs.get("by_default", True) or self._saved or item.config.option.keyword
        )
        return bool(is_wanted) and profile_of(item) in self._run.config.profiles

    def _sweep(self, item: pytest.Item, journal: Journal) -> None:
        name = _name_of(item)
        is_command = item.path == _COMMAND_SCENARIO
        is_shipped = is_command or registry.suite_module(item.path) is not None
        file = None if is_shipped else str(item.path)
        blank = Agenda(scenario=name, file=file, shard=self._run.config.options.shard)
        saved = [plan for plan in self._saved if plan.scenario == name]
        marker = item.get_closest_marker("spur_scenario")
        with contextlib.ExitStack() as held:
            subject: Subject
            if marker and marker.kwargs.get("is_data") and isinstance(item, pytest.Function):
                subject = DataScenario(item)
            else:
                subject = held.enter_context(TestScenario(item, name, is_command=is_command))
            say = functools.partial(_tell_progress, item)
            queue = Queue(subject, journal, self._run.config.redactor, evidence.of_recording, say)
            queue.work_off(blank, saved, self._budget)

    def _new_findings(self, journal: Journal) -> list[str]:
        found = summary.findings_in(journal.entries(), self._run.config.target.known_findings)
        return [finding.summary for finding in found if not finding.known]


def _tell_progress(item: pytest.Item, line: str) -> None:
    _tell(item, "setup", Payload(progress=line))


def _tell(
    item: pytest.Item,
    when: Literal["setup", "call", "teardown"],
    payload: Payload,
    problem: str = "",
    seconds: float = 0,
) -> None:
    """A test's report is what reaches the controlling process from a worker."""
    report = pytest.TestReport(
        nodeid=item.nodeid,
        location=item.location,
        keywords={},
        outcome="failed" if problem else "passed",
        longrepr=printable(problem) or None,
        when=when,
        duration=seconds,
    )
    payload.attach_to(report)
    item.ihook.pytest_runtest_logreport(report=report)
