"""What is installed of a vendor's manifests, and what is made for them."""

import base64
import json
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12
from cryptography.x509 import verification

from pytest_spurconform.deploy.bundle import Bundle
from pytest_spurconform.deploy.manifests import title_of
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.target import variables
from pytest_spurconform.target.document import Text
from pytest_spurconform.target.schema import ComponentSpec

PROJECT = Path(__file__).parent / "projects/as_shipped"
INJECT = {"cert-manager.io/inject-ca-from": "here/serving"}
SERVICE = {"name": "hook", "namespace": "here"}


def manifest(api_version, kind, name, annotations=None, **fields):
    metadata = {"name": name, "annotations": annotations}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def certificate(**spec):
    return manifest("cert-manager.io/v1", "Certificate", "serving", spec={"secretName": "tls", **spec})


def webhooks(kind, annotations=None):
    hooks = [{"name": "a.example", "clientConfig": {"service": SERVICE}}]
    return manifest(
        "admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", "hook", annotations, webhooks=hooks
    )


def crd(group, kind, annotations=None, **more):
    spec = {"group": group, "names": {"kind": kind}, "versions": [{"name": "v1", "served": True}], **more}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", kind, annotations, spec=spec)


def with_pods(api_version, kind, name, annotations=None, **container):
    spec = {"template": {"spec": {"containers": [{"name": "main", **container}]}}}
    return manifest(api_version, kind, name, annotations, spec=spec)


def by_title(bundle):
    return {title_of(obj): obj for obj in bundle.objects}


def verify(host, leaf, ca):
    store = verification.Store([x509.load_pem_x509_certificate(base64.b64decode(ca))])
    verifier = verification.PolicyBuilder().store(store).build_server_verifier(x509.DNSName(host))
    return verifier.verify(x509.load_pem_x509_certificate(base64.b64decode(leaf)), [])[0]


@pytest.fixture
def bundle_of(tmp_path):
    def bundle_of(*objects, served=None, runs_containers=False, **keys):
        file = tmp_path / "all.json"
        file.write_text(json.dumps({"items": objects}))
        apis = ServedApis("1.34")
        apis.kinds |= served or {}
        components = {"operator": ComponentSpec(manifests=[file], **keys)}
        return Bundle(components, {"namespace": "here"}, apis, runs_containers=runs_containers)

    return bundle_of


def test_certificate_gets_a_secret_that_every_annotated_caller_trusts(bundle_of):
    conversion = {"strategy": "Webhook", "webhook": {"clientConfig": {"service": SERVICE}}}
    bundle = bundle_of(
        certificate(dnsNames=["hook.here.svc"]),
        manifest("cert-manager.io/v1", "Issuer", "self"),
        webhooks("Mutating", INJECT),
        webhooks("Validating"),
        crd("a.example", "Note", INJECT, conversion=conversion),
        manifest("apiregistration.k8s.io/v1", "APIService", "api", INJECT, spec={"service": SERVICE}),
    )

    objects = by_title(bundle)
    data = objects["Secret/tls"]["data"]
    key = serialization.load_pem_private_key(base64.b64decode(data["tls.key"]), None)
    for config in (
        objects["MutatingWebhookConfiguration/hook"]["webhooks"][0]["clientConfig"],
        objects["CustomResourceDefinition/Note"]["spec"]["conversion"]["webhook"]["clientConfig"],
        objects["APIService/api"]["spec"],
    ):
        assert verify("hook.here.svc", data["tls.crt"], config["caBundle"]).public_key() == key.public_key()
    assert "caBundle" not in objects["ValidatingWebhookConfiguration/hook"]["webhooks"][0]["clientConfig"]
    assert list(bundle.left_out) == ["Certificate/serving", "Issuer/self"]


def test_a_scaffolds_unreplaced_names_are_issued_as_they_are(bundle_of):
    bundle = bundle_of(certificate(dnsNames=["SERVICE_NAME.SERVICE_NAMESPACE.svc"]))

    assert bundle.problems == []
    assert "Secret/tls" in by_title(bundle)


def test_keystores_open_with_the_password_of_their_secret(bundle_of):
    wanted = {"create": True, "passwordSecretRef": {"name": "lock", "key": "password"}}
    asker = certificate(keystores={"pkcs12": wanted, "jks": {"create": True, "password": "other"}})
    secret = manifest("v1", "Secret", "lock", data={"password": base64.b64encode(b"sesame").decode()})

    data = by_title(bundle_of(asker, secret))["Secret/tls"]["data"]

    files = {name: base64.b64decode(content) for name, content in data.items()}
    for suffix, password in {"p12": b"sesame", "jks": b"other"}.items():
        _, leaf, _ = pkcs12.load_key_and_certificates(files[f"keystore.{suffix}"], password)
        _, _, trusted = pkcs12.load_key_and_certificates(files[f"truststore.{suffix}"], password)
        assert leaf == x509.load_pem_x509_certificate(files["tls.crt"])
        assert trusted == [x509.load_pem_x509_certificate(files["ca.crt"])]
    assert "key password of Secret/lock" in bundle_of(asker).problems[0]


def test_references_to_default_follow_what_was_given_no_namespace(bundle_of):
    accounts = ("moved", "default", "staying", "absent")
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": "default"} for name in accounts]
    staying = manifest("v1", "ServiceAccount", "staying")
    staying["metadata"]["namespace"] = "default"
    caller = webhooks("Mutating", {"cert-manager.io/inject-ca-from": "default/serving"})
    caller["webhooks"][0]["clientConfig"]["service"] = {"name": "hook", "namespace": "default"}

    objects = by_title(
        bundle_of(
            with_pods("apps/v1", "Deployment", "operator"),
            manifest("v1", "ServiceAccount", "moved"),
            staying,
            manifest("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "rights", subjects=subjects),
            manifest("v1", "Service", "hook"),
            certificate(dnsNames=["hook.default.svc"]),
            caller,
        )
    )

    homes = [subject["namespace"] for subject in objects["ClusterRoleBinding/rights"]["subjects"]]
    assert homes == ["here", "here", "default", "default"]
    config = objects["MutatingWebhookConfiguration/hook"]["webhooks"][0]["clientConfig"]
    assert config["service"] == SERVICE
    assert verify("hook.here.svc", objects["Secret/tls"]["data"]["tls.crt"], config["caBundle"])


def test_real_cert_manager_gets_no_stand_in(bundle_of):
    controller = with_pods(
        "apps/v1", "Deployment", "any", image="quay.io/jetstack/cert-manager-controller:v1"
    )
    in_cluster = bundle_of(certificate(), served={"cert-manager.io/v1": ["Certificate"]})
    under_test = bundle_of(certificate(), controller, crd("cert-manager.io", "Certificate"))

    for bundle in (in_cluster, under_test):
        assert "Certificate/serving" in by_title(bundle)
        assert "Secret/tls" not in by_title(bundle)


def test_certgen_hooks_become_a_secret_and_a_ca(bundle_of):
    def job(*args):
        return with_pods("batch/v1", "Job", args[0], image="a.example/kube-webhook-certgen:v1", args=args)

    bundle = bundle_of(
        job("create", "--host=hook,hook.$(POD_NAMESPACE).svc", "--secret-name", "tls"),
        webhooks("Mutating"),
        webhooks("Validating"),
        job("patch", "--webhook-name=hook", "--patch-mutating=false", "--patch-failure-policy=Fail"),
    )

    objects = by_title(bundle)
    (patched,) = objects["ValidatingWebhookConfiguration/hook"]["webhooks"]
    assert verify("hook.here.svc", objects["Secret/tls"]["data"]["cert"], patched["clientConfig"]["caBundle"])
    assert patched["failurePolicy"] == "Fail"
    assert objects["MutatingWebhookConfiguration/hook"]["webhooks"] == webhooks("Mutating")["webhooks"]


@pytest.mark.parametrize("runs_containers", [True, False])
def test_any_other_hook_stays_only_where_images_run(bundle_of, runs_containers):
    hook = with_pods("batch/v1", "Job", "migrate", {"helm.sh/hook": "pre-install"})

    assert ("Job/migrate" in by_title(bundle_of(hook, runs_containers=runs_containers))) == runs_containers


def test_monitoring_object_is_left_out_only_if_its_kind_is_not_served(bundle_of):
    monitor = manifest("monitoring.coreos.com/v1", "PodMonitor", "m")

    assert list(bundle_of(monitor).left_out) == ["PodMonitor/m"]
    assert not bundle_of(monitor, served={"monitoring.coreos.com/v1": ["PodMonitor"]}).left_out
    assert not bundle_of(monitor, crd("monitoring.coreos.com", "PodMonitor")).left_out


def test_any_other_unserved_kind_is_a_problem_until_it_is_omitted(bundle_of):
    objects = [
        manifest("route.openshift.io/v1", "Route", "a"),
        manifest("policy/v1beta1", "PodSecurityPolicy", "b"),
    ]

    route, policy = bundle_of(*objects).problems
    assert "omit: [Route/a]" in route
    assert "omit: [PodSecurityPolicy/b]" in policy
    assert bundle_of(*objects, omit=["route", "PodSecurity*/b"]).problems == []


def test_omitting_what_is_not_there_is_a_problem(bundle_of):
    (problem,) = bundle_of(manifest("v1", "Secret", "token"), omit=["Secret/tokn"]).problems

    assert "did you mean 'Secret/token'" in problem


def test_chart_that_two_components_name_is_installed_once():
    components = {name: ComponentSpec(chart=PROJECT / "chart", workload=name) for name in ("front", "back")}

    bundle = Bundle(components, {"namespace": "here"}, ServedApis("1.34"), runs_containers=False)

    assert bundle.problems == []
    assert len(bundle.objects) == len(by_title(bundle))
    assert [title_of(obj) for obj in bundle.workloads.values()] == ["Deployment/front", "Deployment/back"]


def test_doubled_dollar_keeps_a_name_literal_through_both_fillings():
    typed = Text("$${namespace} ${namespace} $${own} ${own} $${HOME}", Path("target.yaml"), 1)

    loaded = variables.fill_checked(typed, {"own": "1"})

    assert variables.fill(loaded, {"namespace": "here"}) == "${namespace} here ${own} 1 ${HOME}"
    assert variables.fill("echo $${HOME} $$", {"namespace": "here"}) == "echo $${HOME} $$"


@pytest.mark.cluster
def test_chart_with_two_deployments_runs_as_it_ships(pytester):
    test = pytester.makepyfile((PROJECT / "check_install.py").read_text())

    result = pytester.runpytest_subprocess(test, f"--spur-target={PROJECT}/target.yaml")

    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(["ServiceMonitor/front was left out: *does not serve monitoring.coreos.com"])
