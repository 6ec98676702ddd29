"""A loopback port that leads to a pod's port."""

import contextlib
import logging
import socket
import threading
from typing import Any

from pytest_spurconform.kube.client import Json, Kube, name_of

_log = logging.getLogger(__name__)


class PortForward:
    """Each connection gets a tunnel through the API server. Whatever ends a tunnel closes its connection."""

    def __init__(self, kube: Kube, pod: Json, port: int) -> None:
        self._kube = kube
        self.namespace: str = pod["metadata"]["namespace"]
        self._path = kube.pods.path(self.namespace, name_of(pod), "portforward")
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address: tuple[str, int] = self._listener.getsockname()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        _hang_up(self._listener)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection:
            try:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                tunnel = _open_tunnel(self._kube, self._path, self._port)
            except Exception as error:  # the layers below share no base class
                _log.warning(
                    "cannot forward a connection to port %d of %s: %s", self._port, self._path, error
                )
                return
            with contextlib.closing(tunnel):
                pod = tunnel.socket(self._port)
                sending = threading.Thread(target=_copy, args=[connection, pod], daemon=True)
                sending.start()
                _copy(pod, connection)
                sending.join()


def _open_tunnel(kube: Kube, path: str, port: int) -> Any:
    """What `kubernetes.stream.portforward` returns, without the second that its typed API takes to import."""
    from kubernetes.stream import ws_client

    class Tunnel(ws_client.PortForward):  # type: ignore[misc]
        def _proxy(self) -> None:
            # On a reset connection the library's thread dies, and would leave its reader waiting for ever.
            with contextlib.suppress(Exception):
                super()._proxy()
            self.local_ports[port].python.close()
            self.websocket.shutdown()

    url = ws_client.get_websocket_url(f"{kube.configuration.host}{path}?ports={port}")
    headers = {"sec-websocket-protocol": "v4.channel.k8s.io", **kube.credentials()}
    return Tunnel(ws_client.create_websocket(kube.configuration, url, headers), [port])


def _copy(source: socket.socket, destination: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            destination.sendall(data)
    _hang_up(destination)


def _hang_up(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
