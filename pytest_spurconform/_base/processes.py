"""Child processes and scratch folders that do not outlive the run."""

import atexit
import contextlib
import functools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, cast

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.paths import PACKAGE

Argv = Sequence[str | Path]
LOG_LIMIT = 1 << 20
_reaper_lock = threading.Lock()


@functools.cache
def _reaper() -> subprocess.Popen[bytes]:
    argv = own_program("_base.reaper")
    quiet = subprocess.DEVNULL
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)


def own_program(module: str) -> list[str]:
    """Runs a module of ours that needs only the standard library, whatever the environment holds."""
    start = "import runpy, sys; sys.path.append(sys.argv.pop(1)); runpy.run_module(sys.argv.pop(1), None, '__main__')"
    return [sys.executable, "-I", "-S", "-c", start, str(PACKAGE.parent), f"{PACKAGE.name}.{module}"]


def _reaper_pipe() -> int:
    """The reaper acts once every holder of this pipe has ended."""
    with _reaper_lock:
        return cast(IO[bytes], _reaper().stdin).fileno()


def _tell_reaper(line: str) -> None:
    pipe = _reaper_pipe()
    with _reaper_lock:
        os.write(pipe, f"{line}\n".encode())


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="spurconform-"))
    _tell_reaper(f"+{folder}")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _tell_reaper(f"-{folder}")


@functools.cache
def private_folder() -> Path:
    """For credentials that are needed until this process ends, however it ends."""
    held = contextlib.ExitStack()
    atexit.register(held.close)
    return held.enter_context(scratch_folder())


@contextlib.contextmanager
def if_killed(argv: list[str]) -> Iterator[None]:
    """Has a command run if this process dies inside the block."""
    _tell_reaper(f"+{json.dumps(argv)}")
    try:
        yield
    finally:
        _tell_reaper(f"-{json.dumps(argv)}")


def last_lines(text: str, count: int = 15) -> str:
    return "\n".join(f"  | {line[:400]}" for line in text.splitlines()[-count:])


class Log:
    """The newest output of a process, bounded however much it writes."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    def follow(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                self._bytes += chunk
                del self._bytes[:-LOG_LIMIT]
                time.sleep(0.005)  # a flood must not starve the other threads

    def __str__(self) -> str:
        return self._bytes.decode(errors="replace")


class Process:
    """A program in a process group of its own. Only one made with `keep` survives this process."""

    def __init__(
        self,
        argv: Argv,
        output: Log | IO[bytes] | int | None,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        keep: bool = False,
        stderr: int | None = subprocess.STDOUT,
    ) -> None:
        try:
            self.popen = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if isinstance(output, Log) else output,
                stderr=stderr,
                env=env,
                cwd=cwd,
                start_new_session=True,
            )
        except OSError as error:
            raise HarnessError(f"cannot run {argv[0]}: {error.strerror}") from error
        self.pid = self.popen.pid
        self._killed = False
        if not keep:
            _tell_reaper(f"+{self.popen.pid}")
        if isinstance(output, Log):
            threading.Thread(target=output.follow, args=[self.popen.stdout], daemon=True).start()

    def signal(self, number: int) -> None:
        if not self._killed:  # afterwards the id may be someone else's
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.popen.pid, number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self._killed = True
        self.popen.wait()
        _tell_reaper(f"-{self.popen.pid}")


class ProcessTree:
    """A program that may start others in any way. None of them outlives it, or this process. Linux only."""

    def __init__(
        self,
        argv: Argv,
        log: Log,
        *,
        env: Mapping[str, str],
        cwd: Path,
        isolation: Mapping[str, object] | None = None,
    ) -> None:
        """`isolation` may hold `mounts`, the arguments of `mounts.enter`, and `address`, those of `OwnAddress`."""
        self._lock = threading.Lock()
        self._channel, supervisors_end = socket.socketpair()
        with supervisors_end:
            # The supervisor ends last, with the program's exit status.
            self.popen = subprocess.Popen(
                own_program("_base.supervisor"),
                stdin=supervisors_end.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[_reaper_pipe()],  # so that no folder is removed under a live program
                start_new_session=True,
            )
        threading.Thread(target=log.follow, args=[self.popen.stdout], daemon=True).start()
        request = {
            "argv": [str(word) for word in argv],
            "env": dict(env),
            "cwd": str(cwd),
            **(isolation or {}),
        }
        self._channel.sendall(f"{json.dumps(request)}\n".encode())
        with self._channel.makefile() as answers:
            answer = json.loads(answers.readline() or "{}")
        if "pid" not in answer:
            self.kill()
            raise HarnessError(f"cannot run {argv[0]}: {answer.get('error', 'its supervisor has died')}")
        self.pid: int = answer["pid"]

    def signal(self, number: int) -> None:
        with self._lock, contextlib.suppress(OSError):  # it has ended
            self._channel.sendall(bytes([number]))
            self._channel.recv(1)

    def kill(self) -> None:
        with self._lock, self._channel, contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)  # a fork of this process may hold it open
        self.popen.wait()


class CommandFailed(HarnessError):
    def __init__(self, argv: Argv, ending: str, output: str) -> None:
        command = " ".join([Path(argv[0]).name, *map(str, argv[1:3])])
        super().__init__(f"`{command}` {ending}:\n{last_lines(output)}")
        self.output = output.strip()


def run(
    argv: Argv,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float | None = None,
    show_stderr: bool = False,
) -> str:
    """Runs a command to its end and returns its standard output."""
    process = Process(
        argv, subprocess.PIPE, env=env, cwd=cwd, stderr=None if show_stderr else subprocess.PIPE
    )
    try:
        output, errors = process.popen.communicate(timeout=timeout)
    except subprocess.TimeoutExpired as expired:
        seen = (expired.stderr or b"").decode(errors="replace")
        raise CommandFailed(argv, f"did not end within {timeout} s", seen) from expired
    finally:
        process.kill()
    status = process.popen.returncode
    if status:
        said = (output + (errors or b"")).decode(errors="replace")
        raise CommandFailed(argv, f"exited with status {status}", said)
    return output.decode(errors="replace")


def birth(pid: int) -> str | None:
    """When a live process started. With the id, this tells it from a later process that reuses the id."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] == "Z" else fields[19]
