"""Turns a program away from addresses and names that only a real cluster would answer, and keeps a list of them."""

import errno
import ipaddress
import os
import re
import socket
import threading
from collections.abc import Sequence
from pathlib import Path

NAME_SERVER = "127.96.0.10"
_DNS_PORT = 53
_CLUSTER_NAME = re.compile(r"\.svc$|\.cluster\.local($|\.)")
_HEADER_BYTES = 12
_ANSWER_FLAGS = 0x8580  # an answer, authoritative, with recursion asked for and available
_NO_SUCH_NAME = 3
_REFUSED = 5  # the client then asks its next name server, which is the host's


class Dials:
    """`file` gets a line for each `host:port` in `networks` that is dialled, and for each name that is looked up."""

    def __init__(self, file: str, networks: Sequence[str]) -> None:
        self._file = Path(file)
        self._networks = [ipaddress.ip_network(network) for network in networks]
        self._noted: set[str] = set()
        self._server: socket.socket | None = None

    def connect(self, theirs: socket.socket, host: str, port: int) -> bool:
        """Whether the call has been made for the program. It raises what the program is to be told."""
        address = host.removeprefix("::ffff:")
        if port == _DNS_PORT:  # a host that is itself a pod has its name server among the Services
            if address == NAME_SERVER:
                theirs.connect((host, self._name_server_port()))
            return address == NAME_SERVER
        if any(ipaddress.ip_address(address) in network for network in self._networks):
            self._note(f"{address}:{port}")
            raise OSError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
        return False

    def answer(self, query: bytes) -> bytes | None:
        """The reply to a DNS query. See RFC 1035, section 4.1."""
        labels = []
        end = _HEADER_BYTES
        while end < len(query) and query[end]:
            labels.append(query[end + 1 : end + 1 + query[end]])
            end += 1 + query[end]
        end += 5  # the last, empty label, the type and the class
        name = b".".join(labels).decode("latin-1").lower()
        if end > len(query):
            return None
        if re.fullmatch(r"[a-z0-9_.-]+", name):
            self._note(name)
        code = _NO_SUCH_NAME if self._is_of_the_cluster(name) else _REFUSED
        counts = bytes([0, 1, 0, 0, 0, 0, 0, 0])  # one question, and nothing else
        return query[:2] + (_ANSWER_FLAGS | code).to_bytes(2) + counts + query[_HEADER_BYTES:end]

    def _is_of_the_cluster(self, name: str) -> bool:
        """A name that was not found comes again, with each of the host's search domains."""
        start, middle, _ = name.partition(".svc.")
        return bool(_CLUSTER_NAME.search(name) or (middle and f"{start}.svc" in self._noted))

    def _note(self, target: str) -> None:
        if target not in self._noted:
            self._noted.add(target)
            with self._file.open("a") as lines:
                lines.write(f"{target}\n")

    def _name_server_port(self) -> int:
        if self._server is None:
            self._server = socket.socket(type=socket.SOCK_DGRAM)
            self._server.bind((NAME_SERVER, 0))
            threading.Thread(target=self._serve, args=[self._server], daemon=True).start()
        return int(self._server.getsockname()[1])

    def _serve(self, server: socket.socket) -> None:
        while True:
            query, client = server.recvfrom(4096)
            if reply := self.answer(query):
                server.sendto(reply, client)
