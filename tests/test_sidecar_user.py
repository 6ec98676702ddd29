"""On a real kubelet the proxy must be able to signal the component, with no more rights than that takes."""

from types import SimpleNamespace

import pytest

from pytest_spurconform import HarnessError
from pytest_spurconform.cluster import kubelet_runtime
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.deploy.sidecar import SidecarInjector
from pytest_spurconform.target.schema import ComponentSpec


@pytest.fixture
def inject(monkeypatch):
    def inject(image_user=None, **pod_fields):
        monkeypatch.setattr(kubelet_runtime.loading, "load", lambda *arguments: None)
        monkeypatch.setattr(kubelet_runtime.loading, "loaded", lambda cluster: {})
        monkeypatch.setattr(kubelet_runtime.engine, "image_user", lambda image: image_user)
        runtime = kubelet_runtime.KubeletRuntime(None, ClusterInfo("kind", "", "", images={"proxy": "proxy"}))
        container = {"name": "main", "image": "operator"}
        pod_spec = {"containers": [container], **pod_fields}
        SidecarInjector(runtime, None).inject(pod_spec, container, "operator", ComponentSpec(), {})
        return container.get("securityContext"), pod_spec["initContainers"][0]["securityContext"]

    return inject


@pytest.mark.parametrize(
    ("security", "image_user", "user", "set_on_component"),
    [
        ({"runAsUser": 7}, 1000, 7, None),
        ({"runAsNonRoot": True}, 1000, 1000, None),
        ({"runAsNonRoot": True}, None, 65532, {"runAsUser": 65532}),
    ],
)
def test_beside_a_non_root_component_it_is_that_user_and_restricted(
    inject, security, image_user, user, set_on_component
):
    component, sidecar = inject(image_user, securityContext=security)

    assert component == set_on_component
    assert sidecar["runAsUser"] == user
    assert sidecar["runAsNonRoot"]
    assert sidecar["capabilities"] == {"drop": ["ALL"]}
    assert sidecar["seccompProfile"] == {"type": "RuntimeDefault"}


def test_beside_any_other_it_may_kill(inject):
    _, sidecar = inject()

    assert not sidecar["runAsNonRoot"]
    assert "KILL" in sidecar["capabilities"]["add"]


def test_it_never_joins_the_hosts_processes(inject):
    with pytest.raises(HarnessError, match="hostPID"):
        inject(hostPID=True)


def test_it_mounts_only_the_host_paths_that_the_target_names():
    def mounted(*names):
        runtime = SimpleNamespace(
            loopback="127.0.0.1", loopback_addresses=[], listen="", adapt=lambda *_: None
        )
        container = {
            "name": "main",
            "volumeMounts": [{"name": name, "mountPath": f"/{name}"} for name in "ab"],
        }
        volumes = [{"name": name, "hostPath": {"path": f"/{name}"}} for name in "ab"]
        pod_spec = {"containers": [container], "volumes": volumes}
        SidecarInjector(runtime, None).inject(
            pod_spec, container, "worker", ComponentSpec(hostVolumes=names), {}
        )
        return {mount["name"] for mount in pod_spec["initContainers"][0]["volumeMounts"]} & {"a", "b"}

    assert (mounted(), mounted("b")) == (set(), {"b"})
    with pytest.raises(HarnessError, match="unknown hostPath volume in `hostVolumes` of worker 'c'"):
        mounted("c")
