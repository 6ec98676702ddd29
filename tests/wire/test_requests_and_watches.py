"""Plain requests and watches through the proxy, and what it refuses of the harness."""

import contextlib
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from stand_ins import TOKEN, event

from pytest_spurconform import HarnessError
from pytest_spurconform import proxy as program
from pytest_spurconform._base.timings import poll

PROTOBUF = "application/vnd.kubernetes.protobuf"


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
        nonlocal sent
        for _ in range(count):
            yield line
            sent += 1

    def has_stalled():
        before = sent
        return not poll(lambda: sent > before, 0.3)

    line = event("MODIFIED", "a", padding=20_000)
    count = 10_000
    sent = 0
    peak_before = peak_megabytes()
    rig.upstream.chunks = flood()
    with ThreadPoolExecutor() as pool:
        with api.freeze(resource="pods") as freeze:
            received = pool.submit(read)
            freeze.wait_until_fired()
            assert poll(has_stalled, 20)
            assert sent < count / 2, "the proxy should leave a frozen watch's events with the server"
        assert received.result() == len(line) * count

    assert peak_megabytes() - peak_before < 20  # of 200 that went through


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


def test_scope_spares_the_objects_of_other_copies(rig, api):
    api.fail(500, scope="-mine")
    paths = ["namespaces/test-mine/pods/a", "nodes/node-mine", "namespaces/test-other/pods/a", "pods"]

    assert [rig.request("GET", f"/api/v1/{path}").status for path in paths] == [500, 500, 200, 200]


def test_rule_sleeps_until_the_one_that_it_comes_after_has_fired(rig, api):
    first = api.fail(500, name="first", times=1)
    api.fail(503, resource="nodes", after=first.id)
    names = ["other", "first", "other", "first"]

    assert [rig.request("GET", f"/api/v1/nodes/{name}").status for name in names] == [200, 500, 503, 503]


def test_dry_run_and_server_side_apply_are_recorded_as_such(rig, api):
    rig.request(
        "PATCH",
        "/api/v1/nodes/a?dryRun=All",
        body=b"{}",
        headers={"Content-Type": "application/apply-patch+yaml"},
    )
    rig.request("DELETE", "/api/v1/nodes/a", body=b'{"dryRun": ["All"]}')
    rig.request(
        "PATCH", "/api/v1/nodes/a", body=b"{}", headers={"Content-Type": "application/merge-patch+json"}
    )

    facts = [(call.is_dry_run, bool(call.facts.get("apply"))) for call in api.calls(resource="nodes")]

    assert facts == [(True, True), (True, False), (False, False)]


def test_long_url_and_header_pass(rig, api):
    long = "a" * 20_000

    answer = rig.request("GET", f"/api/v1/pods?labelSelector={long}", headers={"Impersonate-Group": long})

    assert (answer.status, rig.upstream.asked.headers["Impersonate-Group"]) == (200, long)
    assert len(api.calls(resource="pods")) == 1


@pytest.mark.parametrize(("seconds", "header"), [(2, "2"), (None, None)])
def test_throttling_can_say_when_to_retry(rig, api, seconds, header):
    api.fail(429, resource="pods", retry_after=seconds)

    answer = rig.request("GET", "/api/v1/pods")

    assert (answer.status, answer.headers.get("Retry-After")) == (429, header)
