import hashlib

import pytest

from pytest_spurconform import HarnessError
from pytest_spurconform._base import tools
from pytest_spurconform._base.options import Options
from pytest_spurconform.cluster.kind import images
from pytest_spurconform.deploy import charts, guards, manifests
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.target.schema import ComponentSpec

OURS = {"key": "owner", "operator": "In", "values": ["kueue"]}


def confined(*rules):
    configuration = {
        "webhooks": [
            {"name": "hook.example", "rules": list(rules), "namespaceSelector": {"matchLabels": {"a": "b"}}}
        ]
    }
    guards.confine_webhooks(configuration, {"owner": "kueue"}, ["own.example"])
    return configuration["webhooks"]


def test_webhook_on_the_vendors_own_kinds_keeps_its_rules_and_its_selector():
    (hook,) = confined(rule := {"apiGroups": ["own.example"], "resources": ["queues"]})

    assert hook["rules"] == [rule]
    assert hook["namespaceSelector"] == {"matchLabels": {"a": "b"}, "matchExpressions": [OURS]}


def test_webhook_on_built_in_kinds_sees_only_our_cluster_scoped_objects():
    namespaced, wide = confined({"apiGroups": [""], "resources": ["pods", "nodes"]})

    assert (namespaced["rules"][0]["scope"], wide["rules"][0]["scope"]) == ("Namespaced", "Cluster")
    assert OURS in namespaced["namespaceSelector"]["matchExpressions"]
    assert wide["objectSelector"] == {"matchExpressions": [OURS]}


def pod(image, **metadata):
    return {
        "metadata": {"namespace": "n", "name": "p", **metadata},
        "spec": {"containers": [{"image": image}]},
        "status": {"phase": "Running"},
    }


def test_another_version_of_the_image_is_a_second_copy():
    others = [pod("reg:5000/other:1"), pod("reg:5000/op:1", labels={"ours": "x"})]
    guards.refuse_second_copy("reg:5000/op:2", others, "ours")

    with pytest.raises(HarnessError, match="n/p already runs reg:5000/op,"):
        guards.refuse_second_copy("reg:5000/op:2", [pod("reg:5000/op:1@sha256:00")], "ours")


def test_chart_is_rendered_with_its_values_and_namespace(tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: c, version: 1.0.0}")
    (tmp_path / "templates/a.yaml").write_text(
        'apiVersion: v1\nkind: Secret\nmetadata: {name: "{{.Release.Name}}-{{.Values.x}}-{{.Release.Namespace}}"}'
    )
    (values := tmp_path / "my values.yaml").write_text("x: mine")

    (secret,) = charts.render(tmp_path, ComponentSpec(chartValues=[values]), "here", ServedApis("1.34"))

    assert secret["metadata"]["name"] == "c-mine-here"


@pytest.mark.parametrize("text", ["a: [", "just words", "kind: Pod", "items: 3"])
def test_bad_manifest_names_its_file(text):
    with pytest.raises(HarnessError, match=r"^my\.yaml "):
        manifests.parse(text, "my.yaml")


def test_download_is_kept_only_if_it_matches_the_published_checksum(tmp_path):
    (program := tmp_path / "program").write_bytes(b"real")
    (checksum := tmp_path / "sum").write_text(f"{hashlib.sha256(b'real').hexdigest()}  program\n")
    tools.download(program.as_uri(), checksum.as_uri(), tmp_path / "cache/good")
    program.write_bytes(b"cut sho")

    with pytest.raises(HarnessError, match="does not match the checksum"):
        tools.download(program.as_uri(), checksum.as_uri(), tmp_path / "cache/bad")
    assert [file.read_bytes() for file in tmp_path.glob("cache/[!.]*")] == [b"real"]


def test_version_maps_to_a_node_image():
    assert "@sha256:" in images.node_image(Options(k8s="1.35"))
    assert images.node_image(Options(k8s="1.33.2")) == "kindest/node:v1.33.2"
    assert images.node_image(Options(k8s="1.35", node_image="mine")) == "mine"
    with pytest.raises(HarnessError, match=r"choose from 1\.34"):
        images.node_image(Options(k8s="1.99"))


def test_kustomization_is_rendered_by_the_project_s_own_kustomize_if_that_is_on_path(tmp_path, monkeypatch):
    (tmp_path / "kustomization.yaml").write_text("resources: [account.yaml]\npatches: [labels.yaml]\n")
    (tmp_path / "account.yaml").write_text("{apiVersion: v1, kind: ServiceAccount, metadata: {name: old}}")
    pinned = tmp_path / "kustomize"
    pinned.write_text('#!/bin/sh\n[ "$1" = build ] && /bin/cat "$2/account.yaml"\n')
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HarnessError, match=r"(?s)Kustomization.patches.*put that one on PATH"):
        manifests.read([tmp_path])

    pinned.chmod(0o755)

    assert [obj["metadata"]["name"] for obj in manifests.read([tmp_path])] == ["old"]
