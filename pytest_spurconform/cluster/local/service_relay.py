"""Takes the API server's connections to Services, and carries each to a ready pod, as kube-proxy would.

It is a program of the control plane, and runs in its folder. The API server's egress selector sends it
`CONNECT CLUSTER-IP:PORT`. It dials nothing but loopback.
"""

import contextlib
import ipaddress
import json
import random
import socket
import socketserver
import ssl
import sys
import time
from http.client import HTTPSConnection
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlencode

from pytest_spurconform._base import streams
from pytest_spurconform.cluster import loopback

Json = dict[str, Any]
SOCKET = "services.sock"  # relative, since a socket's whole path may be only 107 bytes long
EGRESS_SELECTOR = {
    "apiVersion": "apiserver.k8s.io/v1beta1",
    "kind": "EgressSelectorConfiguration",
    "egressSelections": [
        {
            "name": "cluster",
            "connection": {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": SOCKET}}},
        }
    ],
}
# Here a pod is ready within milliseconds of its start, which may be before it has opened every port.
_OPENING_SECONDS = 5


def target_port(service_port: Json, pod: Json) -> int | None:
    """The pod's port behind a Service's port, which may give it by name."""
    wanted: int | str = service_port["targetPort"]
    if isinstance(wanted, int):
        return wanted
    for container in pod["spec"]["containers"]:
        for port in container.get("ports", []):
            if port.get("name") == wanted:
                return int(port["containerPort"])
    return None


def is_serving(service: Json, pod: Json) -> bool:
    """Whether a pod that the Service selects really runs here, and is to get its traffic."""
    conditions = {each["type"]: each["status"] for each in pod["status"].get("conditions", [])}
    is_ready = conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]
    is_wanted = is_ready or service["spec"].get("publishNotReadyAddresses", False)
    return is_wanted and _is_loopback(pod["status"].get("podIP", ""))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _list(path: str, **query: str) -> list[Json]:
    tls = ssl.create_default_context(cafile="api-ca.pem")
    tls.load_cert_chain("admin.pem")
    with contextlib.closing(HTTPSConnection(sys.argv[1], context=tls, timeout=10)) as connection:
        connection.request("GET", f"/api/v1/{path}?{urlencode(query)}")
        return list(json.load(connection.getresponse()).get("items", []))


def _backends(host: str, port: int) -> list[tuple[str, int]]:
    """Asks each time, so that a pod is reachable from the moment that anyone can see it ready."""
    if _is_loopback(host):
        return [(host, port)]
    service = next((each for each in _list("services") if each["spec"].get("clusterIP") == host), None)
    if service is None:
        raise LookupError("no Service has this address")
    namespace = service["metadata"]["namespace"]
    selector = ",".join(f"{key}={value}" for key, value in service["spec"].get("selector", {}).items())
    pods = _list(f"namespaces/{namespace}/pods", labelSelector=selector) if selector else []
    service_ports = [each for each in service["spec"]["ports"] if each["port"] == port]
    found = []
    for pod in pods:
        number = target_port(service_ports[0], pod) if service_ports else None
        if number and is_serving(service, pod):
            found.append((pod["status"]["podIP"], loopback.host_port(number)))
    if not found:
        raise LookupError(f"Service {namespace}/{service['metadata']['name']} has no ready pod for this port")
    return found


def _dial(host: str, port: int) -> socket.socket:
    deadline = time.monotonic() + _OPENING_SECONDS
    while True:
        try:
            return socket.create_connection(random.choice(_backends(host, port)))
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


class _Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self) -> None:
        host, _, port = self.path.rpartition(":")
        try:
            backend = _dial(host, int(port))
        except (LookupError, OSError) as error:
            self.send_error(503, str(error))  # the API server repeats this to its client
            return
        with backend:
            self.send_response(200)
            self.end_headers()
            streams.join(self.connection, backend)
        self.close_connection = True

    def address_string(self) -> str:
        return "kube-apiserver"


class _Server(socketserver.ThreadingUnixStreamServer):
    request_queue_size = 128


if __name__ == "__main__":
    _Server(SOCKET, _Tunnel).serve_forever()
