"""A client that dials kubernetes.default.svc, whatever its environment says, still goes through the proxy."""

import shutil
from pathlib import Path

import pytest

from pytest_spurconform.cluster import kubelet_runtime
from pytest_spurconform.cluster.local import isolation

EXAMPLE = Path(__file__).parents[1] / "examples" / "kopf"
KOPF_ALONE = """
import sys

sys.modules["kubernetes"] = sys.modules["pykube"] = None  # as in an image that has only kopf

import kopf


@kopf.on.create("notes")
def publish(patch, **_):
    patch.status["published"] = "yes"


kopf.configure()
kopf.run(standalone=True, clusterwide=True)
"""
TEST = """
def test_lost_reply(components, objects, kube, judge):
    components["operator"].api.drop(verb="patch", resource="notes", reply=True, times=1)

    kind = {"apiVersion": "example.spurconform.io/v1", "kind": "Note"}
    note = objects.create(kind | {"metadata": {"name": "a"}, "spec": {"text": "a"}})

    judge.expect("it is published", lambda: kube.refresh(note).get("status", {}).get("published"))
"""


@pytest.mark.cluster
def test_kopf_with_its_own_login_meets_a_fault(pytester, on_shared_cluster):
    if isolation.losses():
        pytest.skip(isolation.losses()[0])
    shutil.copy(EXAMPLE / "manifests.yaml", pytester.path)
    target = (
        (EXAMPLE / "target.yaml").read_text().replace("-m, kopf, run, --standalone, --all-namespaces, ", "")
    )
    pytester.makefile(".yaml", target=target)
    pytester.makepyfile(notes=KOPF_ALONE, test_own=TEST)

    result = pytester.runpytest_subprocess("--spur-target=target.yaml", "test_own.py")

    result.assert_outcomes(passed=1)


def adapted(**pod_fields):
    pod_spec, sidecar = {"containers": [{"name": "main"}], **pod_fields}, {"args": []}
    kubelet_runtime._lead_service_to_proxy(pod_spec, sidecar)
    return pod_spec, sidecar["args"]


def test_on_a_real_kubelet_the_name_leads_to_the_sidecar():
    own = {"ip": "10.0.0.9", "hostnames": ["db"]}

    pod_spec, args = adapted(hostAliases=[own])

    assert args == ["--as-service"]
    assert pod_spec["hostAliases"][0] == own
    assert "kubernetes.default.svc" in pod_spec["hostAliases"][1]["hostnames"]


@pytest.mark.parametrize("fields", [{"hostNetwork": True}, {"containers": [{"args": ["--listen=:443"]}]}])
def test_a_pod_that_may_want_port_443_keeps_it(fields):
    pod_spec, args = adapted(**fields)

    assert args == []
    assert "hostAliases" not in pod_spec
