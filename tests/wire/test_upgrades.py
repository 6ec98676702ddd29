"""Connections through the proxy that stop being HTTP: exec, port-forward and watches over WebSocket."""

import contextlib
import json
import socket
import struct
import threading
import zlib

import pytest
import websocket
from stand_ins import RESULT, event

from pytest_spurconform import proxy as program
from pytest_spurconform._base.timings import poll

NO_KUBELET = b"HTTP/1.1 500 Error\r\nContent-Length: 10\r\n\r\nno kubelet"


@contextlib.contextmanager
def upgraded(rig, path, upgrade="SPDY/3.1"):
    """The connection as a file, after the head of a 101."""
    plain = socket.create_connection((rig.host, program.API_PORT), 20)
    with rig.tls.wrap_socket(plain, server_hostname=rig.host) as secure, secure.makefile("rwb") as stream:
        head = [f"POST /api/v1/namespaces/n/pods/{path} HTTP/1.1", "Host: x", "Content-Length: 0"]
        head += ["Connection: Upgrade", f"Upgrade: {upgrade}", "X-Stream-Protocol-Version: v4.channel.k8s.io"]
        stream.write("\r\n".join([*head, "Authorization: Bearer own", "", ""]).encode())
        stream.flush()
        assert stream.readline().split()[1] == b"101"
        while stream.readline().strip():
            pass
        yield stream


def open_websocket(rig, path, **options):
    plain = socket.create_connection((rig.host, program.API_PORT), 20)
    secure = rig.tls.wrap_socket(plain, server_hostname=rig.host)
    return websocket.create_connection(f"wss://{rig.host}/api/v1/{path}", socket=secure, **options)


def messages(connection):
    with contextlib.closing(connection):
        return list(iter(connection.recv, ""))


@pytest.mark.parametrize("upgrade", ["SPDY/3.1", "websocket"])
@pytest.mark.parametrize("subresource", ["exec", "portforward"])
def test_upgrade_is_carried_both_ways_and_recorded(rig, api, upgrade, subresource):
    data = bytes(range(256)) * 200
    with upgraded(rig, f"p/{subresource}?command=a%20b", upgrade) as stream:
        assert stream.readline() == b"hello\n"
        stream.write(data)
        stream.flush()
        assert stream.read(len(data)) == data

    assert rig.upstream.asked.path.endswith("?command=a%20b")
    assert rig.upstream.asked.headers["Authorization"] == "Bearer own"
    [call] = api.calls(subresource=subresource)
    assert poll(lambda: call.ended, 20)
    assert call.code == 101


def test_cut_breaks_an_open_exec(rig, api):
    with upgraded(rig, "p/exec") as stream:
        stream.readline()
        with api.cut(subresource="exec") as rule, contextlib.suppress(ConnectionResetError):
            assert stream.read() == b""

    assert rule.fired == 1


@pytest.mark.parametrize(
    ("pod", "refusal", "expected"),
    [
        ("real", NO_KUBELET, (500, b"no kubelet")),
        (
            "simulated",
            b"HTTP/1.1 403 No\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nnot\r\n4\r\n you\r\n0\r\n\r\n",
            (403, b"not you"),
        ),
    ],
)
def test_refused_upgrade_reaches_the_caller(rig, api, pod, refusal, expected):
    rig.upstream.chunks = [refusal]
    headers = {"Connection": "Upgrade", "Upgrade": "SPDY/3.1"}

    reply = rig.request("POST", f"/api/v1/namespaces/n/pods/{pod}/exec", headers=headers)

    assert (reply.status, reply.data) == expected


def test_exec_in_a_simulated_pod_is_answered_over_spdy(rig, api):
    rig.upstream.chunks = [NO_KUBELET]
    headers = zlib.decompressobj()
    received = {1: b"", 3: b"", 5: b""}

    def read_frame():
        kind, flags_and_length = struct.unpack(">II", stream.read(8))
        return kind, flags_and_length >> 24, stream.read(flags_and_length & 0xFFFFFF)

    with upgraded(rig, "simulated/exec?command=ls&stdout=true&stderr=true") as stream:
        for stream_id in received:
            stream.write(struct.pack(">IIIIH", 0x80030001, 10, stream_id, 0, 0))
            stream.flush()
            kind, _, payload = read_frame()
            assert (kind, int.from_bytes(payload[:4])) == (0x80030002, stream_id)
            assert headers.decompress(payload[4:]) == bytes(4)
        ended = 0
        while ended < len(received):
            stream_id, is_last, payload = read_frame()
            received[stream_id] += payload
            ended += is_last

    assert (received[3].decode(), received[5].decode()) == (RESULT["stdout"], "err")
    assert json.loads(received[1])["details"]["causes"] == [{"reason": "ExitCode", "message": "3"}]


def test_exec_in_a_simulated_pod_is_answered_over_websocket(rig, api):
    rig.upstream.chunks = [NO_KUBELET]
    path = "namespaces/n/pods/simulated/exec?command=ls&stdout=1"

    *output, ending = messages(open_websocket(rig, path, subprotocols=["v4.channel.k8s.io"]))

    assert b"".join(piece.removeprefix(b"\x01") for piece in output).decode() == RESULT["stdout"]
    assert json.loads(ending.removeprefix(b"\x03"))["reason"] == "NonZeroExitCode"


def test_watch_over_websocket_loses_only_the_dropped_events(rig, api):
    rig.upstream.chunks = [event("ADDED", "a"), event("ADDED", "b"), event("BOOKMARK")]

    with api.drop_events(resource="pods", name="a"):
        received = messages(open_websocket(rig, "pods?watch=true&resourceVersion=1"))

    assert [text.encode() for text in received] == rig.upstream.chunks[1:]


def test_watch_over_websocket_answers_pings_while_frozen_and_then_catches_up(rig, api):
    rig.upstream.chunks = [event("ADDED", "a"), event("ADDED", "b")]

    with api.freeze(resource="pods") as freeze:
        connection = open_websocket(rig, "pods?watch=true&resourceVersion=1")
        freeze.wait_until_fired()
        connection.ping()
        assert connection.recv_data(control_frame=True)[0] == websocket.ABNF.OPCODE_PONG
        assert len(api.watches(resource="pods")) == 1

    assert [text.encode() for text in messages(connection)] == rig.upstream.chunks


def test_gap_ends_a_watch_over_websocket_with_410(rig, api):
    over = threading.Event()

    def one_event_and_silence():
        yield event("DELETED", "a")
        over.wait(60)

    rig.upstream.chunks = one_event_and_silence()
    with api.gap(resource="endpoints") as gap:
        connection = open_websocket(rig, "endpoints?watch=true&resourceVersion=1")
        gap.wait_until_fired()

    assert [json.loads(text)["object"]["code"] for text in messages(connection)] == [410]
    over.set()
