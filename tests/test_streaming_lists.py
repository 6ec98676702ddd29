"""Streaming lists on the local cluster, and the etcd that they take."""

import json
from pathlib import Path

import pytest

from pytest_spurconform._base.options import Options
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.local import control_plane
from pytest_spurconform.kube.client import Kube

PROJECT = Path(__file__).parent / "projects/streaming_list"


def write_etcd(folder, version):
    folder.mkdir(parents=True)
    (folder / "etcd").write_text(f"#!/bin/sh\necho etcd Version: {version}\necho Go Version: go1.24.0\n")
    (folder / "etcd").chmod(0o755)
    return folder


@pytest.mark.parametrize(
    ("folder", "given", "on_path", "chosen"),
    [
        ("conda", "3.4.16", "3.5.16", "path"),
        ("conda", "3.4.16", "3.5.12", "conda"),
        ("conda", "3.7.0", "3.5.16", "conda"),
        ("bin-dir", "3.4.16", "3.5.16", "bin-dir"),
    ],
)
def test_etcd_on_path_replaces_only_an_old_download(tmp_path, monkeypatch, folder, given, on_path, chosen):
    monkeypatch.setenv("SPURCONFORM_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(write_etcd(tmp_path / "path", on_path)))

    assert control_plane.etcd_of(write_etcd(tmp_path / folder, given)) == tmp_path / chosen / "etcd"


@pytest.mark.cluster
@pytest.mark.usefixtures("on_shared_cluster")
def test_streaming_list_passes_through_the_proxy(pytester, local_cluster):
    etcd = control_plane.etcd_of(Path(local_cluster.binaries))
    if not control_plane.can_stream_lists(etcd):
        pytest.skip("put a newer etcd on PATH; see docs/clusters.md")

    result = pytester.runpytest_subprocess(
        PROJECT / "check_list.py", f"--spur-target={PROJECT / 'target.yaml'}"
    )

    result.assert_outcomes(passed=1)


@pytest.mark.cluster
def test_watch_from_no_version_works_however_old_the_downloaded_etcd(local_cluster):
    with provide.cluster(Options(cluster="local", bin_dir=Path(local_cluster.binaries))) as cluster:
        events = Kube(cluster.kubeconfig).open("GET", "/api/v1/namespaces", watch="true", timeoutSeconds=1)

        assert {json.loads(line)["type"] for line in events} == {"ADDED"}
