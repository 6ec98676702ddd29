"""What a probe or a lifecycle hook does: an HTTP, TCP or gRPC request, a command, or a sleep."""

import socket
import time
from collections.abc import Callable, Sequence

import urllib3

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import loopback
from pytest_spurconform.kube.client import Json

_SERVING = b"\x08\x01"  # grpc.health.v1.HealthCheckResponse with the status SERVING


class Actions:
    """Of one container. `execute` starts a command that sees what the container sees."""

    def __init__(
        self, container: Json, ip: str, execute: Callable[[Sequence[str]], processes.ProcessTree]
    ) -> None:
        self._ports = {port.get("name"): port["containerPort"] for port in container.get("ports", [])}
        self._ip = ip
        self._execute = execute

    def succeeds(
        self, action: Json, seconds: float, is_cut_short: Callable[[], bool] = lambda: False
    ) -> bool:
        try:
            if "exec" in action:
                return self._command_succeeds(action["exec"]["command"], seconds, is_cut_short)
            if "sleep" in action:
                _wait(min(action["sleep"]["seconds"], seconds), is_cut_short)
                return True
            if "grpc" in action:
                return self._is_serving(action["grpc"], seconds)
            if "httpGet" in action:
                return self._get_succeeds(action["httpGet"], seconds)
            socket.create_connection((self._ip, self._port(action["tcpSocket"])), seconds).close()
        except (OSError, HarnessError, urllib3.exceptions.HTTPError):
            return False
        return True

    def _port(self, way: Json) -> int:
        port: int | str = self._ports.get(way["port"]) or way["port"]
        if isinstance(port, str):
            raise HarnessError(f"the container has no port named {port}")
        return loopback.host_port(port)

    def _command_succeeds(
        self, command: Sequence[str], seconds: float, is_cut_short: Callable[[], bool]
    ) -> bool:
        process = self._execute(command)
        _wait(seconds, lambda: process.popen.poll() is not None or is_cut_short())
        process.kill()
        return process.popen.returncode == 0

    def _get_succeeds(self, way: Json, seconds: float) -> bool:
        headers = {header["name"]: header["value"] for header in way.get("httpHeaders", [])}
        url = f"{way['scheme'].lower()}://{self._ip}:{self._port(way)}"
        unverified = {"cert_reqs": "CERT_NONE"} if way["scheme"] == "HTTPS" else {}
        path = f"/{way.get('path', '').removeprefix('/')}"
        with urllib3.connection_from_url(url, timeout=seconds, retries=False, **unverified) as pool:
            return 200 <= pool.request("GET", path, headers=headers).status < 400

    def _is_serving(self, way: Json, seconds: float) -> bool:
        import grpc  # slow to import, and few pods need it
        from google.protobuf.wrappers_pb2 import StringValue

        request = StringValue(value=way.get("service", ""))  # on the wire, the same as a HealthCheckRequest
        # A shared connection would remember the last refusal, and wait before it tried again.
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        with grpc.insecure_channel(f"{self._ip}:{self._port(way)}", options) as channel:
            check: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(
                "/grpc.health.v1.Health/Check"
            )
            try:
                return bool(check(request.SerializeToString(), timeout=seconds) == _SERVING)
            except grpc.RpcError:
                return False


def _wait(seconds: float, is_over: Callable[[], bool]) -> None:
    deadline = time.monotonic() + seconds
    while not is_over() and time.monotonic() < deadline:
        time.sleep(0.01)
