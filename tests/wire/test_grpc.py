"""gRPC calls through the proxy."""

import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import pytest
from stand_ins import SLURM

from pytest_spurconform import protocol
from pytest_spurconform import proxy as program
from pytest_spurconform.faults.taps import GrpcTap

CONTROLLER = SLURM.service("SlurmController")


@pytest.fixture
def peer(rig, api):
    """A gRPC server behind the proxy. `beat(name)` gives the status; `heard` is what reached the server."""
    heard = []

    def heartbeat(request, context):
        heard.append(request.hostname)
        return b""

    def describe(request, context):
        context.send_initial_metadata([("caller", dict(context.invocation_metadata())["caller"])])
        left = str(context.time_remaining())
        context.set_trailing_metadata([("left", left), ("grpc-status-details-bin", b"\x00\xff")])
        context.set_code(grpc.StatusCode[dict(context.invocation_metadata())["code"]])
        return b""

    def beat(hostname):
        try:
            protocol.Stub(channel, CONTROLLER, 20).Heartbeat(hostname=hostname)
        except grpc.RpcError as error:
            return error.code().name
        return "OK"

    handlers = {
        "Heartbeat": grpc.unary_unary_rpc_method_handler(
            heartbeat, CONTROLLER["Heartbeat"].request.FromString
        ),
        "GetNode": grpc.unary_unary_rpc_method_handler(describe),
        "Unlisted": grpc.unary_unary_rpc_method_handler(describe),
        "Unknown": grpc.stream_stream_rpc_method_handler(lambda requests, context: requests),
    }
    service = grpc.method_handlers_generic_handler("slurm.SlurmController", handlers)
    server = grpc.server(ThreadPoolExecutor(), [service])
    rig.link.do("route", upstreams={"peer": f"{rig.host}:{server.add_insecure_port(f'{rig.host}:0')}"})
    server.start()
    with grpc.insecure_channel(f"{rig.host}:{program.FIRST_ROUTE_PORT}", protocol.CHANNEL_OPTIONS) as channel:
        yield SimpleNamespace(beat=beat, heard=heard, channel=channel, tap=GrpcTap(rig.tap, SLURM))
    server.stop(0)


@pytest.mark.parametrize("reply", [False, True])
def test_grpc_fail_and_drop_match_on_fields(peer, reply):
    peer.tap.fail("Heartbeat", hostname="a", code="NOT_FOUND", times=1, reply=reply)
    peer.tap.drop("Heartbeat", hostname="b", reply=reply)

    assert [peer.beat(name) for name in "abca"] == ["NOT_FOUND", "UNAVAILABLE", "OK", "OK"]
    assert peer.heard == list("abca" if reply else "ca")


@pytest.mark.parametrize(("ending", "seen"), [("release", "OK"), ("drop", "UNAVAILABLE")])
@pytest.mark.parametrize("reply", [False, True])
def test_grpc_hold_waits_for_release_or_drop(peer, ending, seen, reply):
    with ThreadPoolExecutor() as pool, peer.tap.hold("Heartbeat", reply=reply) as hold:
        answer = pool.submit(peer.beat, "a")
        assert hold.wait_until_fired().request.hostname == "a"
        assert (answer.done(), bool(peer.heard)) == (False, reply)

        getattr(hold, ending)()

        assert answer.result() == seen
    assert bool(peer.heard) == (reply or ending == "release")


def test_grpc_rewrite_changes_the_request(peer):
    peer.tap.rewrite("Heartbeat", hostname="a", to={"hostname": "z"})

    assert [peer.beat("a"), peer.beat("b"), *peer.heard] == ["OK", "OK", "z", "b"]


def test_grpc_method_outside_the_protocol_streams_through(peer):
    echo = peer.channel.stream_stream("/slurm.SlurmController/Unknown")

    assert list(echo(iter([b"one", b"two"]), timeout=20)) == [b"one", b"two"]


@pytest.mark.parametrize("code", ["OK", "ABORTED"])
@pytest.mark.parametrize("method", ["GetNode", "Unlisted"])
def test_grpc_deadline_metadata_and_status_details_pass(peer, method, code):
    send = peer.channel.unary_unary(f"/slurm.SlurmController/{method}")

    call = send.future(b"", timeout=500, metadata=[("caller", "me"), ("code", code)])

    assert call.code().name == code
    assert dict(call.initial_metadata())["caller"] == "me"
    trailers = dict(call.trailing_metadata())
    assert trailers["grpc-status-details-bin"] == b"\x00\xff"
    assert float(trailers["left"]) < 600


def test_grpc_pings_on_an_idle_connection_are_all_answered(rig):
    def frame(type, flags=0, payload=b""):
        return len(payload).to_bytes(3) + bytes([type, flags]) + bytes(4) + payload

    def next_answer():
        while True:
            head = stream.read(9)
            stream.read(int.from_bytes(head[:3]))
            if head[3] == goaway or (head[3] == ping and head[4]):
                return head[3]

    settings, ping, goaway = 4, 6, 7
    with socket.create_connection((rig.host, program.FIRST_ROUTE_PORT), 20) as connection:
        stream = connection.makefile("rb")
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(settings) + frame(settings, 1))
        for _ in range(10):  # gRPC's default hangs up after three
            connection.sendall(frame(ping, payload=bytes(8)))
            assert next_answer() == ping
