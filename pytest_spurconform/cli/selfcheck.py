"""Check the suites themselves: each judgement must fail on some mutant, for the stated reason.

Example: spurconform selfcheck --spur-profile operator --spur-only OP-10
"""

import argparse
import contextlib
import os
import sys
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from pytest_spurconform._base import options, processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.profiles import registry
from pytest_spurconform.report import files
from pytest_spurconform.report.model import Result, safe_name
from pytest_spurconform.run import room, selfcheck
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.selfcheck import Check
from pytest_spurconform.target.profile import Mutant

_LONG_LIST = 15
_RUNS_AT_ONCE = room.busy_workers() + 1  # with more they stall each other, and give no verdict
# Nothing will come of waiting for a build that does nothing. It still gets a minute to start.
_HURRY = ("--spur-timing-scale=0.2", "--spur-timing=startup=300")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.declare(parser.add_argument)


def main(arguments: argparse.Namespace) -> int:
    given = options.Options.parsed(arguments)
    if given.target not in (None, "reference"):
        raise HarnessError("selfcheck seeds faults into the reference; leave out --spur-target")
    run = RunConfig(given)
    checker = _Checker(run)
    print(Check("Mutant", "Requirement", "Finding", "Observed"), flush=True)
    with contextlib.ExitStack() as held:
        folder = (given.report or held.enter_context(processes.scratch_folder())).absolute()
        pool = held.enter_context(ThreadPoolExecutor(_RUNS_AT_ONCE * len(run.profiles)))
        slots = threading.Semaphore(_RUNS_AT_ONCE)
        shared: list[_Runner] = []
        lanes = []
        for profile in run.profiles:
            waiting = deque(checker.builds_of(profile))
            count, is_alone = _clusters_for(profile, len(waiting), given)
            runners = [] if is_alone else shared
            while len(runners) < count:
                cluster = held.enter_context(provide.cluster(run.options))
                runners.append(_Runner(run, cluster, folder, slots))
                held.callback(runners[-1].stop)
            lanes += [pool.submit(checker.work_off, profile, waiting, runner) for runner in runners[:count]]
        for lane in lanes:
            lane.result()
    return checker.conclude()


def _clusters_for(profile: str, builds: int, given: options.Options) -> tuple[int, bool]:
    """How many, since each holds one deployment of a profile, and whether no other profile may use them."""
    if not provide.is_cheap_to_start(given):
        return min(builds, 1), False
    if registry.get(profile).simulates_workloads:
        return min(builds, room.busy_workers()), True
    return 2 if builds > _LONG_LIST else min(builds, 1), False


class _Runner:
    """Runs the suites on one cluster, each time in a process of its own."""

    def __init__(
        self, run: RunConfig, cluster: ClusterInfo, folder: Path, slots: threading.Semaphore
    ) -> None:
        self._options = replace(run.options, mutant=None).arguments()
        self._cluster = cluster
        self._folder = folder
        self._slots = slots
        self._running: list[processes.Process] = []
        self._is_stopped = False

    def results(self, name: str, ids: list[str], *more: str) -> list[Result]:
        with self._slots:
            return self._run(name, ids, more)

    def _run(self, name: str, ids: list[str], more: tuple[str, ...]) -> list[Result]:
        if self._is_stopped:
            raise HarnessError("stopped")
        folder = self._folder / safe_name(name)
        (folder / files.REPORT).unlink(missing_ok=True)
        argv = [sys.executable, "-m", "pytest_spurconform", "run", "-n0", "-c", os.devnull, "--noconftest"]
        argv += ["-p", "no:cacheprovider", "-p", "no:kind", "--spur-target=reference", *self._options, *more]
        argv += [f"--spur-report={folder}", f"--spur-only={','.join(ids)}"]
        log = processes.Log()
        env = os.environ | {provide.SHARED: self._cluster.dumps(), "PYTEST_ADDOPTS": ""}
        process = processes.Process(argv, log, env=env)
        self._running.append(process)
        process.popen.wait()
        self._running.remove(process)
        process.kill()
        try:
            report = files.read(folder, with_evidence=True)
        except HarnessError as error:
            raise HarnessError(
                f"the run of {name} wrote no report:\n{processes.last_lines(str(log))}"
            ) from error
        return [result for result in report.results if result.id in ids]

    def stop(self) -> None:
        self._is_stopped = True
        for process in list(self._running):  # each lane removes its own as it dies
            process.kill()


class _Checker:
    def __init__(self, run: RunConfig) -> None:
        self._only_mutant = run.options.mutant
        self._is_whole = not (run.only or run.options.shard)
        self._requirements = [one for one in run.catalogue.values() if run.is_selected(one)]
        self._checks: list[Check] = []
        self._passed: list[Result] = []
        self._caught: list[Result] = []

    def builds_of(self, profile: str) -> list[Mutant | None]:
        """None stands for the reference. It and the mutant that does nothing take longest, and so come first."""
        mutants = [mutant for mutant in registry.get(profile).all_mutants() if self._ids(profile, mutant)]
        if self._only_mutant:
            return [mutant for mutant in mutants if mutant.name == self._only_mutant]
        if not self._ids(profile, None):
            return []
        return [None, *sorted(mutants, key=lambda mutant: not mutant.does_nothing)]

    def work_off(self, profile: str, waiting: deque[Mutant | None], runner: _Runner) -> None:
        while True:
            try:
                mutant = waiting.popleft()
            except IndexError:
                return
            ids = self._ids(profile, mutant)
            if mutant is None:
                results = runner.results(f"reference-{profile}", ids)
                self._passed += [result for result in results if result.outcome == "passed"]
                self._tell(list(selfcheck.of_reference(results)))
                continue
            hurry = _HURRY if mutant.does_nothing else ()
            for result in runner.results(mutant.name, ids, f"--spur-mutant={mutant.name}", *hurry):
                check = selfcheck.of_mutant(mutant, result)
                self._tell([check])
                if not check.is_problem:
                    self._caught.append(result)

    def conclude(self) -> int:
        if not self._only_mutant:
            mutants = [mutant for _, mutant in registry.mutants().values()]
            self._tell(selfcheck.unguarded([one.id for one in self._requirements], mutants))
            self._tell(selfcheck.never_failed(self._passed, self._caught, in_drivers=self._is_whole))
        problems = [check for check in self._checks if check.is_problem]
        tried = {check.mutant for check in self._checks} & registry.mutants().keys()
        caught = tried - {check.mutant for check in problems}
        print(f"\n{len(caught)} of {len(tried)} mutants caught; {len(problems)} problems")
        return 1 if problems or not tried else 0

    def _ids(self, profile: str, mutant: Mutant | None) -> list[str]:
        ids = [one.id for one in self._requirements if one.profile == profile]
        return [id for id in ids if mutant is None or mutant.does_nothing or id in mutant.caught_by]

    def _tell(self, checks: list[Check]) -> None:
        for check in checks:
            self._checks.append(check)
            print(f"{check}\n", end="", flush=True)
