"""A cluster that is not ours: what is installed and removed, and how tests reach it."""

import contextlib
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.timings import poll
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.info import OWNER, ClusterInfo
from pytest_spurconform.deploy import garbage_collector
from pytest_spurconform.deploy.installation import Installation
from pytest_spurconform.kube.client import ApiError, Kube, NoAnswer

PROJECT = Path(__file__).parent / "projects/users_cluster"
pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def cluster():
    with provide.cluster(Options(cluster="local")) as info:
        yield info


@pytest.fixture
def kube(cluster):
    return Kube(cluster.kubeconfig)


@pytest.fixture
def install(kube):
    """Makes Installations of one profile, as each run on an existing cluster would."""

    def wait_for(what, probe, within, describe=None):
        assert poll(probe, within), what

    profile = names.fresh("profile")
    waiter = SimpleNamespace(wait_for=wait_for, timings={"startup": 60})

    def install():
        return Installation(kube, waiter, profile, ClusterInfo("existing", "", ""))

    yield install
    with contextlib.suppress(HarnessError):
        install().remove()


def role(name=None):
    metadata = {"name": name or names.fresh("role")}
    return {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata}


def secret():
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": names.fresh("secret")}}


def crd():
    group = f"{names.fresh('group')}.example.com"
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    kinds = {"kind": "Note", "plural": "notes"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"notes.{group}"},
        "spec": {"group": group, "scope": "Cluster", "names": kinds, "versions": [version]},
    }


def is_gone(kube, obj):
    now = kube.refresh(obj)
    return now is None or "deletionTimestamp" in now["metadata"]


def test_only_what_is_ours_is_removed(kube, install):
    theirs = [
        kube.create(role()),
        kube.create(secret() | {"metadata": {"name": "a", "namespace": "default"}}),
    ]
    installation = install()
    installation.ensure_namespace("default")
    definition = crd()
    installation.install_crds([definition])
    metadata = {"name": "held", "finalizers": ["example.com/never"]}
    kube.create({"apiVersion": f"{definition['spec']['group']}/v1", "kind": "Note", "metadata": metadata})
    ours = [installation.create(obj, "default") for obj in (role(), secret())]

    installation.remove()

    assert [kube.refresh(obj) for obj in [definition, *ours]] == [None] * 3
    assert [kube.refresh(obj) for obj in theirs] == theirs
    assert kube.resource("v1", "Namespace").get("default")["status"]["phase"] == "Active"


def test_install_waits_until_the_garbage_collector_knows_a_new_kind(kube, install):
    installation = install()
    definition = crd()
    installation.install_crds([definition])
    owner = {"apiVersion": f"{definition['spec']['group']}/v1", "kind": "Note", "name": "gone", "uid": "1"}
    orphan = secret()
    orphan["metadata"]["ownerReferences"] = [owner]

    garbage_collector.wait_for_discovery(kube, installation, "default")

    made = installation.create(orphan, "default")
    assert poll(lambda: not kube.refresh(made), 10)
    assert kube.resource("v1", "ConfigMap").list("default", OWNER) == []


@pytest.fixture
def note_behind_dead_webhooks(kube, install):
    """An installation, its webhook configuration, and a held object as its version that is not stored names it."""
    definition = crd()
    group = definition["spec"]["group"]
    client = {"service": {"name": "gone", "namespace": "default"}}
    (stored,) = definition["spec"]["versions"]
    definition["spec"]["versions"].insert(0, stored | {"name": "v2", "storage": False})
    conversion = {"clientConfig": client, "conversionReviewVersions": ["v1"]}
    definition["spec"]["conversion"] = {"strategy": "Webhook", "webhook": conversion}
    installation = install()
    installation.install_crds([definition])
    metadata = {"name": "held", "finalizers": ["example.com/never"]}
    note = kube.create({"apiVersion": f"{group}/v1", "kind": "Note", "metadata": metadata})
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": ["*"], "operations": ["*"]}
    webhook = {"name": group, "clientConfig": client, "rules": [rule]}
    webhook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    configuration = installation.create(kind | {"metadata": {"name": group}, "webhooks": [webhook]}, "")

    def is_guarded():
        try:
            kube.patch(note, {})
        except ApiError as error:
            return "failed calling webhook" in str(error)

    assert poll(is_guarded, 60)
    return installation, configuration, note | {"apiVersion": f"{group}/v2"}


def test_a_tests_object_is_forced_out_past_dead_webhooks_which_then_return(kube, note_behind_dead_webhooks):
    installation, configuration, note = note_behind_dead_webhooks
    stored = installation.as_stored(note)

    installation.force_out([stored])

    assert kube.refresh(stored) is None
    assert kube.refresh(configuration)["webhooks"] == configuration["webhooks"]


def test_dead_webhooks_do_not_keep_a_crd(kube, note_behind_dead_webhooks):
    installation, _, _ = note_behind_dead_webhooks
    crds = kube.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition")

    installation.remove()

    assert crds.list(labels="=".join(*installation.labels.items())) == []


def test_next_run_removes_what_a_killed_one_left(kube, install):
    killed = install()
    namespace = names.fresh("space")
    killed.ensure_namespace(namespace)
    left = [killed.create(role(), namespace), kube.resource("v1", "Namespace").get(namespace)]

    install().remove()

    assert [is_gone(kube, obj) for obj in left] == [True, True]


def test_copied_labels_and_annotations_prove_nothing(kube, install):
    killed = install()
    name = names.fresh("space")
    killed.ensure_namespace(name)
    ours = [kube.resource("v1", "Namespace").get(name), killed.create(role(), name)]
    space = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": names.fresh("theirs")}}
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}
    theirs = [kube.create(obj) for obj in (space, node, role(name), crd())]
    for source in ours:
        copied = {key: source["metadata"][key] for key in ("labels", "annotations")}
        for obj in theirs + ours:
            kube.patch(obj, {"metadata": copied})

    later = install()
    later.install_crds([])
    assert not any(later.delete(kube.refresh(obj)) for obj in theirs)
    later.remove()

    assert [is_gone(kube, obj) for obj in theirs + ours] == [False] * 4 + [True] * 2
    for obj in theirs:  # later tests count what has our label
        kube.delete(obj)


def test_object_is_deleted_if_it_was_claimed_or_lies_in_our_namespace(kube, install):
    installation = install()
    name = names.fresh("space")
    installation.ensure_namespace(name)
    inside = kube.create(secret() | {"metadata": {"name": "a", "namespace": name}})
    claimed = installation.claim(kube.create(role()))
    replaced = installation.claim(kube.create(role()))
    kube.delete(replaced)
    theirs = kube.create(role(replaced["metadata"]["name"]))

    for obj in (inside, claimed, replaced, theirs):
        installation.delete(obj)

    assert [is_gone(kube, obj) for obj in (inside, claimed, theirs)] == [True, True, False]


def test_object_and_crd_of_the_same_name_are_refused_and_stay(kube, install):
    their_role = kube.create(role())
    definition = crd()
    their_crd = kube.create(definition)
    installation = install()

    with pytest.raises(HarnessError, match="is not ours"):
        installation.create(role(their_role["metadata"]["name"]), "default")
    with pytest.raises(HarnessError, match="is not ours"):
        installation.install_crds([definition])
    installation.remove()

    assert not is_gone(kube, their_role)
    assert not is_gone(kube, their_crd)


@pytest.mark.parametrize("error", [NoAnswer("broken"), ApiError("it", 500, "broken")], ids=repr)
@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_removal_goes_on_past_an_error_and_reports_it(kube, install, monkeypatch, method, error):
    installation = install()
    namespace = names.fresh("space")
    installation.ensure_namespace(namespace)
    definition = crd()
    installation.install_crds([definition])
    ours = [installation.create(obj, "default") for obj in (role(), role(), secret())]
    errors = [error]
    send = kube.open

    def fail_once(verb, *arguments, **options):
        if verb == method and errors:
            raise errors.pop()
        return send(verb, *arguments, **options)

    monkeypatch.setattr(kube, "open", fail_once)
    with pytest.raises(HarnessError, match=r"(?s)could not remove.*broken"):
        installation.remove()

    ours += [definition, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}]
    assert [obj for obj in ours if not is_gone(kube, obj)] == []


def test_removal_gives_up_on_a_server_that_answers_nothing(kube, install, monkeypatch):
    requests = []

    def never_answer(*request, **options):
        requests.append(request)
        raise NoAnswer("timed out")

    monkeypatch.setattr(kube, "open", never_answer)
    with pytest.raises(HarnessError, match="timed out"):
        install().remove()
    assert len(requests) == 3


@pytest.fixture
def project(pytester, monkeypatch):
    """A user's tests, with a `docker` and a `kind` that only write down how they were called."""
    pytester.makeini("[pytest]")
    pytester.makepyfile(test_cluster=(PROJECT / "check_cluster.py").read_text())
    programs = pytester.mkdir("bin")
    answers = """case $1 in -v) echo Docker version 29 ;; image) echo '[{"Id": "1"}]' ;; esac"""
    for name in ("docker", "own-kind"):
        (programs / name).write_text(f'#!/bin/sh\necho {name} "$@" >>{pytester.path}/calls\n{answers}\n')
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("SPURCONFORM_CACHE", str(pytester.path / "cache"))
    monkeypatch.setenv("STAND_IN_SCOPE", "session")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    return pytester


def test_fixtures_use_the_named_context_and_not_the_current_one(project, cluster):
    config = yaml.safe_load(Path(cluster.kubeconfig).read_text())
    context = config["current-context"]
    config["clusters"].append({"name": "other", "cluster": {"server": "https://other.invalid"}})
    config["contexts"].append({"name": "other", "context": {"cluster": "other"}})
    project.makefile(".yaml", config=yaml.safe_dump(config | {"current-context": "other"}))

    result = project.runpytest_subprocess(
        "test_cluster.py",
        f"--spur-target={PROJECT}/target.yaml",
        "--spur-cluster=existing",
        "--spur-kubeconfig=config.yaml",
        f"--spur-context={context}",
    )

    result.assert_outcomes(passed=2)


def on_pytest_kind(project, kubeconfig, *arguments):
    fixture = ["--cluster-name=mine", f"--kubeconfig={kubeconfig}", "--kind-bin=bin/own-kind"]
    return project.runpytest_subprocess("--spur-cluster=pytest-kind", *fixture, *arguments)


def calls_of(project, program):
    return [line for line in (project.path / "calls").read_text().splitlines() if line.startswith(program)]


@pytest.mark.parametrize(("scope", "clusters"), [("session", 1), ("function", 2)])
def test_projects_kind_cluster_gets_our_images_and_is_left_clean(
    project, cluster, monkeypatch, scope, clusters
):
    monkeypatch.setenv("STAND_IN_SCOPE", scope)
    project.makeconftest((PROJECT / "stand_in.py").read_text())

    result = on_pytest_kind(
        project, cluster.kubeconfig, "test_cluster.py", f"--spur-target={PROJECT}/target.yaml"
    )

    result.assert_outcomes(passed=2)
    proxy, operator = calls_of(project, "docker save --output")
    assert "spurconform/proxy:" in proxy.split()[-1]
    assert len(proxy.split()) == len(operator.split())
    assert operator.endswith("example/operator:dev")
    assert {call.rpartition(" ")[0] for call in calls_of(project, "own-kind")} == {
        "own-kind load image-archive --name=mine"
    }
    assert calls_of(project, "fixture") == ["fixture ends in main, 0 left"] * clusters


def test_suites_use_the_projects_fixture_in_one_process(project, cluster):
    project.makeconftest((PROJECT / "stand_in.py").read_text())

    # With no kubelet, nothing starts.
    on_pytest_kind(
        project,
        cluster.kubeconfig,
        "-m",
        "conformance",
        "--spur-only=SPUR-2,KQ-1",
        "--spur-timing=startup=5s",
    )

    assert calls_of(project, "fixture") == ["fixture ends in main, 0 left"]


def test_override_that_the_suites_cannot_see_is_refused(project, cluster):
    (project.mkdir("tests") / "conftest.py").write_text((PROJECT / "stand_in.py").read_text())

    result = on_pytest_kind(project, cluster.kubeconfig, "-m", "conformance", "--spur-only=SPUR-2")

    result.stdout.fnmatch_lines(["*cannot see the kind_cluster of*move that fixture*"])
    assert not (project.path / "calls").exists()


def test_kubeconfig_that_leads_to_another_cluster_is_refused(project, cluster):
    project.makeconftest((PROJECT / "stand_in.py").read_text().partition("    namespaces =")[0])
    config = yaml.safe_load(Path(cluster.kubeconfig).read_text())
    config["clusters"][0]["cluster"]["server"] = "https://production.invalid"
    path = project.makefile(".yaml", config=yaml.safe_dump(config))

    result = on_pytest_kind(project, path, "test_cluster.py", f"--spur-target={PROJECT}/target.yaml")

    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["*has no context kind-mine*"])
