"""Loopback addresses that no other run is using."""

import contextlib
import functools
import random
import socket
from pathlib import Path

from pytest_spurconform._base import own_address
from pytest_spurconform._base.errors import HarnessError


class Subnet:
    """A 127.x.y.0/24, held by a bound socket. On its own addresses a port stays free until we use it."""

    def __init__(self) -> None:
        self._claim = socket.socket()
        choose = random.SystemRandom()  # seeded tests must not all choose alike
        for _ in range(100):
            prefix = f"127.{choose.randint(1, 254)}.{choose.randint(0, 255)}"
            try:
                self._claim.bind((f"{prefix}.1", 17000))
            except OSError:
                continue
            self.addresses = [f"{prefix}.{host}" for host in range(2, 255)]
            return
        raise HarnessError("cannot bind port 17000 on any 127.x address; free it, or use --spur-cluster kind")

    def close(self) -> None:
        self._claim.close()


@functools.cache
def lowest_port() -> int:
    """The lowest port that this user may bind."""
    with socket.socket() as trial:
        try:
            trial.bind(("127.0.0.2", 1))
        except PermissionError:
            with contextlib.suppress(OSError):
                return int(Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").read_text())
            return 1024
        except OSError:  # it is in use, which Linux tells only to those who may have it
            pass
    return 1


def host_port(port: int) -> int:
    """Where a pod's port is on the pod's address."""
    return own_address.host_port(port, lowest_port())


def free_ports(address: str, count: int) -> list[int]:
    sockets = [socket.create_server((address, 0)) for _ in range(count)]
    ports = [bound.getsockname()[1] for bound in sockets]
    for bound in sockets:
        bound.close()
    return ports
