"""Check the suites themselves: every mutant must fail its requirements, for the stated reason."""

import argparse
import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import yaml

from pytest_spurconform._base import options, processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.profiles import shipped as mutants
from pytest_spurconform.profiles.shipped import Mutant
from pytest_spurconform.report import files, text
from pytest_spurconform.report.model import Result
from pytest_spurconform.run.config import RunConfig

IDLE = "(does nothing)"
_LONG_LIST = 15
# Nothing will come of waiting for such a build, and a vacuous pass needs no time.
_HURRY = ("--spur-timing-scale=0.02", "--spur-timing=startup=750")


@dataclass(frozen=True)
class Row:
    mutant: str
    requirement: str
    finding: str  # "caught", or what is wrong
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.mutant:<32}{self.requirement:<12}{self.finding:<14}{self.detail}".rstrip()


def judge(mutant: Mutant, result: Result) -> Row:
    seen = " ".join((result.observed or result.reason or "").split())
    if result.outcome != "failed":
        finding = "SURVIVED" if result.outcome == "passed" else result.outcome.upper()
    else:
        finding = "caught" if re.search(mutant.caught_by[result.id], seen) else "WRONG REASON"
    return Row(mutant.name, result.id, finding, text.printable(seen[:70] if finding == "caught" else seen))


def unguarded(ids: Iterable[str], seeded: Iterable[Mutant]) -> list[Row]:
    guarded = {id for mutant in seeded for id in mutant.caught_by}
    return [Row("-", id, "NO MUTANT") for id in ids if id not in guarded]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.declare(parser.add_argument)


def main(arguments: argparse.Namespace) -> int:
    given = options.Options.parsed(arguments)
    if given.target not in (None, "reference"):
        raise HarnessError("selfcheck seeds faults into the reference; leave out --spur-target")
    plan = RunConfig(given)
    ids = [id for id, requirement in plan.catalogue.items() if plan.is_selected(requirement)]
    chosen = [mutant for mutant in mutants.catalogue().values() if given.mutant in (None, mutant.name)]
    print(Row("Mutant", "Requirement", "Finding", "Observed"), flush=True)
    rows = [] if given.mutant else unguarded(ids, chosen)
    for row in rows:
        print(row)

    def record(found: Iterable[Row]) -> None:
        for row in found:
            rows.append(row)
            print(f"{row}\n", end="", flush=True)

    def check(checker: "_Checker", profile: str, seeded: list[Mutant], with_idle: bool) -> None:
        for mutant in seeded:
            record(checker.seeded(mutant, [id for id in mutant.caught_by if id in ids]))
        if with_idle and not (given.mutant or given.only):
            record([checker.idle(profile)])

    with contextlib.ExitStack() as held:
        folder = given.report or held.enter_context(processes.scratch_folder())
        pool = held.enter_context(ThreadPoolExecutor(2 * len(plan.profiles)))

        def new_checker() -> "_Checker":
            checker = _Checker(plan, held.enter_context(provide.cluster(given)), folder)
            held.callback(checker.stop)
            return checker

        checkers, lanes = [new_checker()], []
        for profile in plan.profiles:
            seeded = [one for one in chosen if one.profile == profile and one.caught_by.keys() & ids]
            # A cluster holds one deployment of a profile, so a long list is shared with a second cluster.
            count = 2 if len(seeded) > _LONG_LIST and provide.kind_of(given) == "local" else 1
            checkers += [new_checker() for _ in range(count - len(checkers))]
            lanes += [
                pool.submit(check, checkers[n], profile, seeded[n::count], n == count - 1)
                for n in range(count)
            ]
        for lane in lanes:
            lane.result()
    wrong = [row for row in rows if row.finding != "caught"]
    names = {row.mutant for row in rows} - {"-", IDLE}
    print(
        f"\n{len(names - {row.mutant for row in wrong})} of {len(names)} mutants caught; {len(wrong)} problems"
    )
    return 1 if wrong or not rows else 0


class _Checker:
    def __init__(self, plan: RunConfig, cluster: ClusterInfo, folder: Path) -> None:
        self._plan, self._cluster, self._folder = plan, cluster, folder.absolute()
        self._running: list[processes.Process] = []
        self._is_stopped = False

    def seeded(self, mutant: Mutant, ids: list[str]) -> Iterator[Row]:
        if ids:
            results = self._run(mutant.name, f"--spur-mutant={mutant.name}", f"--spur-only={','.join(ids)}")
            yield from (judge(mutant, result) for result in results if result.id in ids)

    def idle(self, profile: str) -> Row:
        """Programs that run and do nothing must pass no requirement."""
        target = self._folder / f"idle-{profile}.yaml"
        parts = {
            name: {"env": {"SPURCONFORM_IDLE": "1"}}
            for name in self._plan.target.profiles[profile].components
        }
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(
            yaml.safe_dump({"extends": "reference", "profiles": {profile: {"components": parts}}})
        )
        results = self._run(target.stem, f"--spur-target={target}", f"--spur-profile={profile}", *_HURRY)
        passed = [result.id for result in results if result.outcome == "passed"]
        return Row(
            IDLE, profile, "SURVIVED" if passed else "caught", ", ".join(passed) or text.tally(results)
        )

    def stop(self) -> None:
        self._is_stopped = True
        for process in list(self._running):  # each lane removes its own as it dies
            process.kill()

    def _run(self, name: str, *selection: str) -> list[Result]:
        if self._is_stopped:
            raise HarnessError("stopped")
        folder, log = self._folder / name, processes.Log()
        (folder / "report.yaml").unlink(missing_ok=True)
        argv = [sys.executable, "-m", "pytest_spurconform", "run", "-n0", "-p", "no:cacheprovider"]
        argv += [*self._plan.options.arguments(), f"--spur-report={folder}", *selection]
        env = os.environ | {provide.SHARED: self._cluster.dumps(), "PYTEST_ADDOPTS": ""}
        self._running.append(process := processes.Process(argv, log, env=env))
        process.popen.wait()
        self._running.remove(process)
        process.kill()
        with contextlib.suppress(HarnessError):
            return files.read(folder).results
        raise HarnessError(f"the run of {name} wrote no report:\n{processes.last_lines(str(log))}")
