"""Runs one program on Linux, and ends all its descendants with it, as a container's end would.

This process adopts every orphan below it, so `setsid` and double forks do not escape. It signals only children
that it has not yet waited for, whose ids nobody else can have.

Standard input is a socket to the harness. In come the program, as a JSON line, and then one byte for each signal.
Out go the program's pid or an error, and then each byte again. The socket closes even when the harness is killed.
"""

import contextlib
import functools
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from pytest_spurconform._base import libc, mounts, socket_calls
from pytest_spurconform._base.own_address import OwnAddress

_HARNESS = 0


def _answer(**message: object) -> None:
    os.write(_HARNESS, f"{json.dumps(message)}\n".encode())


def _child_exits() -> int:
    """A pipe that can be read whenever a child has ended."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    return reader


def _relay_signals(program: int, exits: int) -> int:
    """The program's exit status as a shell gives it, once it has ended or the harness has hung up."""
    while True:
        readable, _, _ = select.select([exits, _HARNESS], [], [])
        if exits in readable:
            os.read(exits, 4096)
            while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG):
                if ended.si_pid == program:
                    return ended.si_status if ended.si_code == os.CLD_EXITED else 128 + ended.si_status
        if _HARNESS in readable:
            number = os.read(_HARNESS, 1)
            if not number:
                return 128 + signal.SIGKILL
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(program, number[0])
            os.write(_HARNESS, number)


def _kill_children() -> list[int]:
    killed = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has gone, or has become another user's
            parent = (process / "stat").read_bytes().rpartition(b")")[2].split()[1]
            if int(parent) == os.getpid():
                os.kill(int(process.name), signal.SIGKILL)
                killed.append(int(process.name))
    return killed


def _isolate(request: dict[str, Any], supervisor: socket.socket) -> None:
    """Runs in the program's process, just before the program."""
    try:
        if "mounts" in request:
            mounts.enter(**request["mounts"])
        if "address" in request:
            socket.send_fds(supervisor, [b"listener"], [socket_calls.intercept()])
    except OSError as error:
        supervisor.send(str(error).encode())  # subprocess would drop the reason
        raise
    libc.signal_when_parent_ends(signal.SIGKILL)


def _start(request: dict[str, Any]) -> subprocess.Popen[bytes]:
    ours, theirs = socket.socketpair()
    with ours, theirs:
        try:
            program = subprocess.Popen(
                request["argv"],
                env=request["env"],
                cwd=request["cwd"],
                stdin=subprocess.DEVNULL,
                start_new_session=True,
                preexec_fn=functools.partial(_isolate, request, theirs),
            )
        except subprocess.SubprocessError as error:
            raise OSError(ours.recv(4096, socket.MSG_DONTWAIT).decode()) from error
        if "address" in request:
            _, (listener,), _, _ = socket.recv_fds(ours, 4096, 1)
            handler = OwnAddress(**request["address"]).handle
            threading.Thread(target=socket_calls.serve, args=[listener, handler], daemon=True).start()
    return program


def main() -> int:
    libc.adopt_orphans()
    exits = _child_exits()
    try:
        program = _start(json.loads(sys.stdin.readline()))
    except (OSError, ValueError) as error:
        _answer(error=str(error))
        return 127
    try:
        _answer(pid=program.pid)
        return _relay_signals(program.pid, exits)
    finally:
        # Each child's death hands us its own children.
        while killed := _kill_children():
            for pid in killed:
                os.waitpid(pid, 0)


if __name__ == "__main__":
    sys.exit(main())
