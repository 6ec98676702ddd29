"""A loopback port that leads to a pod's port."""

import contextlib
import socket
import threading
from typing import Any

from pytest_spurconform.kube.client import Json, Kube, name_of

_DATA_CHANNEL = b"\0"


class PortForward:
    """Speaks the API server's WebSocket protocol: each message starts with its channel's number."""

    def __init__(self, kube: Kube, pod: Json, port: int) -> None:
        path = kube.pods.path(pod["metadata"]["namespace"], name_of(pod), "portforward")
        self._kube = kube
        self._url = f"{kube.configuration.host.replace('http', 'ws', 1)}{path}?ports={port}"
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address: tuple[str, int] = self._listener.getsockname()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        from kubernetes.stream.ws_client import create_websocket

        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        headers = {"sec-websocket-protocol": "v4.channel.k8s.io", **self._kube.credentials()}
        # Whatever ends the tunnel, the client learns of it as a closed connection.
        with client, contextlib.suppress(Exception):
            tunnel = create_websocket(self._kube.configuration, self._url, headers)
            threading.Thread(target=_send, args=[client, tunnel], daemon=True).start()
            try:
                for _ in ("data", "errors"):  # each channel opens with the port number
                    tunnel.recv()
                while (message := tunnel.recv())[:1] == _DATA_CHANNEL:
                    client.sendall(message[1:])
            finally:
                tunnel.shutdown()
                client.shutdown(socket.SHUT_RDWR)


def _send(client: socket.socket, tunnel: Any) -> None:
    with contextlib.suppress(Exception):
        try:
            while data := client.recv(1 << 16):
                tunnel.send_binary(_DATA_CHANNEL + data)
        finally:
            tunnel.abort()
