"""Gives programs a loopback address of their own, which is what "every address" and "localhost" mean to them."""

import contextlib
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_spurconform._base import streams
from pytest_spurconform._base.dials import Dials

_EVERY_ADDRESS = ("0.0.0.0", "::", "::ffff:0.0.0.0")
_LOCALHOST = ("127.0.0.1", "::1", "::ffff:127.0.0.1")
_LOW_PORT_SHIFT = 20000
_RETRY_SECONDS = 0.2


def host_port(port: int, lowest_port: int) -> int:
    """Where a port really is, for a user who may bind none below `lowest_port`."""
    return port + _LOW_PORT_SHIFT if 0 < port < lowest_port else port


class OwnAddress:
    """`folder` holds a file for each port on their localhost, so that all which share the address know of it.

    `aliases` gives, for some `host:port` that they may dial, the port on their own address that it stands for.
    A dial to `dead_networks` is refused, and listed in the file `dials`.
    """

    def __init__(
        self,
        ip: str,
        folder: str,
        lowest_port: int,
        aliases: Mapping[str, int],
        dials: str,
        dead_networks: Sequence[str],
    ) -> None:
        self._dials = Dials(dials, dead_networks)
        self._aliases = aliases
        self._ip = ip
        self._folder = Path(folder)
        self._lowest_port = lowest_port
        self._offered: set[int] = set()
        self._folder.mkdir(parents=True, exist_ok=True)

    def handle(self, call: str, theirs: socket.socket, host: str, port: int) -> bool:
        if call == "connect":
            if self._dials.connect(theirs, host, port):
                return True
            return theirs.type == socket.SOCK_STREAM and self._connect(theirs, host, port)
        is_own = host in (*_EVERY_ADDRESS, *_LOCALHOST) or host.removeprefix("::ffff:") == self._ip
        return is_own and self._bind(theirs, host, port)

    def _bind(self, theirs: socket.socket, host: str, port: int) -> bool:
        is_tcp = theirs.type == socket.SOCK_STREAM
        if host in _LOCALHOST and not (is_tcp and port):
            return False
        if not is_tcp and not port:  # a client, which may be about to ask a name server
            return False
        if theirs.getsockname()[1]:  # a signal came as we answered, so the call is repeated
            return True
        if host == "::1" or (host == "::" and theirs.getsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY)):
            self._bind_ipv6_only(theirs, port)
            return True
        theirs.bind(self._address(theirs, port))
        if is_tcp and host in (*_EVERY_ADDRESS, *_LOCALHOST):
            self._offer_on_localhost(port or theirs.getsockname()[1])
        return True

    def _bind_ipv6_only(self, theirs: socket.socket, port: int) -> None:
        try:
            theirs.bind(("::1", port))
        except OSError:  # there is only one such address, and a pod is reached over IPv4 anyway
            theirs.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            theirs.bind(self._address(theirs, 0))

    def _connect(self, theirs: socket.socket, host: str, port: int) -> bool:
        is_a_pod = host.removeprefix("::ffff:").rpartition(".")[0] == self._ip.rpartition(".")[0]
        if own_port := self._aliases.get(f"{host.removeprefix('::ffff:')}:{port}"):
            theirs.connect(self._address(theirs, own_port))
        elif host in (*_EVERY_ADDRESS, *_LOCALHOST) and (self._folder / str(port)).exists():
            theirs.connect(self._address(theirs, port))
        elif is_a_pod and port < self._lowest_port:
            theirs.connect((host, host_port(port, self._lowest_port)))
        else:
            return False
        return True

    def _address(self, theirs: socket.socket, port: int) -> tuple[str, int]:
        host = self._ip if theirs.family == socket.AF_INET else f"::ffff:{self._ip}"
        return host, host_port(port, self._lowest_port)

    def _offer_on_localhost(self, port: int) -> None:
        """A test or another component may know the port only as the host's. The first to ask for it has it."""
        (self._folder / str(port)).touch()
        if port >= self._lowest_port and port not in self._offered:
            self._offered.add(port)
            threading.Thread(target=self._forward, args=[port], daemon=True).start()

    def _forward(self, port: int) -> None:
        while True:
            with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)) as server:
                while True:
                    client, _ = server.accept()
                    threading.Thread(target=self._carry, args=[client, port], daemon=True).start()
            time.sleep(_RETRY_SECONDS)

    def _carry(self, client: socket.socket, port: int) -> None:
        with client, contextlib.suppress(OSError), socket.create_connection((self._ip, port)) as program:
            streams.join(client, program)
