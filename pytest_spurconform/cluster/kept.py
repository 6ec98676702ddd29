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
from pytest_spurconform.kube.client import Kube

Start = Callable[[Path], AbstractContextManager[ClusterInfo]]
_ONE_RUN = "spurconform-run"


def _home() -> Path:
    (home := cache_dir() / "clusters").mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def _lock(folder: Path, *, wait: bool = True) -> FileLock:
    return FileLock(folder.with_name(f"{folder.name}.lock"), blocking=wait)


def reuse_or_start(name: str, start: Start) -> ClusterInfo:
    folder = _home() / name
    with _lock(folder):
        if (info := ClusterInfo.saved_in(folder)) and (folder / "ready").exists():
            with contextlib.suppress(HarnessError):
                info.check_processes()
                if not info.pids:
                    Kube(info.kubeconfig).request("GET", "/version")
                return info
        _remove(folder)
        folder.mkdir()
        with start(folder) as info:
            info.save()
            (folder / "ready").touch()
            return info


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
    if info := ClusterInfo.saved_in(folder):
        if info.kind == "kind":
            from pytest_spurconform.cluster.kind import cluster

            cluster.delete(info)
        _kill(list(info.pids.values()))
    shutil.rmtree(folder, ignore_errors=True)


def _kill(pids: list[tuple[int, str | None]]) -> None:
    def living() -> list[int]:
        return [pid for pid, birth in pids if birth and processes.birth(pid) == birth]

    for pid in living():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    poll(lambda: not living(), 10)
