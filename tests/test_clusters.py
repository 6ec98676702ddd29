"""Kept clusters, kubeconfigs, images and NO_PROXY: the parts that need no cluster."""

import contextlib
import json
from pathlib import Path
from urllib.request import proxy_bypass_environment

import pytest
import yaml
from servers import reply, serving, write_kubeconfig

from pytest_spurconform import cli
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform._base.paths import cache_dir
from pytest_spurconform.cluster import kept, no_proxy
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import cluster as kind
from pytest_spurconform.cluster.kind import engine, images
from pytest_spurconform.cluster.local.pod_files import expand


class KeptKind:
    """A kept kind cluster whose API server leaves its next `silences` requests unanswered."""

    def __init__(self):
        self.silences = 0
        self.is_running = True
        self.events = []
        self.server = ""

    def answer(self, head, connection):
        if self.silences:
            self.silences -= 1
        else:
            connection.sendall(reply(200, b"{}"))

    def start(self, folder):
        self.events.append("start")
        return contextlib.nullcontext(ClusterInfo("kind", write_kubeconfig(folder, self.server), str(folder)))

    def use(self):
        return kept.reuse_or_start("kept", self.start)


@pytest.fixture
def kept_kind(tmp_path, monkeypatch):
    cluster = KeptKind()
    monkeypatch.setenv("SPURCONFORM_CACHE", str(tmp_path))
    monkeypatch.setattr(kind, "is_running", lambda info: cluster.is_running)
    monkeypatch.setattr(kind, "delete", lambda info: cluster.events.append("delete"))
    with serving(cluster.answer) as cluster.server:
        cluster.use()
        yield cluster


def test_kept_cluster_survives_an_unanswered_request(kept_kind):
    kept_kind.silences = 1

    kept_kind.use()

    assert kept_kind.silences == 0
    assert kept_kind.events == ["start"]


def test_kept_cluster_that_never_answers_is_left_to_its_user(kept_kind, monkeypatch):
    monkeypatch.setattr(kept, "ANSWER_SECONDS", 0)
    kept_kind.silences = 99

    with pytest.raises(HarnessError, match="spurconform down"):
        kept_kind.use()
    assert kept_kind.events == ["start"]


def test_kept_cluster_that_has_stopped_is_replaced(kept_kind):
    kept_kind.is_running = False

    kept_kind.use()

    assert kept_kind.events == ["start", "delete", "start"]


def test_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SPURCONFORM_CACHE", str(tmp_path / "own"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache_dir() == tmp_path / "own"
    monkeypatch.delenv("SPURCONFORM_CACHE")
    assert cache_dir() == tmp_path / "xdg/spurconform"
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert cache_dir() == tmp_path / ".cache/spurconform"


def test_kubeconfig_of_the_run_holds_only_its_context_and_works_from_any_folder(tmp_path):
    names = ("production", "test")
    user = {"client-key": "keys/me.pem", "tokenFile": "/token", "exec": {"command": "bin/login"}}
    whole = {
        "current-context": "production",
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in names],
        "clusters": [{"name": name, "cluster": {"certificate-authority": "ca.pem"}} for name in names],
        "users": [{"name": name, "user": user} for name in names],
    }
    (tmp_path / "config").write_text(json.dumps(whole))
    (tmp_path / "out").mkdir()

    path = ClusterInfo("existing", str(tmp_path / "config"), "", "test").write_kubeconfig(tmp_path / "out")

    written = yaml.safe_load(path.read_text())
    assert "production" not in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600
    assert written["current-context"] == "test"
    assert written["clusters"][0]["cluster"]["certificate-authority"] == f"{tmp_path}/ca.pem"
    assert written["users"][0]["user"] == {
        "client-key": f"{tmp_path}/keys/me.pem",
        "tokenFile": "/token",
        "exec": {"command": f"{tmp_path}/bin/login"},
    }


@pytest.mark.parametrize(
    ("container", "from_sources"),
    [
        ({"env": [{"name": "NO_PROXY", "value": "corp.example"}]}, {}),
        ({"env": [{"name": "no_proxy", "value": "corp.example"}]}, {}),
        ({"env": [{"name": "NO_PROXY", "valueFrom": "corp.example"}]}, {}),
        ({"envFrom": [{"configMapRef": {}}]}, {"no_proxy": "corp.example"}),
    ],
)
def test_component_keeps_its_own_no_proxy_and_gains_loopback(container, from_sources):
    no_proxy.add_loopback(container, "127.5.6.7")

    env = dict(from_sources)
    for variable in container["env"]:
        env[variable["name"]] = variable.get("valueFrom") or expand(variable["value"], env)
    assert len({variable["name"] for variable in container["env"]}) == len(container["env"])
    assert env["NO_PROXY"] == env["no_proxy"]
    for host in ("corp.example", "127.5.6.7:443", "127.0.0.1", "localhost"):
        assert proxy_bypass_environment(host, {"no": env["no_proxy"]})
    assert not proxy_bypass_environment("other.example", {"no": env["no_proxy"]})


@pytest.fixture
def builds(monkeypatch):
    """The files that the engine is given for each image that it is asked to build."""
    contexts = {}

    def build(*arguments):
        (target,) = (word.removeprefix("--target=") for word in arguments if word.startswith("--target="))
        contexts[target] = {path.name for path in Path(arguments[-1], "pytest_spurconform").iterdir()}

    monkeypatch.setattr(engine, "name", lambda: "docker")
    monkeypatch.setattr(engine, "image_id", lambda image: image == images.DEFAULT_BASE)
    monkeypatch.setattr(engine, "run", build)
    return contexts


def test_vendor_gets_only_the_proxys_image(builds, capsys):
    assert cli.main(["images", "--spur-target=kube-scheduler", "--spur-image-repo=registry.example/us"]) == 0

    assert builds == {"proxy": {"__init__.py", "__init__.pyi", "protocol", "proxy"}}
    assert capsys.readouterr().out.startswith("registry.example/us/proxy:")


def test_every_image_is_built_when_no_target_is_named(builds):
    assert cli.main(["images"]) == 0

    assert list(builds) == list(images.names(Options())) == ["proxy", "controller", "operator", "worker"]
    assert "reference" in builds["worker"]
