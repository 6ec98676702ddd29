"""A chart is installed and upgraded as Helm would do it."""

import contextlib
import tarfile

import pytest

from pytest_spurconform import HarnessError, Trial
from pytest_spurconform._base.options import Options
from pytest_spurconform.deploy import charts, installer
from pytest_spurconform.deploy.bundle import Bundle
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.kube.client import is_true, name_of
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.session import Session
from pytest_spurconform.target.schema import ComponentSpec

ASKS = """
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Chart.Name }}"}
data:
  removed: "{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}"
  piped: "{{ printf "batch/%s" "v1beta1" | $.Capabilities.APIVersions.Has }}"
  served: "{{ and (.Capabilities.APIVersions.Has "policy/v1") (.Capabilities.APIVersions.Has "batch/v1/Job") }}"
"""
CRD = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: carts.charts.example, labels: {build: BUILD}}
spec:
  group: charts.example
  scope: Namespaced
  names: {kind: Cart, plural: carts}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
"""
WEBHOOK = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: carts}
webhooks:
  - name: carts.charts.example
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: absent, namespace: default}}
    rules: [{apiGroups: [charts.example], apiVersions: [v1], resources: [carts], operations: [CREATE]}]
"""
TARGET = """
apiVersion: spurconform/v1
kind: Target
implementation: {organization: tests, project: charts, version: "1"}
profiles:
  custom:
    components:
      operator: {command: [sleep, "600"], chart: CHART}
"""


def write_chart(folder, *templates, name=None, dependencies=()):
    (folder / "templates").mkdir(parents=True)
    needs = ", ".join(
        f"{{name: {one}, version: 1.0.0, repository: 'file://../{one}'}}" for one in dependencies
    )
    (folder / "Chart.yaml").write_text(
        f"{{apiVersion: v2, name: {name or folder.name}, version: 1.0.0, dependencies: [{needs}]}}"
    )
    (folder / "templates/all.yaml").write_text("\n---\n".join(templates))
    return folder


def pack(folder, archive):
    archive.parent.mkdir(exist_ok=True)
    with tarfile.open(archive, "w:gz") as packed:
        packed.add(folder, folder.name)
    return archive


def render(chart):
    return charts.render(chart, ComponentSpec(), "here", ServedApis("1.34"))


def config_map(name, data="{}", annotations="{}"):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, annotations: {annotations}}}\ndata: {data}"


def hook(name, events):
    spec = (
        "{template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.invalid/none}]}}}"
    )
    metadata = f"{{name: {name}, annotations: {{helm.sh/hook: '{events}'}}}}"
    return f"apiVersion: batch/v1\nkind: Job\nmetadata: {metadata}\nspec: {spec}"


def test_no_part_of_a_chart_sees_a_removed_api_and_its_folder_is_left_as_it_was(tmp_path):
    top = write_chart(tmp_path / "top", ASKS, dependencies=["near"])
    write_chart(tmp_path / "near", ASKS, dependencies=["far"])
    write_chart(tmp_path / "far", ASKS)
    pack(write_chart(tmp_path / "packed", ASKS), top / "charts/packed-1.0.0.tgz")
    before = {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}

    seen = {name_of(obj): obj["data"] for obj in render(top)}

    truth = {"removed": "false", "piped": "false", "served": "true"}
    assert seen == dict.fromkeys(["top", "near", "far", "packed"], truth)
    assert {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")} == before


def test_archive_is_rendered_like_its_folder(tmp_path):
    folder = write_chart(tmp_path / "top", ASKS)

    assert render(pack(folder, tmp_path / "top.tgz")) == render(folder)


def test_what_is_no_chart_is_refused_by_name(tmp_path):
    (tmp_path / "text.tgz").write_text("no archive")
    mistakes = {
        "circle depends on itself": write_chart(tmp_path / "circle", dependencies=["circle"]),
        "absent has no Chart.yaml": write_chart(tmp_path / "needy", dependencies=["absent"]),
        "cannot read the chart .*text.tgz": tmp_path / "text.tgz",
        "broken/templates/all.yaml": write_chart(tmp_path / "broken", "{{ fail }}"),
    }
    for words, chart in mistakes.items():
        with pytest.raises(HarnessError, match=words):
            render(chart)


@pytest.mark.cluster
def test_install_and_upgrade_do_what_helm_does(on_shared_cluster, tmp_path, monkeypatch):
    def bundle_with_hooks(*arguments, **options):
        return Bundle(*arguments, **options | {"runs_containers": True})

    def found(kind, api_version="v1"):
        return {name_of(obj): obj for obj in kube.resource(api_version, kind).list(deployment.namespace)}

    monkeypatch.setattr(installer, "Bundle", bundle_with_hooks)  # their pods are simulated
    both = [WEBHOOK, hook("check", "post-install,post-upgrade"), hook("migrate", "pre-upgrade")]
    builds = {
        "old": [
            config_map("settings", "{gone: a, upgraded: '{{ .Release.IsUpgrade }}'}", "{gone: a}"),
            config_map("dropped"),
            config_map("kept", annotations="{helm.sh/resource-policy: keep}"),
        ],
        "new": [config_map("settings", "{upgraded: '{{ .Release.IsUpgrade }}'}")],
    }
    for build, templates in builds.items():
        chart = write_chart(tmp_path / build, *templates, *both, name="shop")
        (chart / "crds").mkdir()
        (chart / "crds/cart.yaml").write_text(CRD.replace("BUILD", build))
        (tmp_path / f"{build}.yaml").write_text(TARGET.replace("CHART", build))
    session = Session(RunConfig(Options(target=str(tmp_path / "new.yaml"), cluster="local")))

    with (
        contextlib.closing(session),
        session.older_build("custom", tmp_path / "old.yaml") as (deployment, _, upgrade),
        Trial(deployment),
    ):
        kube = deployment.kube
        deployment.start()
        [first_check] = found("Job", "batch/v1").values()
        assert is_true(first_check, "Complete")
        cart = {"apiVersion": "charts.example/v1", "kind": "Cart"}
        with pytest.raises(HarnessError, match="failed calling webhook"):
            kube.create(cart | {"metadata": {"name": "a", "namespace": "default"}})
        kube.patch(found("ConfigMap")["settings"], {"data": {"others": "b"}})

        upgrade()

        assert is_true(found("Job", "batch/v1")["migrate"], "Complete")
        config_maps = found("ConfigMap")
        assert config_maps["settings"]["data"] == {"upgraded": "true", "others": "b"}
        assert "gone" not in config_maps["settings"]["metadata"].get("annotations", {})
        assert config_maps.keys() & {"kept", "dropped"} == {"kept"}
        crds = found("CustomResourceDefinition", "apiextensions.k8s.io/v1")
        assert crds["carts.charts.example"]["metadata"]["labels"]["build"] == "old"
        deployment.start()
        check = found("Job", "batch/v1")["check"]
        assert is_true(check, "Complete")
        assert check["metadata"]["uid"] != first_check["metadata"]["uid"]
