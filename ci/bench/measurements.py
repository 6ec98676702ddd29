"""The measurements that need a running deployment."""

import json
import os
import statistics
import time
from pathlib import Path

import pytest
import urllib3

from pytest_spurconform.profiles.spur.wire import SLURM
from pytest_spurconform.proxy import API_PORT
from pytest_spurconform.testing.rpc import Client

pytestmark = pytest.mark.spur_profile("spur")


def report(**figures):
    Path(os.environ["BENCH_RESULT"]).write_text(json.dumps(figures))


def added_seconds(request, direct, proxied):
    def timed(address):
        began = time.perf_counter()
        request(address)
        return time.perf_counter() - began

    return statistics.median(timed(proxied) - timed(direct) for _ in range(500))


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_latency(spur, kube, deployment):
    operator = spur.operator.replica
    path = kube.resource("v1", "ServiceAccount").path(deployment.namespace, "operator", "token")
    headers = {"Authorization": f"Bearer {kube.request('POST', path, {'spec': {}})['status']['token']}"}
    http, grpc = (
        urllib3.PoolManager(cert_reqs="CERT_NONE"),
        Client(SLURM.service("SlurmController"), spur.timings["reaction"]),
    )

    def list_nodes(server):
        assert http.request("GET", f"{server}/api/v1/nodes", headers=headers).status == 200

    report(
        API=added_seconds(list_nodes, kube.configuration.host, f"https://{operator.address(API_PORT)}"),
        gRPC=added_seconds(
            lambda address: grpc.call(address, "GetNodes").required(),
            spur.controller.replica.address("grpc"),
            operator.address(deployment.connector.route_ports["controller"]),
        ),
    )


@pytest.mark.parametrize("count", [100, 1000])
def test_nodes(spur, nodes, judge, count):
    def wait_for_all():
        while len(spur.registered()) < count:
            assert time.monotonic() - began < 600
            time.sleep(0.1)

    began = time.monotonic()
    for _ in range(count):
        nodes.create()
    wait_for_all()
    spur.wipe_controller()
    wait_for_all()
    report(seconds=time.monotonic() - began)
