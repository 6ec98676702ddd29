"""The parts of the air-gapped builds that need no engine."""

import hashlib
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.kind.airgap import build_node_image, build_python_base, image, mirror, rootfs
from pytest_spurconform.cluster.kind.airgap.node import FILES


def write_program(path: Path, body: str) -> None:
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.mark.parametrize("version", ["", "latest", "1", "1.34.*", "1.34.3.1", "1.34 "])
def test_malformed_version_is_refused(version: str) -> None:
    with pytest.raises(HarnessError, match="not a Kubernetes version"):
        build_node_image(version)


def test_missing_docker_names_the_mend(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HarnessError, match=r"(?s)cannot run docker.*DOCKER_HOST"):
        build_python_base()


def test_only_a_missing_image_needs_root(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    write_program(tmp_path / "docker", "case $3 in */node:1.34-*) echo 71aa1a3613e2 ;; esac")

    assert build_node_image("v1.34").startswith("spurconform/node:1.34-")
    with pytest.raises(HarnessError, match="needs root"):
        build_node_image("1.33")


def test_fingerprint_follows_content_and_names_but_not_location(tmp_path: Path) -> None:
    copy = shutil.copytree(FILES, tmp_path / FILES.name)
    original = image.fingerprint(FILES)
    assert image.fingerprint(copy) == original

    renamed = (copy / "node/kind/install").rename(copy / "node/kind/install2")
    after_rename = image.fingerprint(copy)
    renamed.write_text("changed")
    assert len({original, after_rename, image.fingerprint(copy)}) == 3


def test_overlay_restores_executable_bits(tmp_path: Path) -> None:
    files = tmp_path / "files"
    files.mkdir()
    (files / "script").write_text("#!/bin/sh\n")
    (files / "unit").write_text("[Unit]\n")

    rootfs.overlay(tmp_path / "root", files)

    modes = {path.name: path.stat().st_mode & 0o777 for path in (tmp_path / "root").iterdir()}
    assert modes == {"script": 0o755, "unit": 0o644}


def test_saved_images_share_a_layer_and_keep_their_own_config(tmp_path: Path) -> None:
    (tmp_path / "root").mkdir()
    image.save(tmp_path / "root", {"a:1": {"Cmd": ["a"]}, "b:1": {"Cmd": ["b"]}}, tmp_path / "images.tar")

    with tarfile.open(tmp_path / "images.tar") as tar:
        files = {member.name: stream.read() for member in tar if (stream := tar.extractfile(member))}
    manifest = json.loads(files["manifest.json"])
    configs = {entry["RepoTags"][0]: json.loads(files[entry["Config"]]) for entry in manifest}
    (layer,) = {name for entry in manifest for name in entry["Layers"]}
    assert {tag: config["config"]["Cmd"] for tag, config in configs.items()} == {"a:1": ["a"], "b:1": ["b"]}
    assert configs["b:1"]["rootfs"]["diff_ids"] == [f"sha256:{hashlib.sha256(files[layer]).hexdigest()}"]
    assert len(configs["b:1"]["history"]) == 1


def test_pod_network_routes_only_to_other_real_nodes(tmp_path: Path) -> None:
    nodes = ["simulated 10.244.9.0/24 ", "new  172.18.0.9", "peer 10.244.2.0/24 172.18.0.4"]
    write_program(tmp_path / "kubectl", "\n".join(f"echo '{node}'" for node in nodes))
    write_program(tmp_path / "uname", "echo self")
    write_program(tmp_path / "ip", 'echo "$@"')

    script = FILES / "node/usr/local/bin/pod-network"
    routes = subprocess.check_output(["/bin/sh", script], env={"PATH": str(tmp_path)}, text=True)

    assert routes == "route replace 10.244.2.0/24 via 172.18.0.4\n"


@pytest.mark.parametrize(
    ("override", "labelled", "expected"),
    [
        ("http://own.example/debian/", "bookworm http://main.example/debian/", "http://own.example/debian"),
        ("", "bookworm http://main.example/debian/", "http://main.example/debian"),
        ("", "", "http://updates.example/debian"),
    ],
)
def test_debian_mirror_is_the_override_or_apts_own(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, override: str, labelled: str, expected: str
) -> None:
    every = r"bookworm http://vendor.example/\nbookworm-updates http://updates.example/debian/"
    write_program(
        tmp_path / "apt-get", f"case $3 in Origin*) printf '{labelled}' ;; *) printf '{every}' ;; esac"
    )
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv(mirror.OVERRIDE, override)

    assert mirror.address() == expected
