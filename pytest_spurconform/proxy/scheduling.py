"""Whether processes are getting the processor, as Linux tells it in /proc."""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

_PROC = Path("/proc")
_FAMILY_SECONDS = 2  # finding descendants means listing every process, so the answer is kept for this long


def _stat(folder: Path) -> list[str]:
    """The fields from the state on, or none of a process that has gone."""
    with contextlib.suppress(OSError):
        return (folder / "stat").read_bytes().rpartition(b")")[2].decode().split()
    return []


def is_stopped(pid: int) -> bool:
    return _stat(_PROC / str(pid))[:1] in (["T"], ["t"])


def _parents(known: dict[int, int]) -> dict[int, int]:
    """A process keeps its parent until that ends, so only new ones and orphans are read."""
    pids = {int(folder.name) for folder in _PROC.iterdir() if folder.name.isdigit()}
    kept = {pid: parent for pid, parent in known.items() if pid in pids and parent in pids}
    stats = {pid: _stat(_PROC / str(pid)) for pid in pids - kept.keys()}
    return kept | {pid: int(stat[1]) for pid, stat in stats.items() if stat}


def other_containers() -> list[int]:
    """The first process of each other container of this pod."""
    if os.getppid() != 0 or os.getpid() == 1:  # a container's parent is outside its pod's namespace
        raise OSError("this is not a pod with a shared process namespace")
    return [pid for pid, parent in _parents({}).items() if parent == 0 and pid not in (1, os.getpid())]


@dataclass(frozen=True)
class _Thread:
    wants_to_run: bool
    ran_ns: int
    waited_ns: int


class Sampler:
    """Each sample covers the time since the one before."""

    def __init__(self) -> None:
        self._roots: list[int] = []
        self._parents: dict[int, int] = {}
        self._family: list[int] = []
        self._family_due = 0.0
        self._threads: dict[str, _Thread] = {}
        self._was_stopped = False

    def sample(self, roots: list[int]) -> dict[str, float | bool]:
        """Of those processes and their descendants: whether one stood still, and the longest that a thread waited."""
        family = self._family_of(roots)
        threads = {name: thread for pid in family for name, thread in _threads_of(pid).items()}
        pairs = [(self._threads[name], thread) for name, thread in threads.items() if name in self._threads]
        is_stopped_now = any(map(is_stopped, family))
        # The kernel adds up a wait only when it ends, so one that is still going on shows like this.
        is_starving = any(
            old.wants_to_run and new.wants_to_run and old.ran_ns == new.ran_ns for old, new in pairs
        )
        waited_ns = max((new.waited_ns - old.waited_ns for old, new in pairs), default=0)
        found = {"stood_still": self._was_stopped or is_stopped_now or is_starving, "waited": waited_ns / 1e9}
        self._threads = threads
        self._was_stopped = is_stopped_now
        return found

    def _family_of(self, roots: list[int]) -> list[int]:
        if roots != self._roots or time.monotonic() > self._family_due:
            self._parents = _parents(self._parents)
            self._roots = roots
            self._family = list(roots)
            for member in self._family:  # it grows as it is read
                self._family += [pid for pid, parent in self._parents.items() if parent == member]
            self._family_due = time.monotonic() + _FAMILY_SECONDS
        return self._family


def _threads_of(pid: int) -> dict[str, _Thread]:
    threads = {}
    with contextlib.suppress(OSError):  # it has gone, or this kernel keeps no such counts
        for folder in (_PROC / str(pid) / "task").iterdir():
            ran_ns, waited_ns, _ = map(int, (folder / "schedstat").read_bytes().split())
            threads[folder.name] = _Thread(
                ran_ns > 0 and _stat(folder)[:1] in (["R"], ["D"]), ran_ns, waited_ns
            )
    return threads
