"""How much this machine can run at once."""

import contextlib
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

_BUSY_WORKERS_A_CORE = 2
_WAITING_WORKERS_A_CORE = 4  # even an idle one, with its control plane, takes an eighth of a core
_MOST_BUSY_WORKERS = 8
_MOST_WORKERS = 16
_BYTES_A_WORKER = 1_000_000_000  # with a control plane and a build
_SECONDS_A_LOOK = 1  # long enough for the last worker that was let in to show in the load
_FREE_CORES_NEEDED = 0.25  # a machine with idle time has no backlog of work
_CGROUP = Path("/sys/fs/cgroup")


def batching_workers() -> int:
    """For many copies of a scenario at once, which keep a core busy."""
    return min(_workers(1), _MOST_BUSY_WORKERS)


def busy_workers() -> int:
    """How many can all have work without stalling each other."""
    return min(_workers(_BUSY_WORKERS_A_CORE), _MOST_BUSY_WORKERS)


def most_workers() -> int:
    """How many are worth having if they take turns, since most will be waiting for a build's timers."""
    if _quota_of_cores():  # the host's idle time says nothing of what is left of it
        return busy_workers()
    return min(_workers(_WAITING_WORKERS_A_CORE), _MOST_WORKERS)


@contextlib.contextmanager
def turn(folder: Path) -> Iterator[None]:
    """Of the workers that share the folder, `busy_workers` always get a turn. More do while cores are idle."""
    with contextlib.ExitStack() as held:
        if not _take_seat(held, folder):
            with FileLock(folder / "queue.lock"):
                while not (_take_seat(held, folder) or _has_free_cores()):
                    pass
        yield


def _take_seat(held: contextlib.ExitStack, folder: Path) -> bool:
    for seat in range(busy_workers()):
        with contextlib.suppress(Timeout):
            held.enter_context(FileLock(folder / f"seat-{seat}.lock", blocking=False))
            return True
    return False


def _workers(for_each_core: int) -> int:
    if not hasattr(os, "sched_getaffinity"):
        return 4  # off Linux, they all share one cluster
    cores = min(len(os.sched_getaffinity(0)), _quota_of_cores() or math.inf)
    memory = min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *_limit("memory.max")])
    return max(1, min(int(for_each_core * cores), memory // _BYTES_A_WORKER - 1))


def _quota_of_cores() -> float | None:
    limit = _limit("cpu.max")
    return limit[0] / limit[1] if limit else None


def _limit(name: str) -> list[int]:
    """The numbers of a container's limit, if it has that one."""
    try:
        return [int(word) for word in (_CGROUP / name).read_text().split()]
    except (OSError, ValueError):  # "max" is none
        return []


def _has_free_cores() -> bool:
    before = _idle_seconds()
    began = time.monotonic()
    time.sleep(_SECONDS_A_LOOK)
    return _idle_seconds() - before >= _FREE_CORES_NEEDED * (time.monotonic() - began)


def _idle_seconds() -> float:
    ours = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    rows = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    return sum(int(row[4]) for row in rows if row[0] in ours) / os.sysconf("SC_CLK_TCK")
