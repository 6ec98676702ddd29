"""Simulated pods and claims, under Kubernetes' own controllers."""

import contextlib
import json
import ssl
import threading
from dataclasses import replace
from pathlib import Path

import pytest
import websocket

from pytest_spurconform import Exec, HarnessError, Trial
from pytest_spurconform._base.options import Options
from pytest_spurconform.cluster import ownership
from pytest_spurconform.cluster.node_agent import SIMULATED
from pytest_spurconform.cluster.simulation import lifecycle
from pytest_spurconform.cluster.simulation.node_pool import POOL
from pytest_spurconform.kube.client import condition, is_true, name_of
from pytest_spurconform.proxy import API_PORT
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.session import Session

pytestmark = pytest.mark.cluster

TARGET = Path(__file__).parent / "projects/workloads/target.yaml"
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


class Scene:
    def __init__(self, trial):
        self.trial = trial
        self.kube = trial.deployment.kube
        self.workloads = trial.workloads
        self.namespace = trial.objects.namespace

    def make(self, api_version, kind, name, **fields):
        return self.trial.objects.create(
            {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}
        )

    def pod(self, name, **spec):
        return self.make("v1", "Pod", name, spec=template(name, **spec)["spec"])

    def app(self, kind, name, pod=None, **spec):
        spec |= {"selector": {"matchLabels": {"app": name}}, "template": template(name, **pod or {})}
        return self.make("apps/v1", kind, name, spec=spec)

    def job(self, name):
        return self.make("batch/v1", "Job", name, spec={"template": template(name, restartPolicy="Never")})

    def all(self, kind, api_version="v1"):
        return self.kube.resource(api_version, kind).list(self.namespace)

    def until(self, probe, observed=str):
        return self.trial.judge.wait_for("the cluster", probe, self.trial.judge.timings["startup"], observed)

    def reaches(self, obj, holds):
        def probe():
            now = self.kube.refresh(obj)
            return holds(now) and now

        return self.until(probe, lambda: self.kube.refresh(obj))

    def has_status(self, obj, **wanted):
        return self.reaches(obj, lambda now: wanted.items() <= now["status"].items())

    def is_ready(self, pod):
        return self.reaches(pod, lambda now: is_true(now, "Ready"))

    @contextlib.contextmanager
    def held(self, obj):
        self.kube.patch(obj, {"metadata": {"finalizers": ["example.invalid/hold"]}})
        yield obj
        self.kube.patch(obj, {"metadata": {"finalizers": None}})


def template(app, **spec):
    containers = [{"name": "main", "image": "example.invalid/none"}]
    return {"metadata": {"labels": {"app": app}}, "spec": {"containers": containers, **spec}}


def container(pod):
    return pod["status"].get("containerStatuses", [{"state": {}, "restartCount": 0}])[0]


@pytest.fixture(scope="module")
def session():
    with contextlib.closing(Session(RunConfig(Options(target=str(TARGET), cluster="local")))) as session:
        yield session


@pytest.fixture
def scene(session):
    with Trial(session.deployment("custom")) as trial:
        yield Scene(trial)


def test_each_kind_of_workload_comes_to_life_and_the_nodes_go_with_the_test(session):
    deployment = session.deployment("custom")
    with Trial(deployment) as trial:
        scene = Scene(trial)
        assert scene.kube.nodes.list(labels=POOL) == []

        scene.has_status(scene.app("DaemonSet", "agent"), numberReady=3)
        everywhere = scene.app("DaemonSet", "everywhere", {"tolerations": [{"operator": "Exists"}]})
        apart = {
            "labelSelector": {"matchLabels": {"app": "web"}},
            "topologyKey": "topology.kubernetes.io/zone",
        }
        affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
        web = scene.app("Deployment", "web", {"affinity": affinity}, replicas=3)
        job = scene.job("migrate")

        scene.has_status(everywhere, numberReady=4)
        scene.has_status(web, availableReplicas=3)
        scene.reaches(job, lambda now: is_true(now, "Complete"))
        assert len({pod["status"]["podIP"] for pod in scene.all("Pod")}) == 11

    assert deployment.kube.nodes.list(labels=POOL) == []


def test_endpoints_follow_readiness(scene):
    def ready_addresses():
        slices = scene.all("EndpointSlice", "discovery.k8s.io/v1")
        endpoints = [endpoint for one in slices for endpoint in one.get("endpoints") or []]
        return [endpoint["addresses"] for endpoint in endpoints if endpoint["conditions"]["ready"]]

    scene.make("v1", "Service", "web", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]})
    web = scene.app("Deployment", "web")
    scene.has_status(web, readyReplicas=1)
    address = scene.all("Pod")[0]["status"]["podIP"]
    scene.until(lambda: ready_addresses() == [[address]])
    scene.until(lambda: address in json.dumps(scene.all("Endpoints")))

    with scene.workloads.unready(labels={"app": "web"}):
        scene.until(lambda: not ready_addresses())

    scene.until(ready_addresses)


def test_claim_binds_grows_and_is_released(scene):
    templates = [{"metadata": {"name": "data"}, "spec": CLAIM}]
    database = scene.app("StatefulSet", "db", volumeClaimTemplates=templates)
    scene.has_status(database, readyReplicas=1)
    [claim] = scene.all("PersistentVolumeClaim")
    assert claim["status"]["capacity"] == {"storage": "1Gi"}

    scene.kube.patch(claim, {"spec": {"resources": {"requests": {"storage": "2Gi"}}}})
    scene.has_status(claim, capacity={"storage": "2Gi"})
    [volume] = scene.all("PersistentVolume")
    assert volume["spec"]["capacity"] == {"storage": "2Gi"}

    scene.kube.delete(database)
    scene.kube.delete(claim)
    scene.until(lambda: not scene.kube.refresh(volume))


def test_only_classes_with_our_provisioner_are_served_and_their_policy_is_kept(scene):
    classes = "storage.k8s.io/v1", "StorageClass"
    scene.make(*classes, "other", provisioner="example.invalid/disk")
    scene.make(*classes, "kept", provisioner="spurconform.io/simulated", reclaimPolicy="Retain")
    other = scene.make("v1", "PersistentVolumeClaim", "other", spec=CLAIM | {"storageClassName": "other"})
    scene.reaches(other, lambda now: now["metadata"].get("annotations"))
    kept = scene.make("v1", "PersistentVolumeClaim", "kept", spec=CLAIM | {"storageClassName": "kept"})
    scene.has_status(kept, phase="Bound")
    [volume] = scene.all("PersistentVolume")

    scene.kube.delete(kept)

    assert "deletionTimestamp" not in scene.has_status(volume, phase="Released")["metadata"]
    scene.kube.delete(volume)


def test_slow_pod_waits_for_its_time_or_for_the_lift(scene):
    held = scene.workloads.slow(name="held-*")
    late = scene.workloads.slow(0.3, name="late")
    pod = scene.pod("held-1")
    scene.reaches(pod, lambda now: container(now)["state"].get("waiting"))

    scene.is_ready(scene.pod("late"))
    assert scene.kube.refresh(pod)["status"]["phase"] == "Pending"
    held.lift()

    scene.is_ready(pod)
    assert (held.pods, late.pods) == (["held-1"], ["late"])


def test_crashing_pod_restarts_until_the_rule_is_lifted(scene):
    pod = scene.is_ready(scene.pod("db"))

    with scene.workloads.crash(137):
        crashed = scene.reaches(pod, lambda now: container(now)["restartCount"] >= 2)

    assert container(crashed)["state"]["waiting"]["reason"] == "CrashLoopBackOff"
    assert container(crashed)["lastState"]["terminated"]["exitCode"] == 137
    assert not is_true(crashed, "Ready")
    assert container(scene.is_ready(pod))["restartCount"] >= 2


def test_job_can_fail_and_can_be_kept_running(scene):
    scene.workloads.crash(name="flaky-*", times=1)
    with scene.workloads.keep_running(labels={"app": "long"}):
        long = scene.has_status(scene.job("long"), ready=1)
        scene.has_status(scene.job("flaky"), failed=1)
        scene.has_status(scene.job("short"), succeeded=1)
        assert scene.kube.refresh(long)["status"]["active"] == 1

    scene.has_status(long, succeeded=1)


def test_bare_pod_finishes_unless_it_looks_like_a_server_or_the_target_names_it(scene):
    listening = [{"name": "main", "image": "example.invalid/none", "ports": [{"containerPort": 80}]}]
    server = scene.is_ready(scene.pod("server", restartPolicy="Never", containers=listening))
    named = scene.is_ready(scene.pod("lasting-1", restartPolicy="Never"))

    for policy in ("Never", "OnFailure"):
        scene.has_status(scene.pod(policy.lower(), restartPolicy=policy), phase="Succeeded")

    assert [scene.kube.refresh(pod)["status"]["phase"] for pod in (server, named)] == ["Running"] * 2


def test_deleted_pod_gets_its_last_phase(scene):
    with scene.held(scene.is_ready(scene.pod("web"))) as pod:
        scene.kube.delete(pod)

        assert not is_true(scene.has_status(pod, phase="Succeeded"), "Ready")


def test_evicted_pod_stays_failed_and_its_controller_replaces_it(scene):
    web = scene.has_status(scene.app("Deployment", "web"), readyReplicas=1)
    [pod] = scene.all("Pod")

    assert scene.workloads.evict(pod)

    scene.until(lambda: any(is_true(other, "Ready") for other in scene.all("Pod")))
    scene.has_status(web, readyReplicas=1)
    evicted = scene.kube.refresh(pod)
    assert (evicted["status"]["phase"], evicted["status"]["reason"]) == ("Failed", "Evicted")
    assert condition(evicted, "DisruptionTarget")["reason"] == "TerminationByKubelet"
    assert container(evicted)["state"]["terminated"]["exitCode"] == 137
    assert not scene.workloads.evict(pod)


def test_failed_container_is_restarted_as_its_policy_says(scene):
    always = scene.is_ready(scene.pod("always"))
    never = scene.is_ready(scene.pod("lasting-1", restartPolicy="Never"))

    assert scene.workloads.fail(always, 3)
    assert scene.workloads.fail(never, 3)

    assert scene.kube.refresh(never)["status"]["phase"] == "Failed"
    restarted = container(scene.is_ready(always))
    assert (restarted["restartCount"], restarted["lastState"]["terminated"]["exitCode"]) == (1, 3)


def test_one_pod_loses_its_node_and_its_neighbour_does_not(scene):
    pod = scene.is_ready(scene.pod("lost"))
    neighbour = scene.is_ready(scene.pod("neighbour", nodeName=pod["spec"]["nodeName"]))

    with scene.held(pod):
        assert scene.workloads.lose(pod)
        scene.is_ready(scene.pod("later"))
        lost = scene.kube.refresh(pod)

    assert (lost["status"]["phase"], is_true(lost, "Ready")) == ("Failed", False)
    assert condition(lost, "DisruptionTarget")["reason"] == "DeletionByPodGC"
    assert "running" in container(lost)["state"]
    assert scene.kube.refresh(pod) is None
    assert is_true(scene.kube.refresh(neighbour), "Ready")


def test_pool_grows_for_pods_that_keep_apart_and_replaces_a_lost_node(scene):
    apart = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    scene.has_status(scene.app("StatefulSet", "db", {"affinity": affinity}, replicas=4), readyReplicas=4)
    assert len(scene.kube.nodes.list(labels=POOL)) == 4
    pod = scene.all("Pod")[0]

    scene.trial.nodes.lose(pod["spec"]["nodeName"])

    assert scene.kube.nodes.get(pod["spec"]["nodeName"]) is None
    replacement = scene.reaches(pod, lambda now: is_true(now, "Ready"))
    assert replacement["spec"]["nodeName"] != pod["spec"]["nodeName"]


def test_drain_respects_a_disruption_budget(scene):
    guarded = scene.kube.patch(
        scene.is_ready(scene.pod("guarded")), {"metadata": {"labels": {"app": "guarded"}}}
    )
    node = guarded["spec"]["nodeName"]
    free = scene.is_ready(scene.pod("free", nodeName=node))
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}
    budget = scene.has_status(
        scene.make("policy/v1", "PodDisruptionBudget", "one", spec=spec), currentHealthy=1
    )

    assert list(map(name_of, scene.trial.nodes.drain(node))) == ["guarded"]
    assert not scene.workloads.drain(guarded)
    assert scene.kube.nodes.get(node)["spec"]["unschedulable"]
    scene.until(lambda: not scene.kube.refresh(free))

    scene.kube.delete(budget)
    assert scene.workloads.drain(guarded)
    scene.until(lambda: not scene.kube.refresh(guarded))


def test_rule_can_spare_the_old_template_and_other_namespaces(scene):
    web = scene.has_status(scene.app("Deployment", "web"), readyReplicas=1)
    [old] = scene.all("Pod")
    rule = scene.workloads.crash(namespace=scene.namespace, unlike=[old])
    chosen = scene.workloads.unready(where=lambda pod: name_of(pod) == "elsewhere")
    metadata = {"name": "elsewhere", "namespace": scene.trial.objects.new_namespace()}
    scene.until(lambda: scene.kube.resource("v1", "ServiceAccount").get("default", metadata["namespace"]))
    elsewhere = scene.trial.objects.create(
        {"apiVersion": "v1", "kind": "Pod", **template("x"), "metadata": metadata}
    )
    scene.has_status(elsewhere, phase="Running")
    scene.has_status(scene.kube.patch(web, {"spec": {"replicas": 2}}), readyReplicas=2)
    assert (rule.pods, chosen.pods) == ([], ["elsewhere"])

    scene.kube.patch(web, {"spec": {"template": {"metadata": {"annotations": {"config": "2"}}}}})

    scene.until(lambda: rule.fired)
    assert name_of(old) not in rule.pods
    rule.lift()
    scene.has_status(web, updatedReplicas=2, readyReplicas=2, replicas=2)


def test_token_secrets_quotas_and_taints_are_acted_on(scene):
    pod = scene.is_ready(scene.pod("web"))
    metadata = {"name": "token", "annotations": {"kubernetes.io/service-account.name": "default"}}
    secret = {"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token"}
    scene.reaches(scene.trial.objects.create(secret | {"metadata": metadata}), lambda now: now.get("data"))
    scene.has_status(
        scene.make("v1", "ResourceQuota", "few", spec={"hard": {"pods": "5"}}), used={"pods": "1"}
    )

    taints = [{"key": "example.invalid/leave", "effect": "NoExecute"}]
    scene.kube.patch(scene.kube.nodes.get(pod["spec"]["nodeName"]), {"spec": {"taints": taints}})

    scene.until(lambda: not scene.kube.refresh(pod))


def test_readiness_gate_is_its_owners_to_open(scene):
    pod = scene.pod("web", readinessGates=[{"conditionType": "example.invalid/open"}])
    assert not is_true(scene.has_status(pod, phase="Running"), "Ready")

    opened = {"status": {"conditions": [{"type": "example.invalid/open", "status": "True"}]}}
    scene.kube.patch(pod, opened, "status", strategic=True)

    assert is_true(scene.is_ready(pod), "example.invalid/open")


def test_exec_is_answered_by_script_once_the_server_allows_it(scene):
    def run(pod, command):
        path = scene.kube.pods.path(scene.namespace, pod, "exec")
        connection = websocket.create_connection(
            f"wss://{address}{path}?command={command}&stdout=true",
            header={"Authorization": f"Bearer {token}"},
            subprotocols=["v4.channel.k8s.io"],
            sslopt={"cert_reqs": ssl.CERT_NONE},
            http_no_proxy=["*"],
        )
        with contextlib.closing(connection):
            *output, ending = iter(connection.recv, "")
        return b"".join(piece[1:] for piece in output), json.loads(ending[1:])["status"]

    def refusal(pod):
        try:
            run(pod, "probe")
        except websocket.WebSocketBadStatusException as error:
            return error.status_code
        return None

    deployment = scene.trial.deployment
    deployment.start()
    address = deployment["operator"].replica.address(API_PORT)
    token_path = scene.kube.resource("v1", "ServiceAccount").path(scene.namespace, "default", "token")
    token = scene.kube.request("POST", token_path, {"spec": {}})["status"]["token"]
    pod = scene.is_ready(scene.pod("db"))
    assert refusal("db") == 403
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
    subjects = [{"kind": "ServiceAccount", "name": "default"}]
    scene.make("rbac.authorization.k8s.io/v1", "RoleBinding", "exec", roleRef=role, subjects=subjects)
    scene.until(lambda: refusal("absent") == 404)

    scene.workloads.on_exec("status", stdout="degraded", exit_code=2, times=1)
    scene.workloads.on_exec("status", stdout="healthy")

    assert run("db", "other") == (b"", "Success")
    assert run("db", "status") == (b"degraded", "Failure")
    assert run("db", "status") == (b"healthy", "Success")
    scene.workloads.crash()
    scene.reaches(pod, lambda now: container(now)["restartCount"])
    assert refusal("db") == 500
    assert scene.workloads.execs[1:] == [Exec(scene.namespace, "db", "main", ("status",))] * 2


def test_test_that_makes_nodes_gets_no_others_and_sets_phases_as_before(scene):
    nodes = scene.trial.nodes
    node = nodes.create()
    stranded = scene.pod("stranded")
    scene.reaches(stranded, lambda now: condition(now, "PodScheduled"))
    pod = scene.is_ready(scene.pod("placed", tolerations=[nodes.toleration], nodeName=node))

    nodes.set_phase(pod, "Failed")

    assert container(scene.has_status(pod, phase="Failed"))["state"]["terminated"]["exitCode"] == 1
    assert scene.kube.nodes.list(labels=POOL) == []


def test_rule_that_never_fires_leaves_no_verdict(scene):
    scene.workloads.unready(name="steering", must_fire=False)
    scene.workloads.crash(name="absent")

    with pytest.raises(HarnessError, match=r"never fired.*name=absent crash"):
        scene.trial.require_sound(has_failed=False)


def test_mistyped_rule_is_refused_at_once(scene):
    mistakes = {
        "did you mean 'labels'": lambda: scene.workloads.unready(label={}),
        "takes a dict": lambda: scene.workloads.unready(labels="app=db"),
        "or a pattern": lambda: scene.workloads.unready(name=["a"]),
        "a list of pods": lambda: scene.workloads.unready(unlike={"kind": "Pod"}),
        "a function": lambda: scene.workloads.unready(where="db"),
        "counts from 1": lambda: scene.workloads.crash(times=0),
        "from 1 to 255": lambda: scene.workloads.crash(0),
        "a number from 0": lambda: scene.workloads.slow("5s"),
        "takes a str": lambda: scene.workloads.on_exec(stdout=b""),
    }
    for hint, mistake in mistakes.items():
        with pytest.raises(HarnessError, match=hint):
            mistake()


def test_users_cluster_gets_no_node_no_class_and_no_address(session):
    session.close_deployment()
    session.cluster = replace(local := session.cluster, kind="existing", images={"proxy": "none"})
    try:
        with Trial(session.deployment("custom")) as trial:
            scene = Scene(trial)
            scene.reaches(scene.pod("stranded"), lambda now: condition(now, "PodScheduled"))
            assert scene.kube.nodes.list() == []
            assert scene.all("StorageClass", "storage.k8s.io/v1") == []

            placed = scene.pod("placed", nodeName=trial.nodes.create())
            assert "podIP" not in scene.is_ready(placed)["status"]

            real = scene.pod("real", nodeName="a-real-node")
            scene.kube.patch(real, {"status": {"phase": "Running"}}, "status")
            assert not (scene.workloads.are_simulated or trial.nodes.is_simulated("a-real-node"))
            with pytest.raises(HarnessError, match="really runs"):
                scene.workloads.fail(real)
            assert scene.workloads.lose(real)
            assert scene.kube.refresh(real) is None
    finally:
        session.close_deployment()
        session.cluster = local


def test_other_profile_waits_its_turn_and_meets_no_node_of_the_pool(session):
    def other_profile():
        with lifecycle.running(kube, session.cluster, None, None, {}, is_wanted=False):
            seen.append(kube.nodes.list(labels=POOL))

    seen = []
    kube = session.deployment("custom").kube
    other = threading.Thread(target=other_profile, daemon=True)
    other.start()
    with Trial(session.deployment("custom")) as trial:
        scene = Scene(trial)
        node = kube.nodes.get(scene.is_ready(scene.pod("web"))["spec"]["nodeName"])
        assert SIMULATED in node["metadata"]["labels"]
    # As a killed run leaves one, with no owner's label, so that only the newcomer can remove it.
    metadata = {"name": name_of(node), "labels": {POOL: "true"}}
    kube.create(ownership.marked({"apiVersion": "v1", "kind": "Node", "metadata": metadata}))
    assert seen == []

    session.close_deployment()

    other.join(60)
    assert seen == [[]]
