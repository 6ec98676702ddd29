"""The proxy between stand-in peers, for traffic that a real cluster does not send on demand."""

import contextlib
import json
import os
import re
import socket
import ssl
import struct
import sys
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest
import trustme
import urllib3
import websocket

from pytest_spurconform import HarnessError, protocol
from pytest_spurconform import proxy as program
from pytest_spurconform._base import processes
from pytest_spurconform._base.timings import Timings, poll
from pytest_spurconform.cluster import loopback, pki
from pytest_spurconform.faults.link import Link
from pytest_spurconform.faults.proxies import Proxies
from pytest_spurconform.faults.rulebook import Rulebook
from pytest_spurconform.faults.taps import ApiTap, GrpcTap, Tap
from pytest_spurconform.history.history import History
from pytest_spurconform.history.waiter import Waiter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses 127.x addresses and /proc")

SLURM = protocol.load("slurm")
CONTROLLER = SLURM.service("SlurmController")
TOKEN = "the-right-token"
PROTOBUF = "application/vnd.kubernetes.protobuf"
RESULT = {"stdout": "out" * 20_000, "stderr": "err", "exit_code": 3}
NO_KUBELET = b"HTTP/1.1 500 Error\r\nContent-Length: 10\r\n\r\nno kubelet"


class Upstream(BaseHTTPRequestHandler):
    """Answers with the chunks in `server.chunks`, and keeps the request in `server.asked`."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        if "Upgrade" in self.headers:
            self.upgrade()
            return
        self.send_response(200)
        self.send_header("Content-Type", self.headers.get("Accept", "").split(",")[0])
        self.end_headers()
        for chunk in self.server.chunks:
            self.wfile.write(chunk)

    do_POST = do_GET

    def upgrade(self):
        """Refuses with the chunks, if there are any. Else it greets at once, and then echoes."""
        if self.server.chunks:
            self.wfile.write(b"".join(self.server.chunks))
            return
        self.wfile.write(f"HTTP/1.1 101 OK\r\nUpgrade: {self.headers['Upgrade']}\r\n\r\nhello\n".encode())
        while data := self.rfile.read1():
            self.wfile.write(data)

    def log_message(self, *message):
        pass


def event(type, name="", padding=0):
    metadata = {"resourceVersion": "7"} | ({"name": name} if name else {})
    return (
        json.dumps({"type": type, "object": {"metadata": metadata, "data": "x" * padding}}).encode() + b"\n"
    )


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("proxy"), trustme.CA()
    with contextlib.ExitStack() as held:
        host = held.enter_context(contextlib.closing(loopback.Subnet())).addresses[0]
        (folder / "tls.pem").write_bytes(pki.issue(authority, host))
        (folder / "cluster-ca.crt").write_bytes(authority.cert_pem.bytes())
        (folder / "protocol.pb").write_bytes(SLURM.descriptor_set)
        (folder / "token").write_text(TOKEN)
        (folder / "placeholder").write_text("unused")

        upstream = held.enter_context(ThreadingHTTPServer((host, 0), Upstream))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "tls.pem")
        upstream.socket = tls.wrap_socket(upstream.socket, server_side=True)
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        held.callback(upstream.shutdown)

        flags = {"loopback": host, "listen": host, "secrets": folder, "volumes": "{}"}
        flags["routes"] = json.dumps({"peer": program.FIRST_ROUTE_PORT})
        argv = [sys.executable, "-m", program.__name__, *(f"--{key}={value}" for key, value in flags.items())]
        origin = {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": str(upstream.server_port)}
        process = processes.Process(argv, log := processes.Log(), env=os.environ | origin)
        held.callback(process.kill)

        def connect():
            with contextlib.suppress(ConnectionRefusedError):
                return socket.create_connection((host, program.CONTROL_PORT))

        connection = poll(connect, 60)
        assert connection, str(log)
        rig = SimpleNamespace(host=host, upstream=upstream, pid=process.popen.pid, history=History())
        rig.proxies = Proxies("component")
        rig.tap = Tap(rig.proxies, None, lambda: rig.book)
        rig.link = link = Link(
            "component",
            "replica",
            connection,
            token=TOKEN,
            contract=SLURM,
            history=rig.history,
            on_fired=lambda *firing: rig.book.record_firing(*firing),
            on_exec=lambda namespace, pod, container, command: RESULT if pod == "simulated" else None,
        )
        rig.proxies.attach(link)
        held.callback(link.close)
        pool = urllib3.HTTPSConnectionPool(
            host, program.API_PORT, ca_certs=str(folder / "cluster-ca.crt"), retries=False, timeout=60
        )
        rig.request = pool.request
        rig.tls = ssl.create_default_context(cafile=folder / "cluster-ca.crt")
        yield rig


@pytest.fixture
def api(rig):
    rig.proxies.flush()
    waiter = Waiter(rig.history, Timings({"reaction": 20, "startup": 60}))
    rig.book = Rulebook(rig.history.since(time.monotonic()), waiter)
    rig.upstream.chunks = []
    yield ApiTap(rig.tap)
    rig.book.lift_all()


def test_protobuf_passes_unchanged_and_its_name_is_matched(rig, api):
    def pod(name):
        return b"k8s\0\x0a\x09\x0a\x02v1\x12\x03Pod\x12\x05\x0a\x03\x0a\x01" + name

    rig.upstream.chunks = [pod(b"a") + b"\xff\n\x00"]
    headers = {
        "Content-Type": PROTOBUF,
        "Accept": f"{PROTOBUF},application/json",
        "Authorization": "Bearer own",
    }
    api.fail(404, verb="create", name="b")

    passed = rig.request("POST", "/api/v1/namespaces/n/pods", body=pod(b"a"), headers=headers)
    refused = rig.request("POST", "/api/v1/namespaces/n/pods", body=pod(b"b"), headers=headers)

    assert (passed.data, passed.headers["Content-Type"]) == (rig.upstream.chunks[0], PROTOBUF)
    assert rig.upstream.asked.body == pod(b"a")
    assert {name: rig.upstream.asked.headers[name] for name in headers} == headers
    assert refused.status == 404
    assert refused.json() == {
        **{"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure", "code": 404},
        **{"reason": "NotFound", "message": "Not Found", "details": {"name": "b", "kind": "pods"}},
    }


def test_watch_asks_for_json_and_keeps_its_metadata_only_form(rig, api):
    form = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
    rig.request(
        "GET",
        "/api/v1/pods?watch=true&resourceVersion=1",
        headers={"Accept": f"{PROTOBUF}{form},application/json{form}"},
    )

    assert rig.upstream.asked.headers["Accept"] == f"application/json{form}"


def test_bookmarks_pass_while_changes_are_dropped(rig, api):
    stream = event("ADDED", "a", padding=300_000) + event("BOOKMARK") + event("DELETED", "a")
    rig.upstream.chunks = [stream[start : start + 7001] for start in range(0, len(stream), 7001)]

    with api.drop_events(resource="pods") as rule:
        assert rig.request("GET", "/api/v1/pods?watch=true&resourceVersion=1").data == event("BOOKMARK")

    assert rule.fired == 2
    assert [(one.event, one.withheld) for one in api.events()] == [
        ("ADDED", True),
        ("BOOKMARK", False),
        ("DELETED", True),
    ]


@pytest.mark.parametrize("fault", ["drop_events", "gap"])
def test_streaming_list_is_a_relist_and_only_its_later_events_are_withheld(rig, api, fault):
    listing = [event("ADDED", "a"), event("ADDED", "b"), event("BOOKMARK")]
    rig.upstream.chunks = [*listing, event("ADDED", "later")]

    with getattr(api, fault)(resource="nodes") as rule:
        reply = rig.request("GET", "/api/v1/nodes?watch=true&sendInitialEvents=true&resourceVersion=1")

    assert reply.data == b"".join(listing)
    assert rule.proof() == "fired 1 time, first on ADDED later"
    assert len(api.calls(resource="nodes", relist=True)) == 1


def test_gap_expires_a_watch_that_was_between_connections_but_no_relist(rig, api):
    rig.upstream.chunks = [event("DELETED", "a")]
    with api.gap(resource="secrets"):
        rig.request("GET", "/api/v1/secrets?watch=true&resourceVersion=6")

    def first_event(path):
        return json.loads(rig.request("GET", f"/api/v1/{path}&watch=true").data)

    assert first_event("secrets?resourceVersion=6")["object"]["reason"] == "Expired"
    assert first_event("secrets?resourceVersion=6&sendInitialEvents=true")["type"] == "DELETED"
    assert first_event("secrets?resourceVersion=7")["type"] == "DELETED"
    assert first_event("services?resourceVersion=6")["type"] == "DELETED"


def test_memory_stays_bounded_on_a_long_watch_that_is_frozen_at_first(rig, api):
    def peak_megabytes():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{rig.pid}/status").read_text())[1]) / 1024

    def read():
        reply = rig.request("GET", "/api/v1/pods?watch=true&resourceVersion=1", preload_content=False)
        return sum(map(len, reply.stream(1 << 16)))

    def flood():
        for sent[0] in range(count):
            yield line

    def has_stalled():
        before = sent[0]
        return not poll(lambda: sent[0] > before, 0.3)

    line, count, sent, before = event("MODIFIED", "a", padding=20_000), 10_000, [0], peak_megabytes()
    rig.upstream.chunks = flood()
    with ThreadPoolExecutor() as pool:
        with api.freeze(resource="pods") as freeze:
            received = pool.submit(read)
            freeze.wait_until_fired()
            assert poll(has_stalled, 20)
            assert sent[0] < count / 2, "the proxy should leave a frozen watch's events with the server"
        assert received.result() == len(line) * count

    assert peak_megabytes() - before < 20  # of 200 that went through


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


@pytest.mark.parametrize("token", ["", "wrong", TOKEN[:-1]])
def test_wrong_control_token_is_refused_and_disturbs_nothing(rig, api, token):
    command = {"do": "add", "rule": {"id": 0, "action": "drop", "stage": "request", "match": {}}}
    with socket.create_connection((rig.host, program.CONTROL_PORT), 20) as stranger:
        stranger.sendall(f"{token}\n{json.dumps(command)}\n".encode())
        with contextlib.suppress(ConnectionResetError):
            assert stranger.recv(100) == b""

    assert rig.request("GET", "/api/v1/pods").status == 200
    assert [call.code for call in api.calls()] == [200]


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [
        (lambda api: api.fail(200), "not an HTTP error code"),
        (lambda api: api.fail("NotFound"), "not an HTTP error code"),
        (lambda api: api.fail(resources="pods"), "did you mean 'resource'"),
        (lambda api: api.hold(verb="POST"), "unknown verb"),
        (lambda api: api.drop(times=0), "counts from 1"),
        (lambda api: api.drop(skip=-1), "counts from 1"),
        (lambda api: api.gap(event="deleted"), "did you mean 'DELETED'"),
        (lambda api: api.events(nmae="a"), "did you mean 'name'"),
    ],
)
def test_mistyped_rule_is_refused_at_once(api, mistake, hint):
    with pytest.raises(HarnessError, match=hint):
        mistake(api)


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
