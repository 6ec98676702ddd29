"""What the proxy reads from a request's method, URL and body."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform.proxy import bodies
from pytest_spurconform.proxy.request_facts import describe, json_only, version_number

names = st.text("abcxyz019.-", min_size=1, max_size=253) | st.just("n" * 253)
groups = st.sampled_from(["", "apps", "kueue.x-k8s.io"])
OF_ONE = {"GET": "get", "PUT": "update", "PATCH": "patch", "DELETE": "delete", "POST": "create"}


def url(group, namespace, *rest):
    root = f"/apis/{group}/v1beta1" if group else "/api/v1"
    return "/".join(filter(None, [root, namespace and f"namespaces/{namespace}", *rest]))


def field(number, content):
    length, size = len(content), b""
    while length > 0x7F:
        size, length = size + bytes([length & 0x7F | 0x80]), length >> 7
    return bytes([number << 3 | 2]) + size + bytes([length]) + content


@given(
    st.sampled_from(list(OF_ONE)),
    groups,
    st.sampled_from(["", "status", "namespaces", "watch"]) | names,
    st.sampled_from(["pods", "nodes", "leases"]),
    st.sampled_from(["status", "namespaces", "watch"]) | names,
    st.sampled_from(["", "status", "binding"]),
)
def test_object_s_url_is_read_back(method, group, namespace, resource, name, subresource):
    facts = describe(method, url(group, namespace, resource, name, subresource), {}, b"")

    assert facts == {
        **{"verb": OF_ONE[method], "group": group, "namespace": namespace, "resource": resource},
        **{"name": name, "subresource": subresource, "relist": False, "dry_run": False},
        "conditional": method == "PUT",
    }


@pytest.mark.parametrize(
    ("method", "path", "query", "expected"),
    [
        ("GET", "/api/v1/pods", {}, {"verb": "list", "relist": True}),
        ("GET", "/api/v1/pods", {"watch": "false"}, {"verb": "list"}),
        (
            "GET",
            "/api/v1/pods",
            {"watch": "True", "resourceVersion": "7"},
            {"verb": "watch", "relist": False},
        ),
        ("GET", "/api/v1/pods", {"watch": "1"}, {"verb": "watch", "relist": True}),
        ("GET", "/api/v1/pods", {"watch": "1", "resourceVersion": "0"}, {"relist": True}),
        ("GET", "/api/v1/pods", {"watch": "1", "sendInitialEvents": "false"}, {"relist": False}),
        (
            "GET",
            "/api/v1/pods",
            {"watch": "1", "sendInitialEvents": "true"},
            {"verb": "watch", "relist": True},
        ),
        ("GET", "/api/v1/nodes/a", {"watch": "true"}, {"verb": "get"}),
        (
            "GET",
            "/api/v1/watch/namespaces/n/pods",
            {},
            {"verb": "watch", "resource": "pods", "namespace": "n"},
        ),
        ("DELETE", "/api/v1/namespaces/n/pods", {}, {"verb": "deletecollection"}),
        ("GET", "/api/v1/namespaces/n", {}, {"verb": "get", "resource": "namespaces", "name": "n"}),
        ("PUT", "/api/v1/namespaces/n/finalize", {}, {"resource": "namespaces", "subresource": "finalize"}),
        ("GET", "/apis/apps/v1", {}, {"verb": "get", "path": "/apis/apps/v1"}),
        ("GET", "/apis/apps/v1/", {}, {"verb": "get", "path": "/apis/apps/v1/"}),
    ],
)
def test_special_urls(method, path, query, expected):
    assert expected.items() <= describe(method, path, query, b"").items()


@given(names, st.binary(max_size=300))
def test_created_name_is_found_in_json_and_in_protobuf(name, rest):
    rest = field(9, rest)
    envelope = b"k8s\0" + field(1, b"v1 Pod") + field(2, field(1, field(1, name.encode()) + rest) + rest)

    for body in (envelope, json.dumps({"metadata": {"name": name}}).encode()):
        assert describe("POST", "/api/v1/nodes", {}, body)["name"] == name


@given(st.booleans(), st.booleans(), st.sampled_from([0, 30]))
def test_removed_object_is_told_in_json_and_in_protobuf(is_deleted, has_finalizer, grace):
    metadata = {"deletionTimestamp": "now" * is_deleted or None, "finalizers": ["a"] * has_finalizer}
    metadata["deletionGracePeriodSeconds"] = grace
    packed = field(9, b"\x08\x01") * is_deleted + bytes([10 << 3, grace]) + field(14, b"a") * has_finalizer

    for body in (b"k8s\0" + field(2, field(1, packed)), json.dumps({"metadata": metadata}).encode()):
        assert bodies.is_removed(body) == (is_deleted and not has_finalizer and not grace)


def test_message_of_a_status_is_found_in_protobuf():
    status = field(1, b"") + field(2, b"Failure") + field(3, b"nodes is forbidden")

    assert bodies.message_in(b"k8s\0" + field(2, status)) == "nodes is forbidden"


@given(st.sampled_from([b"", b"k8s\0", b'{"metadata":', b"[" * 100_000]), st.binary(), st.text(), st.text())
def test_no_request_breaks_the_reader(start, rest, path, value):
    assert isinstance(describe("POST", "/api/v1/nodes", {}, start + rest)["name"], str)
    assert describe("GET", f"/api/v1/{path}", {"watch": value}, b"")["verb"] in ("get", "list", "watch")
    assert version_number(value) >= 0


@given(
    st.lists(st.sampled_from(["application/json", "application/json;as=Table", "application/cbor", "*/*"]))
)
def test_watch_is_always_asked_for_in_json_in_the_client_s_order(ways):
    wanted = [way for way in ways if "json" in way] or ["application/json"]

    assert json_only(",".join(ways)).split(",") == wanted
