"""A gRPC probe on the local cluster asks what a kubelet asks."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from pytest_spurconform.cluster.local.actions import Actions

SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"
REPLIES = {b"": SERVING, b"\n\x02up": SERVING, b"\n\x04down": NOT_SERVING}


def check(request, context):
    if request not in REPLIES:
        context.abort(grpc.StatusCode.NOT_FOUND, "unknown service")
    return REPLIES[request]


@pytest.fixture
def port():
    health = {"Check": grpc.unary_unary_rpc_method_handler(check)}
    handler = grpc.method_handlers_generic_handler("grpc.health.v1.Health", health)
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield port
    server.stop(0)


@pytest.mark.parametrize(("service", "passes"), [("", True), ("up", True), ("down", False), ("other", False)])
def test_only_a_serving_service_passes(port, service, passes):
    actions = Actions({}, "127.0.0.1", execute=None)

    assert actions.succeeds({"grpc": {"port": port, "service": service}}, seconds=30) == passes
