"""The harness's API client and port-forward, against servers that misbehave and behind a proxy."""

import base64
import contextlib
import hashlib
import json
import os
import re
import socket
import struct

import pytest
from kubernetes import client
from servers import PROXY_VARIABLES, refusing_proxy, reply, serving, write_kubeconfig
from websocket import ABNF, WebSocket

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kubelet_runtime import KubeletRuntime
from pytest_spurconform.kube import http_proxy
from pytest_spurconform.kube.client import ApiError, Kube, NoAnswer
from pytest_spurconform.kube.port_forward import PortForward

POD = {"metadata": {"namespace": "default", "name": "web"}}


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in (*PROXY_VARIABLES, "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def kube_of(tmp_path):
    with contextlib.ExitStack() as held:

        def make(answer, host="127.0.0.1"):
            return Kube(write_kubeconfig(tmp_path, held.enter_context(serving(answer, host))))

        yield make


@pytest.fixture
def proxy():
    with refusing_proxy() as (url, heads):
        yield url, heads


def always(response):
    return lambda head, connection: connection.sendall(response)


@pytest.mark.parametrize(
    "response",
    [b"", reply(200, b'{"a"', length=99), reply(500, b'{"mess', length=99), reply(200, b"<html>")],
    ids=["none", "cut", "cut-refusal", "not-json"],
)
def test_broken_reply_is_a_harness_error(kube_of, response):
    with pytest.raises(NoAnswer, match="GET /version"):
        kube_of(always(response)).request("GET", "/version")


@pytest.mark.parametrize(
    ("body", "message"), [(b'{"message": "why"}', "why"), (b"{oops", "{oops"), (b"[]", "[]"), (b"{}", "{}")]
)
def test_refusal_keeps_its_status_and_words(kube_of, body, message):
    with pytest.raises(ApiError) as refusal:
        kube_of(always(reply(502, body))).request("GET", "/version")

    assert refusal.value.status == 502
    assert str(refusal.value).endswith(f": {message}")


@pytest.mark.parametrize(
    ("cause", "is_sent_again"),
    [
        ("dial tcp 10.96.0.9:443: connect: connection refused", True),
        ("dial tcp 10.96.0.9:443: connect: network is unreachable", True),
        ('service "widgets" not found', False),
        ("tls: failed to verify certificate", False),
    ],
)
def test_write_waits_only_for_the_route_to_a_webhook(kube_of, cause, is_sent_again):
    message = (
        f'Internal error occurred: failed calling webhook "a": Post "https://widgets.a.svc:443/": {cause}'
    )
    replies = [reply(500, json.dumps({"message": message}).encode()), reply(201, b"{}")]
    closing = [one.replace(b"\r\n", b"\r\nConnection: close\r\n", 1) for one in replies]
    kube = kube_of(lambda head, connection: connection.sendall(closing.pop(0)))

    with contextlib.nullcontext() if is_sent_again else pytest.raises(ApiError, match=cause):
        assert kube.request("POST", "/widgets") == {}


def test_only_a_read_comes_back_when_the_server_puts_it_off(kube_of):
    later = reply(429, b"{}").replace(b"\r\n", b"\r\nRetry-After: 0\r\nConnection: close\r\n", 1)
    replies = [later, reply(200, b'{"a": 1}'), later]
    kube = kube_of(lambda head, connection: connection.sendall(replies.pop(0)))

    assert kube.request("GET", "/apis/example.com/v1/notes") == {"a": 1}
    with pytest.raises(ApiError, match="429"):
        kube.request("DELETE", "/apis/example.com/v1/notes")


def test_cut_log_is_a_harness_error(kube_of):
    runtime = KubeletRuntime(kube_of(always(reply(200, b"half", length=99))), ClusterInfo("kind", "", ""))

    with pytest.raises(HarnessError, match="broke off"):
        runtime.log(POD, "web")


@pytest.mark.parametrize("host", ["127.0.0.1", "127.254.3.9", "[::1]", "localhost", "LocalHost."])
def test_loopback_hosts(host):
    assert http_proxy.is_loopback(f"https://{host}:6443")


@pytest.mark.parametrize("host", ["128.0.0.1", "127.0.0.1.example", "notlocalhost", "[::2]"])
def test_remote_hosts(host):
    assert not http_proxy.is_loopback(f"https://{host}:6443")


@pytest.mark.parametrize("variable", PROXY_VARIABLES)
@pytest.mark.parametrize("host", ["127.0.0.1", "127.9.8.7", "localhost"])
def test_loopback_server_is_reached_directly(kube_of, proxy, monkeypatch, variable, host):
    url, heads = proxy
    monkeypatch.setenv(variable, url)
    monkeypatch.setenv("NO_PROXY", "corp.example")
    kube = kube_of(always(reply(200, b'{"a": 1}')), host)

    assert kube.request("GET", "/version") == {"a": 1}
    with kube.api_client() as api:
        assert isinstance(api, client.ApiClient)
        assert client.VersionApi(api).get_code(_preload_content=False).status == 200
    assert heads == []


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy", "ALL_PROXY"])
def test_remote_server_is_reached_through_the_proxy(tmp_path, proxy, monkeypatch, variable):
    url, heads = proxy
    monkeypatch.setenv(variable, url.replace("//", "//me:p%40ss@"))
    kube = Kube(write_kubeconfig(tmp_path, "https://cluster.invalid:6443"))

    with pytest.raises(NoAnswer):
        kube.request("GET", "/version")
    with connected(kube) as connection:
        assert connection.recv(1) == b""

    assert [head.split()[:2] for head in heads] == [["CONNECT", "cluster.invalid:6443"]] * 2
    assert all(base64.b64encode(b"me:p@ss").decode() in head for head in heads)


@contextlib.contextmanager
def connected(kube):
    with (
        contextlib.closing(PortForward(kube, POD, 8080)) as forward,
        socket.create_connection(forward.address, timeout=30) as connection,
    ):
        yield connection


def send(connection, channel, data):
    connection.sendall(ABNF(1, 0, 0, 0, ABNF.OPCODE_BINARY, 0, bytes([channel]) + data).format())


def forwarding_to(pod):
    """An API server's end of a port-forward. `pod(connection, receive)` plays the pod."""

    def answer(head, connection):
        assert head.startswith("GET /api/v1/namespaces/default/pods/web/portforward?ports=8080 ")
        assert "Bearer open-sesame" in head
        key = re.search(r"(?i)sec-websocket-key: (\S+)", head)[1] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        upgrade = f"Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: {accept}"
        connection.sendall(f"HTTP/1.1 101 X\r\n{upgrade}\r\n\r\n".encode())
        for channel in (0, 1):
            send(connection, channel, struct.pack("<H", 8080))
        frames = WebSocket()
        frames.sock = connection

        def receive():
            frame = frames.recv_frame()
            return frame.data[1:] if frame.opcode == ABNF.OPCODE_BINARY else b""

        pod(connection, receive)

    return answer


def echo(connection, receive):
    while data := receive():
        send(connection, 0, data)


@pytest.mark.parametrize("variables", [(), PROXY_VARIABLES], ids=["no-proxy", "proxy"])
def test_port_forward_carries_bytes_both_ways(kube_of, proxy, monkeypatch, variables):
    url, heads = proxy
    for variable in variables:
        monkeypatch.setenv(variable, url)
    data = os.urandom(100_000)

    with connected(kube_of(forwarding_to(echo))) as connection, connection.makefile("rb") as answers:
        connection.sendall(data)
        assert answers.read(len(data)) == data
    assert heads == []


def hang_up(connection, receive):
    receive()


def reset(connection, receive):
    receive()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    os.close(connection.detach())


def report_error(connection, receive):
    receive()
    send(connection, 1, b"connection refused")
    receive()


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("ending", [hang_up, reset, report_error])
def test_end_of_the_tunnel_closes_the_connection(kube_of, ending):
    with connected(kube_of(forwarding_to(ending))) as connection:
        connection.sendall(b"hello")
        assert connection.recv(1) == b""


def test_refused_tunnel_closes_the_connection_and_says_why(kube_of, caplog):
    with connected(kube_of(always(reply(403, b"no")))) as connection:
        assert connection.recv(1) == b""
    assert "403" in caplog.text
