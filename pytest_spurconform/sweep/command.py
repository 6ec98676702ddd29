"""Another program as the scenario: an end-to-end test that reads KUBECONFIG."""

import os
import shlex
import shutil
import time
from pathlib import Path

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Json, Observed
from pytest_spurconform.oracles import objects
from pytest_spurconform.oracles.edits import edits_of
from pytest_spurconform.testing.trial import Trial

_LONGEST = Deadline(900, "a command's limit")
_LINES_SHOWN = 30


def parse(text: str) -> list[str]:
    try:
        argv = shlex.split(text)
    except ValueError as error:
        raise HarnessError(f"--spur-command: {error}") from error
    if not argv:
        raise HarnessError("name the end-to-end test to run, as in `spurconform sweep -- chainsaw test`")
    if not shutil.which(argv[0]):
        raise HarnessError(f"cannot run {argv[0]}: there is no such executable; check its path and its mode")
    return argv


def run(argv: list[str], trial: Trial, recorded: History, kubeconfig: Path, folder: Path) -> None:
    began = time.monotonic()
    if simulation := trial.deployment.context.simulation:
        simulation.provide_nodes()  # such a test may look for Nodes before any pod needs one
    trial.at_end(lambda: _remove_leftovers(trial, recorded, began))
    log = processes.Log()
    process = processes.Process(argv, log, env=os.environ | {"KUBECONFIG": str(kubeconfig)}, cwd=folder)

    def describe() -> str:
        status = process.popen.poll()
        ending = "it goes on waiting" if status is None else f"it exits with status {status}"
        return f"{ending}\n{processes.last_lines(str(log), _LINES_SHOWN)}"

    def has_failed() -> bool:
        status = process.popen.poll()
        if status and "failed calling webhook" in str(log):
            raise HarnessError(f"the command gave up at a webhook that was down: {describe()}")
        return bool(status)

    try:
        trial.judge.expect(
            "the command succeeds", lambda: process.popen.poll() == 0, _LONGEST, describe, give_up=has_failed
        )
    finally:
        process.kill()


def _remove_leftovers(trial: Trial, recorded: History, since: float) -> None:
    """The next run will use the same names. What a component keeps in its own namespace stays."""
    homes = {component.namespace for component in trial.deployment.components.values()}
    older = {change.uid for change in recorded.of(Observed) if change.time < since}
    commands_own = {edit.change.uid for edit in edits_of(recorded)}
    namespaces = []
    for change in objects.alive(recorded):
        is_at_home = change.object["metadata"].get("namespace") in homes
        if change.uid in older or (is_at_home and change.uid not in commands_own):
            continue
        if change.kind == "Namespace":
            namespaces.append(change.object)
        else:
            trial.objects.adopt(change.object)
    trial.objects.at_end(lambda: _remove_namespaces(trial, namespaces))


def _remove_namespaces(trial: Trial, namespaces: list[Json]) -> None:
    kube = trial.deployment.kube
    for namespace in namespaces:
        kube.delete(namespace)
    trial.judge.wait_for(
        "the command's namespaces to be gone",
        lambda: not any(map(kube.refresh, namespaces)),
        trial.judge.timings["startup"],
    )
