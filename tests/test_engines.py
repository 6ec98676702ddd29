"""Docker, Podman and kind as stand-ins, which answer as the real ones are known to."""

import contextlib
import json
import platform
import sys
from pathlib import Path

import pytest

from pytest_spurconform import cli
from pytest_spurconform._base import names, tools
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.timings import poll
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import cluster as kind
from pytest_spurconform.cluster.kind import engine, host_limits, loading
from pytest_spurconform.cluster.kind.workload_images import WorkloadImages
from pytest_spurconform.cluster.kubelet_runtime import KubeletRuntime
from pytest_spurconform.cluster.local import control_plane
from pytest_spurconform.deploy.sidecar import SidecarInjector
from pytest_spurconform.kube.client import Kube
from pytest_spurconform.target.schema import ComponentSpec

STAND_IN = (Path(__file__).parent / "programs/engine.py").read_text()
DOCKER = "Docker version 29.0.0, build 1"
PODMAN = "podman version 5.4.2"
KIND = "kind version 0.33.0"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Puts only the named programs on PATH, each with its version. Returns a cluster."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SPURCONFORM_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("KIND_EXPERIMENTAL_PROVIDER", raising=False)

    def set_up(images=(), info=None, pull_errors=(), save_help="", **versions):
        world = {"versions": versions, "images": dict(images), "info": info or {}}
        world |= {"pull_errors": pull_errors, "save_help": save_help}
        Path("engine.json").write_text(json.dumps(world))
        for program in versions:
            Path(program).write_text(f"#!{sys.executable} -IS\n{STAND_IN}")
            Path(program).chmod(0o755)
        return ClusterInfo("kind", "", str(tmp_path), name="c", kind_program="kind", images={"proxy": "p"})

    engine.name.cache_clear()
    yield set_up
    engine.name.cache_clear()


def calls(start):
    lines = Path("calls").read_text().splitlines()
    return [line for line in lines if line.startswith(start) and "--help" not in line]


def test_podman_under_dockers_name_is_podman(machine):
    machine(docker=PODMAN, podman=PODMAN)

    assert engine.name() == "podman"


@pytest.mark.parametrize(
    ("name", "pulled"),
    [
        ("kindest/node:v1.34.0@sha256:ab", "docker.io/kindest/node:v1.34.0@sha256:ab"),
        ("python", "docker.io/library/python:latest"),
        ("localhost:5000/operator", "localhost:5000/operator:latest"),
        ("quay.io/team/operator:1", "quay.io/team/operator:1"),
    ],
)
def test_pull_names_the_registry(machine, name, pulled):
    machine(podman=PODMAN)

    engine.ensure_image(name, "--option")

    assert calls("podman pull") == [f"podman pull --quiet {pulled}"]


def test_broken_pull_is_repeated_and_a_refused_one_is_not(machine):
    machine(docker=DOCKER, pull_errors=["manifest unknown", "unexpected EOF"])

    with pytest.raises(HarnessError, match=r"(?s)manifest unknown.*--option"):
        engine.ensure_image("operator", "--option")
    assert len(calls("docker pull")) == 2


@pytest.mark.parametrize(
    ("version", "node_image", "is_used"),
    [("0.27.0", None, False), ("0.32.0", None, True), ("0.27.0", "n", True)],
)
def test_old_kind_is_passed_over_for_the_pinned_images(machine, monkeypatch, version, node_image, is_used):
    machine(kind=f"kind version {version}")
    monkeypatch.setattr(tools, "download", lambda *arguments: None)

    assert (kind.program(Options(node_image=node_image)) == Path.cwd() / "kind") == is_used


def test_image_that_podman_built_gets_the_name_that_the_pod_uses(machine):
    cluster = machine({"kueue:dev": {"RepoTags": ["localhost/kueue:dev"]}}, podman=PODMAN, kind=KIND)

    loading.load(cluster, "kueue:dev")

    assert calls("podman save") == ["podman save --multi-image-archive localhost/kueue:dev"]
    (tag,) = calls("podman exec")
    assert tag.startswith("podman exec c-worker ")
    assert tag.endswith(" localhost/kueue:dev docker.io/library/kueue:dev")


def test_one_platform_is_saved_once_and_nothing_pinned_by_digest(machine):
    wanted = ["b:1", "a:1", "pinned@sha256:ab"]
    cluster = machine({name: {} for name in wanted}, save_help="--platform", docker=DOCKER, kind=KIND)

    loading.load(cluster, *wanted, "absent:1")
    loading.load(cluster, *wanted)

    assert calls("docker save") == ["docker save --platform=linux/arm64 a:1 b:1"]


def test_image_with_missing_layers_is_left_to_the_nodes(machine):
    cluster = machine({"partial:1": {}, "whole:1": {}}, docker=DOCKER, kind=KIND)

    loading.load(cluster, "partial:1", "whole:1")

    assert list(loading.loaded(cluster)) == ["whole:1"]


def test_loaded_image_is_not_pulled_and_is_reported_by_the_engines_id(machine):
    runtime = KubeletRuntime(None, machine({"controller:latest": {}}, docker=DOCKER, kind=KIND))
    container = {"name": "main", "image": "controller:latest"}
    spec = {"containers": [container]}
    status = {"containerStatuses": [{"name": "main", "imageID": "import-1@sha256:archive"}]}

    SidecarInjector(runtime, None).inject(spec, container, "operator", ComponentSpec(), {})

    assert container["imagePullPolicy"] == "IfNotPresent"
    assert runtime.identify({"spec": spec, "status": status}, "main")[1] == f"sha256:{'1' * 64}"


@pytest.mark.parametrize(
    ("info", "version", "mends"),
    [
        ({"CgroupVersion": "1"}, "1.34", []),
        ({"CgroupVersion": "1"}, "1.35", ["--spur-k8s 1.34"]),
        ({"CgroupVersion": "2"}, "1.35", []),
        ({"CgroupVersion": "1", "SecurityOptions": ["name=rootless"]}, "1.34", ["needs cgroup v2"]),
        ({"CgroupVersion": "2", "SecurityOptions": ["name=rootless"]}, "1.34", ["Delegate=yes"]),
    ],
)
def test_cgroups_that_kind_cannot_use_are_named(machine, info, version, mends):
    machine(info=info, docker=DOCKER)

    for mend, obstacle in zip(mends, kind.obstacles(Options(k8s=version)), strict=True):
        assert mend in obstacle


def test_doctor_tells_of_an_old_kind_and_of_the_machines_limits(machine, monkeypatch, capsys):
    machine(info={"CgroupVersion": "1"}, docker=DOCKER, kind="kind version 0.27.0")
    Path("instances").write_text("128\n")
    monkeypatch.setattr(host_limits, "INOTIFY_INSTANCES", Path("instances"))

    assert cli.main(["doctor", "--spur-cluster=kind", "--spur-k8s=1.35"]) == 1

    said = capsys.readouterr().out
    for words in ("older than 0.32", "cgroup v1", "max_user_instances=512"):
        assert words in said


@pytest.mark.parametrize(
    ("system", "processor", "default", "has_local"),
    [
        ("linux", "x86_64", "local", True),
        ("linux", "aarch64", "kind", True),
        ("darwin", "arm64", "kind", False),
    ],
)
def test_local_is_advised_only_where_it_exists(machine, monkeypatch, system, processor, default, has_local):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(platform, "machine", lambda: processor)
    monkeypatch.setattr(control_plane.conda, "conda_prefix", lambda *specs: Path())

    with pytest.raises(HarnessError, match="Install or start") as refusal:
        engine.name()

    assert provide.kind_of(Options()) == default
    assert ("--spur-cluster local" in str(refusal.value)) == has_local
    with contextlib.nullcontext() if has_local else pytest.raises(HarnessError, match="Docker or Podman"):
        control_plane.find_binaries("1.34", None)


@pytest.mark.cluster
def test_workload_gets_the_engines_image_or_the_test_has_no_verdict(local_cluster, machine):
    cluster = machine({"built:1": {}}, docker=DOCKER, kind=KIND)
    kube = Kube(local_cluster.kubeconfig)
    assert poll(lambda: kube.resource("v1", "ServiceAccount").get("default", "default"), 30)
    containers = [{"name": "a", "image": "absent:1"}, {"name": "b", "image": "built:1"}]
    waiting = {"state": {"waiting": {"reason": "ErrImagePull"}}}
    metadata = {"name": names.fresh("workload"), "namespace": "default"}
    images = WorkloadImages(kube, cluster)

    with contextlib.ExitStack() as held:
        held.callback(images.pending.close)
        pod = kube.create(
            {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": containers}}
        )
        held.callback(kube.delete, pod, force=True)
        kube.patch(pod, {"status": {"containerStatuses": [one | waiting for one in containers]}}, "status")

        edit_that_wakes_the_kubelet = poll(lambda: kube.refresh(pod)["metadata"].get("annotations"), 30)
        assert edit_that_wakes_the_kubelet == {"spurconform.io/copied-images": "built:1"}
        assert list(loading.loaded(cluster)) == ["built:1"]
        with pytest.raises(HarnessError, match="cannot get the image absent:1"):
            images.require_all()
        images.begin_trial()
        images.require_all()
