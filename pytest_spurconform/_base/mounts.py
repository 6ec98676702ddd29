"""Gives a process the host's files, with folders of ours at paths of our choice. The host sees no change.

A mount point cannot be made in a folder that is not ours. So each folder on the way to one is a stand-in, into
which the host's entries are mounted one by one.
"""

import contextlib
import ctypes
import os
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_spurconform._base import libc

_CLONE_NEWNS = 0x20000
_CLONE_NEWUTS = 0x4000000
_CLONE_NEWUSER = 0x10000000
_MS_BIND = 0x1000
_MS_MOVE = 0x2000
_MS_REC = 0x4000
_MS_UNBINDABLE = 0x20000
_MS_SLAVE = 0x80000


def enter(root: str, volumes: Mapping[str, str], needed: Sequence[str], hostname: str) -> None:
    """Makes the folder `root` this process's `/`. No volume hides a `needed` path of the host."""
    _unshare()
    libc.call("unshare", _CLONE_NEWUTS)  # replicas tell each other apart by it, as in an election
    socket.sethostname(hostname)
    _mount("none", "/", _MS_REC | _MS_SLAVE)
    Path(root).mkdir(parents=True, exist_ok=True)
    _mount(root, root, _MS_BIND)
    _mount("none", root, _MS_UNBINDABLE)  # or the host's folder that holds it would bring a copy along
    here = Path.cwd()
    _Tree(Path(root), volumes, needed).fill(Path("/"), is_hidden=False)
    os.chdir(root)
    _mount(".", "/", _MS_MOVE)
    os.chroot(".")
    os.chdir(here)


def _unshare() -> None:
    with contextlib.suppress(PermissionError):  # root needs no user namespace, and would lose rights in one
        libc.call("unshare", _CLONE_NEWNS)
        return
    user = os.geteuid()
    group = os.getegid()
    libc.call("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _mount(source: str | Path, target: str | Path, flags: int) -> None:
    libc.call("mount", os.fsencode(source), os.fsencode(target), None, ctypes.c_ulong(flags), None)


def _bind(source: Path, target: Path) -> None:
    if source.is_dir():
        target.mkdir(exist_ok=True)
    elif not target.exists():
        target.touch()
    _mount(source, target, _MS_BIND | _MS_REC)


def _with_parents(paths: Sequence[Path]) -> set[Path]:
    return set(paths).union(*(path.parents for path in paths))


class _Tree:
    def __init__(self, root: Path, volumes: Mapping[str, str], needed: Sequence[str]) -> None:
        self._root = root
        # /var/run, for one, is a link to /run.
        self._volumes = {Path(os.path.realpath(path)): Path(source) for path, source in volumes.items()}
        self._ways = _with_parents(list(self._volumes)) - {Path("/")}
        self._needed = _with_parents([Path(path) for path in needed])

    def fill(self, folder: Path, *, is_hidden: bool) -> None:
        for entry in _entries(folder):
            if entry not in self._ways and (entry in self._needed or not is_hidden):
                self._show(entry)
        for way in [way for way in self._ways if way.parent == folder]:
            if way in self._volumes:
                _bind(self._volumes[way], self._inside(way))
                self.fill(way, is_hidden=True)
            else:
                self._inside(way).mkdir(exist_ok=True)
                self.fill(way, is_hidden=is_hidden and way not in self._needed)

    def _show(self, entry: Path) -> None:
        target = self._inside(entry)
        if target.is_symlink():  # from an earlier start, or a volume's own file
            return
        with contextlib.suppress(OSError):  # it has gone, or is closed to this user anyway
            if entry.is_symlink():
                target.symlink_to(entry.readlink())
            else:
                _bind(entry, target)

    def _inside(self, path: Path) -> Path:
        return self._root / path.relative_to("/")


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []
