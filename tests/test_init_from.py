"""`spurconform init --from`, on the layouts that projects have."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from layouts import names

from pytest_spurconform import cli
from pytest_spurconform._base.paths import ROOT
from pytest_spurconform.profiles import registry

EXAMPLE = ROOT / "examples/tutorial/config"
CRD = (EXAMPLE / "default/crd.yaml").read_text()
MANAGER = (EXAMPLE / "default/manager.yaml").read_text()
SAMPLE = (EXAMPLE / "samples/hello.yaml").read_text()


def test_of_the_versions_of_a_sample_a_served_one_is_taken(init):
    shutil.copytree(EXAMPLE, "config")

    spec, said = init({"config/samples/hello_v2.yaml": SAMPLE.replace("/v1", "/v2")})

    assert names(spec.components["operator"].manifests) == ["config/default"]
    assert names(spec.samples) == ["config/samples/hello.yaml"]
    assert "runners-up" not in said
    assert "cannot use config/samples/hello_v2.yaml: Greeting/hello: its CRD does not serve" in said


def test_loose_files_are_found_and_tests_and_examples_are_no_install(init):
    *rbac, deployment = MANAGER.split("---\n")
    files = {
        "deploy/operator.yaml": deployment,
        "deploy/rbac.yaml": "---\n".join(rbac),
        "deploy/crds/greetings_crd.yaml": CRD,
        "deploy/crds/greetings_cr.yaml": SAMPLE,
        "examples/app.yaml": MANAGER,
        "test/a.yaml": f"{MANAGER}---\n{SAMPLE}",
        "mkdocs.yaml": "kind: {{ not yaml\nexample.spurconform.io",
    }

    spec, said = init(files)

    component = spec.components["operator"]
    assert (names(component.manifests), names(component.crds)) == (
        ["deploy"],
        ["deploy/crds/greetings_crd.yaml"],
    )
    assert names(spec.samples) == ["deploy/crds/greetings_cr.yaml"]
    assert "runners-up (--samples): test/a.yaml" in said


def test_each_workload_of_a_chart_is_a_component_with_variables_of_its_own(init):
    webhook = yaml.safe_load(MANAGER.split("---\n")[-1])
    webhook["metadata"]["name"] = "greeter-webhook"
    webhook["spec"]["template"]["spec"]["containers"][0]["image"] = "webhook"
    webhook["spec"]["template"]["spec"]["containers"].insert(0, {"name": "kube-rbac-proxy", "image": "proxy"})
    webhook["spec"]["template"]["spec"]["initContainers"] = [{"name": "copy", "image": "files"}]
    files = {
        "charts/greeter/Chart.yaml": "{apiVersion: v2, name: greeter, version: 1.0.0}",
        "charts/greeter/crds/crd.yaml": CRD,
        "charts/greeter/templates/all.yaml": f"{MANAGER}---\n{yaml.safe_dump(webhook)}",
    }

    spec, said = init(files)

    chosen = {name: (one.workload, one.omit) for name, one in spec.components.items()}
    assert chosen == {
        "operator": ("greeter", []),
        "webhook": ("greeter-webhook", ["Container/copy", "Container/kube-rbac-proxy"]),
    }
    assert "--spur-var binary=PATH --spur-var webhook-binary=PATH" in said
    assert "Samples:   none found" in said


@pytest.mark.parametrize(("annotated", "chosen"), [("logs", "logs"), ("gone", "manager")])
def test_the_container_under_test_is_the_one_that_kubectl_would_show(init, annotated, chosen):
    *others, deployment = yaml.safe_load_all(MANAGER)
    template = deployment["spec"]["template"]
    template["metadata"]["annotations"] = {"kubectl.kubernetes.io/default-container": annotated}
    template["spec"]["containers"] = [{"name": name, "image": name} for name in ("logs", "manager")]

    spec, said = init({"deploy/all.yaml": yaml.safe_dump_all([*others, deployment]), "deploy/crd.yaml": CRD})

    assert spec.components["operator"].container == chosen
    assert f"of logs, manager, the container under test is {chosen}" in said


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"README.md": ""}, "found no Deployment of an operator"),
        (
            {"config/default/all.yaml": "a: [", "config/manager/manager.yaml": MANAGER.split("---\n")[-1]},
            "is not valid YAML",
        ),
    ],
    ids=["nothing", "only-a-part-of-a-broken-install"],
)
def test_no_install_is_one_clear_error_and_no_file(init, files, cause):
    spec, said = init(files)

    assert spec is None
    assert cause in said
    assert not Path("target.yaml").exists()


def test_plain_init_is_short_and_still_names_the_reference(tmp_path):
    file = tmp_path / "target.yaml"

    assert cli.main(["init", str(file)]) == 0

    assert registry.target_loader().load(str(file)).is_reference
    assert len(file.read_text().splitlines()) < 12


def test_a_reader_that_stops_early_costs_no_traceback_and_no_file(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "config")
    reader, writer = os.pipe()
    os.close(reader)

    command = [sys.executable, "-m", "pytest_spurconform", "init", "--from", "."]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)

    assert (done.returncode, done.stderr) == (0, b"")
    assert (tmp_path / "target.yaml").exists()
