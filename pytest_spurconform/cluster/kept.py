"""Clusters that --spur-keep leaves running, and `spurconform down`."""

import contextlib
import os
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock

from pytest_spurconform import processes
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.errors import HarnessError
from pytest_spurconform.observe.deadlines import poll
from pytest_spurconform.paths import cache_dir


def _home() -> Path:
    (home := cache_dir() / "kept").mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def _stored(folder: Path) -> ClusterInfo | None:
    with contextlib.suppress(OSError, ValueError):
        return ClusterInfo.loads((folder / "cluster.json").read_text())
    return None


def reuse_or_start(name: str, start: Callable[[Path], AbstractContextManager[ClusterInfo]]) -> ClusterInfo:
    folder = _home() / name
    with FileLock(_home() / ".lock"):
        if info := _stored(folder):
            with contextlib.suppress(HarnessError):
                info.check_processes()
                return info
        _remove(folder)
        folder.mkdir()
        with start(folder) as info:
            (folder / "cluster.json").write_text(info.dumps())
            return info


def remove_all() -> Iterator[str]:
    with FileLock(_home() / ".lock"):
        for folder in filter(Path.is_dir, sorted(_home().iterdir())):
            _remove(folder)
            yield folder.name


def _remove(folder: Path) -> None:
    def living() -> list[int]:
        return [pid for pid, birth in pids if birth and processes.birth(pid) == birth]

    pids = list(info.pids.values()) if (info := _stored(folder)) else []
    for pid in living():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    poll(lambda: not living(), 10)
    shutil.rmtree(folder, ignore_errors=True)
