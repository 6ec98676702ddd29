"""Clusters that can outlive their run: kept ones, and kind clusters of a run that was killed."""

import contextlib
import os
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_spurconform._base import names, processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.paths import cache_dir
from pytest_spurconform._base.timings import poll
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import cluster as kind
from pytest_spurconform.kube.client import Kube

Start = Callable[[Path], AbstractContextManager[ClusterInfo]]
ANSWER_SECONDS = 30
_ONE_RUN = "spurconform-run"


def _home() -> Path:
    home = cache_dir() / "clusters"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def _lock(folder: Path, *, wait: bool = True) -> FileLock:
    return FileLock(folder.with_name(f"{folder.name}.lock"), blocking=wait)


def reuse_or_start(name: str, start: Start) -> ClusterInfo:
    folder = _home() / name
    with _lock(folder):
        info = ClusterInfo.saved_in(folder)
        if info and (folder / "ready").exists() and _is_running(info):
            _wait_for_answer(info)
            return info
        _remove(folder)
        folder.mkdir()
        with start(folder) as info:
            info.save()
            (folder / "ready").touch()
            return info


def _is_running(info: ClusterInfo) -> bool:
    """Goes by processes and containers: a server that is slow to answer may be busy with another run."""
    if info.runs_containers:
        return kind.is_running(info)
    return len(_living(info)) == len(info.pids)


def _wait_for_answer(info: ClusterInfo) -> None:
    kube = Kube(info.kubeconfig)
    errors: list[HarnessError] = []

    def answers() -> bool:
        try:
            kube.request("GET", "/version")
        except HarnessError as error:
            errors.append(error)
            return False
        return True

    if not poll(answers, ANSWER_SECONDS):
        raise HarnessError(
            f"the kept cluster {Path(info.folder).name} runs but does not answer: {errors[-1]}\n"
            "Try again, or remove it with `spurconform down`."
        ) from errors[-1]


@contextlib.contextmanager
def for_one_run(start: Start) -> Iterator[ClusterInfo]:
    list(remove_all(f"{_ONE_RUN}-*"))
    folder = _home() / names.fresh(_ONE_RUN)
    with _lock(folder):
        folder.mkdir()
        try:
            with start(folder) as info:
                yield info
        finally:
            _remove(folder)
            Path(_lock(folder).lock_file).unlink(missing_ok=True)


def remove_all(pattern: str = "*") -> Iterator[str]:
    """Removes each cluster, unless a live run is starting it or has it to itself."""
    for folder in filter(Path.is_dir, sorted(_home().glob(pattern))):
        with contextlib.suppress(Timeout), _lock(folder, wait=False):
            _remove(folder)
            yield folder.name


def _remove(folder: Path) -> None:
    info = ClusterInfo.saved_in(folder)
    if info:
        if info.runs_containers:
            kind.delete(info)
        _kill(info)
    shutil.rmtree(folder, ignore_errors=True)


def _living(info: ClusterInfo) -> list[int]:
    return [pid for pid, birth in info.pids.values() if birth and processes.birth(pid) == birth]


def _kill(info: ClusterInfo) -> None:
    for pid in _living(info):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    poll(lambda: not _living(info), 10)
