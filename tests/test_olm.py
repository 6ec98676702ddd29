"""An OLM bundle as a target's `manifests` and `samples`."""

import json

import pytest
from layouts import GROUP, crd, deployment, names, resource, rule, thing, write

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy import manifests, rbac
from pytest_spurconform.deploy.bundle import Bundle
from pytest_spurconform.deploy.obstacles import Obstacles
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.target.schema import ComponentSpec

APIS = ServedApis("v1.34.0")
EXAMPLES = [resource("StoreBackup", storeRef={"name": "gone"}), resource(size=1)]
SERVED = {"deploymentName": "manager", "admissionReviewVersions": ["v1"], "targetPort": 9443}
WEBHOOKS = [
    SERVED | {"type": "ValidatingAdmissionWebhook", "generateName": "v.shop.test", "webhookPath": "/check"},
    SERVED | {"type": "ConversionWebhook", "conversionCRDs": [f"stores.{GROUP}"], "webhookPath": "/convert"},
]


def bundle_files(mode="AllNamespaces", **changes):
    strategy = {
        "deployments": [{"name": "manager", "spec": deployment()["spec"]}],
        "permissions": [{"serviceAccountName": "manager", "rules": [rule()]}],
        "clusterPermissions": [{"serviceAccountName": "manager", "rules": [rule("", ["nodes"])]}],
    }
    spec = {
        "install": {"strategy": "deployment", "spec": strategy},
        "installModes": [{"type": mode, "supported": True}],
        "webhookdefinitions": WEBHOOKS,
    }
    csv = thing(
        "ClusterServiceVersion",
        "shop.v1",
        "operators.coreos.com/v1alpha1",
        "placeholder",
        spec=spec | changes,
    )
    csv["metadata"]["annotations"] = {"alm-examples": json.dumps(EXAMPLES)}
    return {
        "bundle/manifests/shop.clusterserviceversion.yaml": [csv],
        "bundle/manifests/crds.yaml": [crd(), crd("StoreBackup")],
        "bundle/metadata/annotations.yaml": "annotations: {}",
    }


def installed(folder):
    components = {"operator": ComponentSpec(manifests=[folder])}
    return Bundle(components, {"namespace": "home"}, APIS, runs_containers=False)


@pytest.mark.parametrize(("mode", "watched"), [("AllNamespaces", ""), ("OwnNamespace", "home")])
def test_the_operator_watches_where_its_permissions_reach(tmp_path, mode, watched):
    write(tmp_path, bundle_files(mode))

    bundle = installed(tmp_path / "bundle")

    grants = rbac.Grants(bundle.objects, bundle.workloads.values())
    assert (
        bundle.workloads["operator"]["spec"]["template"]["metadata"]["annotations"]["olm.targetNamespaces"]
        == watched
    )
    assert grants.allow("watch", GROUP, "stores")
    assert grants.allow("watch", GROUP, "stores", everywhere=True) == (not watched)
    assert grants.allow("get", "", "nodes", everywhere=True)
    assert {one["namespace"] for each in grants.bindings for one in each["subjects"]} == {"home"}


def test_webhooks_get_a_service_and_a_certificate_that_they_trust(tmp_path):
    write(tmp_path, bundle_files())

    bundle = installed(tmp_path / "bundle/manifests")

    obstacles = Obstacles(bundle, APIS, runs_containers=False)
    assert [*bundle.problems, *obstacles.of_webhooks(), *obstacles.of_component("operator")] == []
    found = {manifests.title_of(obj): obj for obj in bundle.objects}
    admission = found["ValidatingWebhookConfiguration/v.shop.test"]["webhooks"][0]["clientConfig"]
    conversion = found[f"CustomResourceDefinition/stores.{GROUP}"]["spec"]["conversion"]["webhook"][
        "clientConfig"
    ]
    assert [one["service"]["path"] for one in (admission, conversion)] == ["/check", "/convert"]
    assert (
        admission["caBundle"]
        == conversion["caBundle"]
        == found["Secret/manager-service-cert"]["data"]["ca.crt"]
    )
    assert found["Service/manager-service"]["spec"]["ports"] == [
        {"name": "443", "port": 443, "targetPort": 9443}
    ]
    mounts = [one["mountPath"] for one in bundle.containers["operator"]["volumeMounts"]]
    assert "/tmp/k8s-webhook-server/serving-certs" in mounts


@pytest.mark.parametrize("path", ["bundle", "bundle/manifests/shop.clusterserviceversion.yaml"])
def test_as_samples_it_gives_its_examples_alone(tmp_path, path):
    write(tmp_path, bundle_files())

    assert manifests.read_samples([tmp_path / path]) == EXAMPLES


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"install": {}}, "not its template"),
        ({"apiservicedefinitions": {"owned": [{}]}}, "owns an APIService"),
    ],
)
def test_what_cannot_be_installed_is_one_clear_error(tmp_path, changes, cause):
    write(tmp_path, bundle_files(**changes))

    with pytest.raises(HarnessError, match=cause):
        manifests.read([tmp_path / "bundle"])


def test_init_needs_nothing_but_the_bundle(init):
    spec, _ = init(bundle_files())

    assert names(spec.components["operator"].manifests) == ["bundle/manifests"]
    assert manifests.read_samples(spec.samples) == EXAMPLES[1:]
