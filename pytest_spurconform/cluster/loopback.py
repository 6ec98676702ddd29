"""Loopback addresses that no other run is using."""

import random
import socket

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


def free_ports(address: str, count: int) -> list[int]:
    sockets = [socket.create_server((address, 0)) for _ in range(count)]
    ports = [bound.getsockname()[1] for bound in sockets]
    for bound in sockets:
        bound.close()
    return ports
