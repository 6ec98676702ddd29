"""What a component on `local` meets when it dials a simulated pod, and what is made of that."""

import contextlib
import os
import socket
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform import Trial
from pytest_spurconform._base import processes
from pytest_spurconform._base.dials import Dials
from pytest_spurconform._base.options import Options
from pytest_spurconform.cluster import networks
from pytest_spurconform.cluster.local import isolation
from pytest_spurconform.deploy import dialled
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.session import Session

NO_SUCH_NAME = 3
REFUSED = 5
TARGET = """
apiVersion: spurconform/v1
kind: Target
implementation: {organization: tests, project: dials, version: "1"}
profiles:
  custom:
    components:
      operator: {command: ["${python}", program.py, "db-0.db.${namespace}.svc.cluster.local"]}
"""
PROGRAM = """
import signal, socket, sys
try:
    socket.getaddrinfo(sys.argv[1], 80)
except socket.gaierror as error:
    print("not found:", error.errno == socket.EAI_NONAME, flush=True)
signal.pause()
"""


def query(name):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return b"id\1\0\0\1\0\0\0\0\0\0" + labels + b"\0\0\1\0\1"


def thing(namespace, name, **fields):
    return {"metadata": {"namespace": namespace, "name": name, "labels": {"app": name}}, **fields}


@pytest.fixture
def isolated():
    if isolation.losses():
        pytest.skip(isolation.losses()[0])


def test_cluster_names_end_here_and_others_go_on_to_the_next_name_server(tmp_path):
    dials = Dials(tmp_path / "dials", [])
    codes = {
        "db.shop.svc": NO_SUCH_NAME,
        "db.shop.svc.search.example": NO_SUCH_NAME,
        "DB.shop.svc.cluster.local": NO_SUCH_NAME,
        "api.svc.example": REFUSED,
        "example": REFUSED,
    }

    assert {name: dials.answer(query(name))[3] & 15 for name in codes} == codes
    assert (tmp_path / "dials").read_text().split() == [name.lower() for name in codes]


@given(st.binary(max_size=40))
def test_any_packet_gets_its_own_id_back_or_no_answer(packet):
    reply = Dials(os.devnull, []).answer(packet)

    assert reply is None or (reply[:2], reply[12:]) == (packet[:2], packet[12 : len(reply)])


def test_dial_to_a_pod_s_network_is_refused_though_something_listens(isolated, tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "PODS", ["127.77.0.0/24"])
    with socket.create_server(("127.77.0.5", 0)) as server:
        address = server.getsockname()
        script = f"import socket, sys; sys.exit(socket.socket().connect_ex({address}))"
        wanted = isolation.address("127.0.0.2", tmp_path, tmp_path / "dials")
        tree = processes.ProcessTree(
            [sys.executable, "-c", script], processes.Log(), env={}, cwd=tmp_path, isolation=wanted
        )
        status = tree.popen.wait()
        tree.kill()

    assert os.strerror(status) == "Connection refused"
    assert (tmp_path / "dials").read_text() == f"127.77.0.5:{address[1]}\n"


def test_only_what_leads_to_a_simulated_pod_is_told():
    pods = [thing("shop", "db-0", status={"podIP": "192.0.2.7"})]
    services = [
        thing("shop", "db", spec={"clusterIP": "10.96.0.9", "selector": {"app": "db-0"}}),
        thing("system", "cache", spec={"selector": {"app": "cache"}}),
        thing("system", "hook", spec={"selector": {"app": "operator"}}),
    ]
    told = {
        "192.0.2.7:6379": " (pod shop/db-0)",
        "192-0-2-7.shop.pod.cluster.local": " (pod shop/db-0)",
        "192.0.2.8:80": "",
        "10.96.0.9:80": " (Service shop/db)",
        "db.shop": " (Service shop/db)",
        "db-0.db.shop.svc.cluster.local": " (Service shop/db)",
        "cache": " (Service system/cache)",
    }
    others = ["db", "hook.system.svc", "traces.monitoring.svc", "example.invalid", "127.0.0.1:80"]

    described = dialled.describe([*told, *others], pods, services, [thing("system", "operator")])

    assert described == {target: target + place for target, place in told.items()}


def test_log_is_read_for_failed_dials():
    log = 'dial tcp 192.0.2.7:80: i/o timeout\n"dial tcp: lookup db.shop.svc on 127.0.0.1:53"\nmade 192.0.2.9'

    assert dialled.in_log(log) == ["192.0.2.7:80", "db.shop.svc"]


@pytest.mark.cluster
def test_deployment_names_the_service_that_was_looked_up(isolated, on_shared_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(
        isolation, "_host_file", lambda path: b""
    )  # so that the host's name server is never asked
    (tmp_path / "target.yaml").write_text(TARGET)
    (tmp_path / "program.py").write_text(PROGRAM)
    session = Session(RunConfig(Options(target=str(tmp_path / "target.yaml"), cluster="local")))
    with contextlib.closing(session), Trial(session.deployment("custom")) as trial:
        deployment = trial.deployment
        home = deployment.namespace
        spec = {"clusterIP": "None", "selector": {"app": "db"}}
        trial.objects.create({"apiVersion": "v1", "kind": "Service", **thing(home, "db", spec=spec)})
        assert deployment.dialled_pods() == []

        deployment.start()

        trial.judge.wait_for("the lookup", lambda: "not found: True" in deployment["operator"].log())
        assert deployment.dialled_pods()[0] == f"db-0.db.{home}.svc.cluster.local (Service {home}/db)"
