"""The API rules against a real API server. The tests speak through each replica's proxy, in its name."""

import base64
import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_spurconform import HarnessError, Trial
from pytest_spurconform._base.options import Options
from pytest_spurconform.faults.link import Link
from pytest_spurconform.kube.client import ApiError, Kube, Resource, name_of
from pytest_spurconform.oracles import permissions
from pytest_spurconform.proxy import API_PORT
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.session import Session

pytestmark = pytest.mark.cluster

TARGET = """
apiVersion: spurconform/v1
kind: Target
implementation: {organization: tests, project: sleeper, version: "1"}
profiles:
  custom:
    components:
      sleeper: {command: [sleep, "600"], replicas: 2, manifests: [rbac.yaml]}
"""
RBAC = """
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "${namespace}"}
rules: [{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "${namespace}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${namespace}"}
subjects: [{kind: ServiceAccount, name: sleeper, namespace: "${namespace}"}]
"""


class Client:
    """ConfigMaps of one namespace."""

    def __init__(self, kube, namespace):
        self.kube = kube
        self.namespace = namespace
        self.maps = Resource(kube, "v1", "ConfigMap", "configmaps", namespaced=True)

    def create(self, name):
        return self.kube.request("POST", self.maps.path(self.namespace), {"metadata": {"name": name}})

    def get(self, name):
        return self.maps.get(name, self.namespace)

    def update(self, obj, **data):
        return self.kube.request("PUT", self.maps.path(self.namespace, name_of(obj)), obj | {"data": data})

    def version(self):
        return self.maps.snapshot(self.namespace)[1]

    def watch(self, version=None):
        """Yields `ADDED name` and the like, or `ERROR 410`. The server ends it, so that no test can hang."""
        path = self.maps.path(self.namespace)
        version = self.version() if version is None else version
        query = {"resourceVersion": version, "fieldSelector": "metadata.name!=kube-root-ca.crt"}
        stream = self.kube.open("GET", path, watch="true", timeoutSeconds=20, **query)
        return (
            f"{event['type']} {event['object'].get('code') or name_of(event['object'])}"
            for event in map(json.loads, stream)
        )


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    (folder / "target.yaml").write_text(TARGET)
    (folder / "rbac.yaml").write_text(RBAC)
    with contextlib.closing(
        Session(RunConfig(Options(target=str(folder / "target.yaml"), cluster="local")))
    ) as run:
        yield run.deployment("custom")


@pytest.fixture
def trial(installed):
    with Trial(installed) as trial:
        yield trial


@pytest.fixture
def sleeper(trial):
    trial.deployment.start()
    return trial.deployment["sleeper"]


@pytest.fixture
def admin(trial):
    return Client(trial.deployment.kube, trial.objects.namespace)


@pytest.fixture
def client_of(installed, admin, tmp_path):
    kube = installed.kube
    home = installed.namespace
    files = kube.resource("v1", "ConfigMap").get("spurconform-proxy-sleeper", home)
    token_path = kube.resource("v1", "ServiceAccount").path(home, "sleeper", "token")
    token = kube.request("POST", token_path, {"spec": {}})["status"]["token"]

    def connect(replica):
        config = json.loads(base64.b64decode(files["binaryData"]["kubeconfig"]))
        config["clusters"][0]["cluster"]["server"] = f"https://{replica.address(API_PORT)}"
        config["users"][0]["user"] = {"token": token}
        file = tmp_path / replica.name
        file.write_text(json.dumps(config))
        return Client(Kube(str(file)), admin.namespace)

    return connect


@pytest.fixture
def client(sleeper, client_of):
    return client_of(sleeper.replica)


@pytest.fixture
def background(sleeper, trial):
    with ThreadPoolExecutor() as pool:
        yield pool.submit
        trial.rulebook.lift_all()


def status_of(call, *arguments):
    try:
        call(*arguments)
    except ApiError as error:
        return error.status
    except HarnessError:
        return "broken"
    return "ok"


def test_component_s_own_rbac_applies(installed, sleeper, client):
    client.create("allowed")
    with pytest.raises(ApiError, match=f"403.*system:serviceaccount:{installed.namespace}:sleeper"):
        client.kube.nodes.list()

    installed.flush()
    allowed, refused = map(str, sleeper.api.calls())
    assert allowed == f"create configmaps/{client.namespace}/allowed -> 201"
    assert refused.startswith("list nodes -> 403: nodes is forbidden")


@pytest.mark.parametrize("verb", ["list", "watch"])
def test_a_real_refusal_is_a_missing_permission(trial, client, verb):
    for _ in range(3):
        with pytest.raises(ApiError, match="403"):
            client.kube.open("GET", "/api/v1/nodes", watch=verb == "watch")

    trial.deployment.flush()
    # The check looks back to the start of the process, which the other verb's test shares.
    [missing] = [one for one in permissions.missing(trial.history) if verb in one.text]
    assert missing.text == f"sleeper may not {verb} nodes"
    assert f"cannot {verb} resource" in missing.found


def test_fail_skips_and_counts(sleeper, client, admin):
    rule = sleeper.api.fail(503, verb="create", resource="configmaps", skip=1, times=2)

    assert [status_of(client.create, name) for name in "abcd"] == ["ok", 503, 503, "ok"]

    assert (rule.fired, [call.facts["name"] for call in rule.calls]) == (2, ["b", "c"])
    assert [name for name in "abcd" if admin.get(name)] == ["a", "d"]


def test_rule_with_text_spares_the_writes_that_lack_it(sleeper, client, admin):
    rule = sleeper.api.fail(verb="update", containing='"done"', times=1)

    busy = client.update(admin.create("a"), state="busy")

    assert [status_of(lambda: client.update(busy, state="done")) for _ in range(2)] == [500, "ok"]
    assert "body" not in rule.calls[0].facts


def test_rule_with_text_spares_the_events_that_lack_it(sleeper, client, admin):
    events = client.watch()
    with sleeper.api.drop_events(resource="configmaps", containing="unheard"):
        admin.update(admin.update(admin.create("a"), state="unheard"), state="heard")
        admin.create("b")

        assert [next(events) for _ in range(3)] == ["ADDED a", "MODIFIED a", "ADDED b"]


def test_fail_lasts_until_lifted_and_spares_other_objects(sleeper, client):
    with sleeper.api.fail(429, name="a", namespace=client.namespace):
        assert [status_of(client.create, name) for name in "aaab"] == [429, 429, 429, "ok"]
    assert status_of(client.create, "a") == "ok"


@pytest.mark.parametrize(("fault", "seen"), [("fail", 500), ("drop", "broken")])
@pytest.mark.parametrize("reply", [False, True])
def test_write_takes_effect_only_if_the_fault_hits_its_reply(sleeper, client, admin, fault, seen, reply):
    getattr(sleeper.api, fault)(verb="create", reply=reply)

    assert status_of(client.create, "a") == seen
    assert bool(admin.get("a")) == reply


@pytest.mark.parametrize(("ending", "seen"), [("release", "ok"), ("drop", "broken")])
@pytest.mark.parametrize("reply", [False, True])
def test_hold_waits_for_release_or_drop(sleeper, client, admin, background, ending, seen, reply):
    hold = sleeper.api.hold(verb="create", name="a", reply=reply)
    answer = background(status_of, client.create, "a")
    hold.wait_until_fired()
    client.create("other-traffic-flows")
    assert (answer.done(), bool(admin.get("a"))) == (False, reply)

    getattr(hold, ending)()

    assert answer.result(20) == seen
    assert bool(admin.get("a")) == (reply or ending == "release")


def test_hold_and_an_edit_make_a_real_conflict(sleeper, client, admin, background):
    original = admin.create("a")
    with sleeper.api.hold(verb="update") as hold:
        answer = background(client.update, original, by="component")
        hold.wait_until_fired()
        admin.update(original, by="admin")

    with pytest.raises(ApiError, match=r"409.*the object has been modified"):
        answer.result(20)
    assert admin.get("a")["data"] == {"by": "admin"}


def test_dropped_events_leave_the_watch_healthy(installed, sleeper, client, admin):
    events = client.watch()
    with sleeper.api.drop_events(resource="configmaps", name="a", event="MODIFIED") as rule:
        changed = admin.update(admin.create("a"), first="change")
        admin.create("b")
        assert [next(events), next(events)] == ["ADDED a", "ADDED b"]
    admin.kube.delete(changed)

    assert next(events) == "DELETED a"
    assert rule.proof() == "fired 1 time, first on MODIFIED a"
    assert [seen.event for seen in sleeper.api.events(name="a", withheld=True)] == ["MODIFIED"]


def test_gap_ends_in_410_and_only_a_relist_gets_past_it(sleeper, client, admin):
    before = client.version()
    events = client.watch(before)
    with sleeper.api.gap(resource="configmaps") as gap:
        admin.create("missed")
        gap.wait_until_fired()

    assert list(events) == ["ERROR 410"]
    assert list(client.watch(before)) == ["ERROR 410"]
    events = client.watch()
    admin.create("seen")
    assert next(events) == "ADDED seen"


def test_cut_breaks_open_connections_and_new_ones_until_lifted(sleeper, client, admin):
    before = client.version()
    events = client.watch(before)
    with sleeper.api.cut() as cut:
        with pytest.raises(Exception, match=r"Connection broken|ended prematurely"):
            next(events)
        assert status_of(client.create, "refused") == "broken"
        admin.create("meanwhile")

    assert [call.facts["verb"] for call in cut.calls][-1:] == ["create"]
    assert "watch" in [call.facts["verb"] for call in cut.calls]
    assert next(client.watch(before)) == "ADDED meanwhile"


def test_frozen_replica_goes_stale_alone_and_then_catches_up_in_order(sleeper, client_of, admin):
    frozen, other = sleeper.replicas
    stale, fresh = client_of(frozen).watch(), client_of(other).watch()
    expected = ["ADDED a", "MODIFIED a", "ADDED b"]

    with frozen.api.freeze(resource="configmaps") as freeze:
        admin.update(admin.create("a"), first="change")
        admin.create("b")
        freeze.wait_until_fired()
        assert [next(fresh) for _ in expected] == expected
        assert client_of(frozen).get("b")
        assert not frozen.api.events()

    assert [next(stale) for _ in expected] == expected


@pytest.fixture
def late_reports(client, monkeypatch):
    """The harness hears of traffic only after the client has seen it, as on a busy machine."""

    def receive_late(link, message, receive=Link._receive):
        time.sleep(0.1)
        receive(link, message)

    monkeypatch.setattr(Link, "_receive", receive_late)


def test_reads_include_traffic_that_is_reported_late(installed, sleeper, client, admin, late_reports):
    rule = sleeper.api.fail(500, name="refused")
    events = client.watch(admin.version())
    assert len(sleeper.api.watches(namespace=client.namespace)) == 1

    admin.create("seen")
    next(events)
    assert [seen.name for seen in sleeper.api.events()] == ["seen"]

    client.get("seen")
    assert [call.code for call in sleeper.api.calls(verb="get")] == [200]

    status_of(client.create, "refused")
    assert rule.fired == 1

    client.create("earlier")
    assert sleeper.api.calls(since=installed.now()) == []


def test_traffic_that_is_reported_late_stays_with_its_own_test(trial, sleeper, client, late_reports):
    events = client.watch()
    client.create("earlier")
    assert next(events) == "ADDED earlier"

    with Trial(trial.deployment):
        assert (sleeper.api.calls(), sleeper.api.events()) == ([], [])


def test_rule_binds_one_replica_or_counts_for_each(sleeper, client_of):
    first, second = sleeper.replicas
    clients = [client_of(first), client_of(second)]
    with second.api.fail(500):
        assert [status_of(one.version) for one in clients] == ["ok", 500]
    with sleeper.api.fail(500, times=1) as rule:
        assert [status_of(one.version) for one in clients * 2] == [500, 500, "ok", "ok"]

    assert {call.replica for call in rule.calls} == {first.name, second.name}
    assert [call.code for call in first.api.calls(verb="list")] == [200, 500, 200]


def test_rule_in_force_reaches_a_new_replica(sleeper, client_of):
    sleeper.api.fail(503)
    sleeper.replicas[-1].kill(replace=True)
    sleeper.wait_until_ready()

    assert status_of(client_of(sleeper.replicas[-1]).version) == 503


def test_only_a_rule_that_has_fired_allows_a_verdict(trial, sleeper, client):
    sleeper.api.fail(500, verb="delete", must_fire=False)
    sleeper.api.fail(500, verb="create")
    for has_failed in (False, True):
        with pytest.raises(HarnessError, match="never fired"):
            trial.require_sound(has_failed=has_failed)

    status_of(client.create, "a")

    trial.require_sound(has_failed=False)


def test_write_keeps_its_body_and_the_versions_before_and_after(sleeper, client):
    created = client.create("a")
    for _ in range(2):
        patched = client.kube.request(
            "PATCH",
            client.maps.path(client.namespace, "a"),
            {"data": {"colour": "red"}},
            content_type="application/merge-patch+json",
        )
    first, second = (obj["metadata"]["resourceVersion"] for obj in (created, patched))

    writes = sleeper.api.calls(verb=["create", "patch"])
    assert [(call.version_before, call.version_after) for call in writes] == [
        ("", first),
        (first, second),
        (second, second),
    ]
    assert [call.changed_nothing for call in writes] == [False, False, True]
    assert writes[-1].request == {"data": {"colour": "red"}}


def test_taking_the_last_finalizer_is_a_change(sleeper, client, admin):
    admin.kube.patch(admin.create("a"), {"metadata": {"finalizers": ["tests.example/keep"]}})
    admin.kube.request("DELETE", admin.maps.path(admin.namespace, "a"))

    dying = client.update(client.get("a"))
    client.update(dying | {"metadata": dying["metadata"] | {"finalizers": []}})

    assert not admin.get("a")
    assert [call.changed_nothing for call in sleeper.api.calls(verb="update")] == [True, False]


def test_watch_from_no_version_is_a_relist_whose_replay_no_event_rule_eats(sleeper, client, admin):
    admin.create("old")
    with sleeper.api.drop_events(resource="configmaps") as rule:
        events = client.watch("")
        assert next(events) == "ADDED old"
        admin.create("new")
        rule.wait_until_fired()

    assert rule.proof() == "fired 1 time, first on ADDED new"
    assert [call.verb for call in sleeper.api.calls(relist=True)] == ["watch"]


def test_stale_view_answers_only_the_lists_that_allow_it(sleeper, admin, client):
    def names(**query):
        found = client.kube.request("GET", client.maps.path(client.namespace), **query)
        return {name_of(item) for item in found["items"]} - {"kube-root-ca.crt"}

    version = admin.create("old")["metadata"]["resourceVersion"]
    admin.create("new")

    with sleeper.api.stale(version, resource="configmaps"):
        assert names(resourceVersion="0") == {"old"}
        assert names() == {"old", "new"}
        events = client.watch(version)
        assert not sleeper.api.events(name="new")

    assert next(events) == "ADDED new"


def test_delayed_reply_comes_after_the_write_took_effect(sleeper, admin, client, background):
    with sleeper.api.delay(600, verb="create", reply=True) as rule:
        reply = background(client.create, "slow")
        rule.wait_until_fired()

        assert admin.get("slow") and not reply.done()

    assert name_of(reply.result()) == "slow"
