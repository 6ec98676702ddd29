"""The proxy between stand-in peers, for traffic that a real cluster does not send on demand."""

import contextlib
import json
import os
import re
import socket
import ssl
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest
import trustme
import urllib3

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


class Upstream(BaseHTTPRequestHandler):
    """Answers with the chunks in `server.chunks`, and keeps the request in `server.asked`."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        self.send_response(200)
        self.send_header("Content-Type", self.headers.get("Accept", "").split(",")[0])
        self.end_headers()
        for chunk in self.server.chunks:
            self.wfile.write(chunk)

    do_POST = do_GET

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
        )
        rig.proxies.attach(link)
        held.callback(link.close)
        pool = urllib3.HTTPSConnectionPool(
            host, program.API_PORT, ca_certs=str(folder / "cluster-ca.crt"), retries=False, timeout=60
        )
        rig.request = pool.request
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


def test_upgrades_are_refused_by_name(rig, api):
    headers = {"Connection": "Upgrade", "Upgrade": "SPDY/3.1"}
    reply = rig.request("POST", "/api/v1/namespaces/n/pods/p/exec", headers=headers)

    assert (reply.status, "exec" in reply.json()["message"]) == (501, True)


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
