"""The pod runner and the node agent, when their requests fail."""

import contextlib
import io
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import poll
from pytest_spurconform.cluster import node_agent, pod_status
from pytest_spurconform.cluster.local.container import Container, Program
from pytest_spurconform.cluster.local.pod_files import PodFiles
from pytest_spurconform.cluster.local.pod_runner import PodRunner
from pytest_spurconform.cluster.local.runtime import ProcessRuntime
from pytest_spurconform.cluster.node_agent import NodeAgent, simulated_kubelet
from pytest_spurconform.deploy import sidecar
from pytest_spurconform.kube.client import ApiError, NoAnswer

PROGRAMS = {
    "sleep": Program([shutil.which("sleep"), "300"]),
    "true": Program([shutil.which("true")]),
    "false": Program([shutil.which("false")]),
    "missing": Program(["/no/such/program"]),
}
ERRORS = pytest.mark.parametrize("error", [NoAnswer("timed out"), ApiError("PATCH", 500, "etcd")], ids=repr)


class FlakyKube:
    """Records writes. Each of `errors` fails one request."""

    configuration = SimpleNamespace(host="https://127.0.0.1:6443")

    def __init__(self):
        self.errors = []
        self.statuses = []
        self.deleted = []
        self.leases = []
        self.config_maps = {}
        self.services = []

    def _may_fail(self):
        if self.errors:
            raise self.errors.pop(0)

    def create(self, obj):
        return obj | {"metadata": obj["metadata"] | {"uid": "node-uid"}}

    def patch(self, obj, patch, subresource=""):
        self._may_fail()
        if subresource == "status":
            self.statuses.append(patch["status"])
        if obj["kind"] == "Lease":
            self.leases.append(obj)
        return obj

    def delete(self, obj, grace):
        self._may_fail()
        self.deleted.append(obj["metadata"]["uid"])

    def resource(self, api_version, kind):
        self._may_fail()
        return SimpleNamespace(
            get=lambda name, namespace: self.config_maps.get(name), list=lambda namespace: self.services
        )

    def phases(self):
        return [status["phase"] for status in self.statuses]

    def containers(self):
        return [status["containerStatuses"][0] for status in self.statuses]

    def wait_for_reason(self, reason):
        def found():
            states = [container["state"].get("waiting", {}) for container in self.containers()]
            return [state for state in states if state.get("reason") == reason]

        return eventually(found)[0]["message"]


def eventually(probe):
    found = poll(probe, 30)
    assert found
    return found


def pod(image="sleep", container=None, metadata=None, **spec):
    identity = {"name": "web", "namespace": "default", "uid": "pod-uid", "creationTimestamp": "now"}
    containers = [{"name": "main", "image": image, **(container or {})}]
    return {
        "kind": "Pod",
        "metadata": identity | (metadata or {}),
        "spec": {"nodeName": "node", "restartPolicy": "Always", "containers": containers, **spec},
        "status": {"phase": "Pending"},
    }


def change(obj, type="MODIFIED"):
    return SimpleNamespace(type=type, object=obj)


@pytest.fixture
def kube(monkeypatch):
    monkeypatch.setattr(pod_status, "RETRY_SECONDS", 0.01)
    return FlakyKube()


@pytest.fixture
def run(kube, tmp_path):
    runners = []

    def run(pod):
        runners.append(PodRunner(kube, pod, "127.0.0.1", tmp_path / "pod", PROGRAMS))
        return runners[-1]

    yield run
    for runner in runners:
        runner.end(0)
        runner.thread.join()


@pytest.fixture
def agent(kube):
    with contextlib.closing(NodeAgent(kube, {})) as agent:
        yield agent


@ERRORS
def test_failed_status_write_neither_parks_nor_flaps_a_pod(kube, run, error):
    kube.errors = [error]
    runner = run(pod())
    eventually(kube.phases)

    kube.errors = [error]
    runner.containers["main"].process.signal(signal.SIGKILL)

    eventually(lambda: kube.containers()[-1]["restartCount"] == 1 and kube.containers()[-1]["ready"])
    assert kube.errors == []
    assert set(kube.phases()) == {"Running"}
    assert runner.failure is None


def test_status_writes_that_keep_failing_are_reported_and_the_pod_lives_on(kube, run):
    kube.errors = [NoAnswer("timed out")] * pod_status.ATTEMPTS_BEFORE_FAILURE
    runner = run(pod())

    assert eventually(kube.phases) == ["Running"]
    assert "timed out" in str(runner.failure)


@ERRORS
def test_pod_waits_for_its_config_map_through_an_error(kube, run, error):
    kube.errors = [error]
    run(pod(volumes=[{"name": "settings", "configMap": {"name": "settings"}}]))
    kube.wait_for_reason("ContainerCreating")

    kube.config_maps["settings"] = {"data": {"a": "b"}}

    eventually(lambda: "Running" in kube.phases())


@pytest.mark.parametrize(
    ("image", "reason", "words"),
    [
        ("other", "CreateContainerConfigError", "no command for image other"),
        ("missing", "RunContainerError", "/no/such"),
    ],
)
def test_pod_that_cannot_run_says_why(kube, run, image, reason, words):
    run(pod(image))

    assert words in kube.wait_for_reason(reason)


@pytest.mark.parametrize(("image", "phase"), [("true", "Succeeded"), ("false", "Failed")])
def test_pod_ends_in_the_phase_of_its_exit_code(kube, run, image, phase):
    run(pod(image, restartPolicy="Never", initContainers=[{"name": "init", "image": "true"}]))

    eventually(lambda: phase in kube.phases())
    assert kube.phases()[0] == "Pending"


@ERRORS
def test_ended_pod_is_deleted_through_an_error(kube, run, tmp_path, error):
    runner = run(pod())
    eventually(kube.phases)
    kube.errors = [error]

    runner.end(30)
    runner.thread.join()

    assert kube.deleted == ["pod-uid"]
    assert runner.failure is None
    assert not (tmp_path / "pod").exists()


def test_broken_runner_spoils_one_check_and_gives_up_its_pod(kube, agent, monkeypatch):
    monkeypatch.setattr(Container, "tick", lambda self: 1 / 0)
    monkeypatch.setattr("pytest_spurconform.cluster.local.runtime.Watch", lambda *_, **__: io.StringIO())
    with contextlib.closing(ProcessRuntime(kube, agent)) as runtime:
        agent.notice(change(pod(runtime.job_image(), nodeName=runtime.worker_nodes()[0])))
        eventually(lambda: kube.deleted)

        with pytest.raises(HarnessError, match="division by zero"):
            runtime.check()
        runtime.check()


@ERRORS
def test_agent_retries_a_change_that_met_an_error(kube, agent, error):
    agent.add("node", simulated_kubelet(kube, lambda pod: "Running"), {}, {})
    kube.errors = [error, error]

    agent.notice(change(pod()))

    assert eventually(kube.phases) == ["Running"]
    assert agent.failure is None


def test_agent_reports_a_change_that_keeps_failing_and_still_makes_it(kube, agent):
    agent.add("node", simulated_kubelet(kube, lambda pod: "Running"), {}, {})
    kube.errors = [NoAnswer("timed out")] * pod_status.ATTEMPTS_BEFORE_FAILURE

    agent.notice(change(pod(metadata={"deletionTimestamp": "now"})))

    assert eventually(lambda: kube.deleted) == ["pod-uid"]
    assert "timed out" in str(agent.failure)


def test_newer_change_replaces_one_that_failed(agent):
    seen = []

    def kubelet(change):
        seen.append(change.type)
        if change.type != "DELETED":
            raise NoAnswer("timed out")

    agent.add("node", kubelet, {}, {})
    agent.notice(change(pod(), "ADDED"))
    agent.notice(change(pod(), "DELETED"))
    # Another pod's retries show that the first one's would have been due.
    agent.notice(change(pod(metadata={"uid": "other"})))

    eventually(lambda: seen.count("MODIFIED") > 3)
    assert "ADDED" not in seen[seen.index("DELETED") :]


def test_agent_renews_a_lease_through_an_error(kube, agent, monkeypatch):
    agent.add("node", lambda change: None, {}, {})
    kube.errors = [NoAnswer("timed out")]
    monkeypatch.setattr(node_agent, "LEASE_RENEWAL_SECONDS", 0)

    assert eventually(lambda: kube.leases)[0]["spec"]["holderIdentity"] == "node"
    assert agent.failure is None


def test_a_pod_does_not_wait_for_a_round_of_leases_and_no_lease_loses_its_turn(kube, agent, monkeypatch):
    names = ["a", "b", "c"]
    for name in names:
        agent.add(name, lambda change: None, {}, {})
    order = []

    def renew(lease, patch):
        order.append(lease["metadata"]["name"])
        agent.submit("pod-uid", lambda: order.append("pod"))

    monkeypatch.setattr(kube, "patch", renew)
    monkeypatch.setattr(node_agent, "LEASE_RENEWAL_SECONDS", 0)

    eventually(lambda: len(order) > 20)
    assert order[1:20:2] == ["pod"] * 10
    assert set(names) <= set(order[:20])


def environment(kube, container, **spec):
    whole = pod(container=container, **spec)
    return PodFiles(kube, whole, "127.0.0.1", Path(), []).environment(whole["spec"]["containers"][0])


def test_missing_key_is_skipped_if_optional_and_else_keeps_the_pod_waiting(kube):
    kube.config_maps["settings"] = {"data": {"LEVEL": "debug"}}
    reference = {"name": "settings", "key": "absent", "optional": True}
    env = [{"name": name, "valueFrom": {"configMapKeyRef": reference}} for name in ("LEVEL", "OTHER")]
    container = {"envFrom": [{"configMapRef": {"name": "settings"}}], "env": env}

    seen = environment(kube, container)

    assert (seen["LEVEL"], "OTHER" in seen) == ("debug", False)
    reference["optional"] = False
    with pytest.raises(FileNotFoundError, match="has no key absent"):
        environment(kube, container)


def test_value_sees_the_services_of_its_namespace_and_not_what_the_image_sets(kube):
    spec = {"clusterIP": "10.96.0.9", "ports": [{"name": "sql-tls", "port": 5432, "protocol": "TCP"}]}
    kube.services = [{"metadata": {"name": "my-db"}, "spec": spec}]
    container = {"env": [{"name": "A", "value": "$(HOSTNAME) $(MY_DB_PORT) $(MY_DB_SERVICE_PORT_SQL_TLS)"}]}

    assert (
        environment(kube, container, enableServiceLinks=True)["A"] == "$(HOSTNAME) tcp://10.96.0.9:5432 5432"
    )
    assert "MY_DB_PORT" not in environment(kube, container, enableServiceLinks=False)


def test_vendor_s_values_see_the_proxy_and_what_the_target_overrides(kube):
    vendors = {"MODE": "slow", "URL": "$(KUBERNETES_SERVICE_HOST)/$(MODE)"}
    listed = [{"name": name, "value": value} for name, value in vendors.items()]
    env = sidecar._environment(
        {"KUBERNETES_SERVICE_HOST": "proxy"}, listed, {"MORE": "$(URL)!", "MODE": "fast"}
    )

    assert environment(kube, {"env": env})["MORE"] == "proxy/fast!"
