"""Has Linux hand a program's `bind` and `connect` calls to its supervisor. See seccomp_unotify(2).

This works for static programs too, and no traffic passes through the supervisor. It is no security boundary.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import select
import socket
import struct
from collections.abc import Callable
from pathlib import Path

from pytest_spurconform._base import libc

# Takes the call's name, the caller's socket, a host and a port. It makes the call, or returns False to let it be.
Handler = Callable[[str, socket.socket, str, int], bool]

_MACHINES = {
    "x86_64": {"audit": 0xC000003E, "seccomp": 317, "bind": 49, "connect": 42},
    "aarch64": {"audit": 0xC00000B7, "seccomp": 277, "bind": 200, "connect": 203},
}
_PIDFD_GETFD = 438
_SET_MODE_FILTER = 1
_NEW_LISTENER = 8
_LOAD = 0x20
_JUMP_IF_EQUAL = 0x15
_RETURN = 0x06
_ALLOW = 0x7FFF0000
_NOTIFY = 0x7FC00000
_RECEIVE = 0xC0502100
_SEND = 0xC0182101
_CONTINUE = 1
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")
_ADDRESS_BYTES = {socket.AF_INET: slice(4, 8), socket.AF_INET6: slice(8, 24)}


def _numbers() -> dict[str, int]:
    machine = os.uname().machine
    if machine not in _MACHINES:
        raise OSError(errno.ENOSYS, f"the system calls of {machine} are not known")
    return _MACHINES[machine]


def intercept() -> int:
    """Applies to this process and all that it starts. Returns the descriptor for `serve`."""
    numbers = _numbers()
    steps = [  # an operation, how many steps to skip if true and if false, and a value
        (_LOAD, 0, 0, 4),  # the architecture
        (_JUMP_IF_EQUAL, 0, 3, numbers["audit"]),
        (_LOAD, 0, 0, 0),  # the call's number
        (_JUMP_IF_EQUAL, 2, 0, numbers["bind"]),
        (_JUMP_IF_EQUAL, 1, 0, numbers["connect"]),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _NOTIFY),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc.forgo_new_privileges()
    return libc.call("syscall", numbers["seccomp"], _SET_MODE_FILTER, _NEW_LISTENER, program)


def serve(listener: int, handler: Handler) -> None:
    """Answers calls until no process is left to make one."""
    waiting = select.poll()
    waiting.register(listener, select.POLLIN)
    while waiting.poll()[0][1] & select.POLLIN:
        with contextlib.suppress(FileNotFoundError, InterruptedError):  # a signal ended the call
            notification = fcntl.ioctl(listener, _RECEIVE, bytes(_NOTIFICATION.size))
            fcntl.ioctl(listener, _SEND, _response(notification, handler))


def _response(notification: bytes, handler: Handler) -> bytes:
    call, thread, _, number, _, _, descriptor, pointer, length, *_ = _NOTIFICATION.unpack(notification)
    untouched = _RESPONSE.pack(call, 0, 0, _CONTINUE)
    try:
        host, port = _read_address(thread, pointer, ctypes.c_uint(length).value)
        theirs = _borrow_socket(thread, ctypes.c_int(descriptor).value)
    except (OSError, ValueError, OverflowError):  # not an IP socket, or a bad call, which Linux will refuse
        return untouched
    with theirs:
        try:
            is_done = handler("bind" if number == _numbers()["bind"] else "connect", theirs, host, port)
        except OSError as error:
            return _RESPONSE.pack(call, 0, -(error.errno or errno.EINVAL), 0)
    return _RESPONSE.pack(call, 0, 0, 0) if is_done else untouched


def _read_address(thread: int, pointer: int, length: int) -> tuple[str, int]:
    with Path(f"/proc/{thread}/mem").open("rb", buffering=0) as memory:
        address = os.pread(memory.fileno(), min(length, 24), pointer)
    family = socket.AddressFamily(int.from_bytes(address[:2], "little"))
    if family not in _ADDRESS_BYTES:
        raise ValueError(family)
    return socket.inet_ntop(family, address[_ADDRESS_BYTES[family]]), int.from_bytes(address[2:4], "big")


def _borrow_socket(thread: int, descriptor: int) -> socket.socket:
    status = Path(f"/proc/{thread}/status").read_bytes()
    process = os.pidfd_open(int(status.partition(b"\nTgid:")[2].split()[0]))
    try:
        return socket.socket(fileno=libc.call("syscall", _PIDFD_GETFD, process, descriptor, 0))
    finally:
        os.close(process)
