"""What `doctor` says of samples and bindings."""

import pytest
from layouts import GROUP, OPEN, binding, crd, install, resource, rule, thing, write

from pytest_spurconform import cli
from pytest_spurconform.cli.doctor.profile_check import ProfileCheck
from pytest_spurconform.deploy.crd_schemas import CrdSchemas
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.profiles import registry

TARGET = """\
apiVersion: spurconform/v1
kind: Target
implementation: {organization: a, project: b, version: c}
profiles: {operator: {samples: [samples.yaml], components: {operator: {command: [sh], manifests: [all.yaml]}}}}
"""
OPERATOR = [crd(), crd("Shelf"), *install()]
MAKES_SECRETS = [crd(), *install(rules=[rule(), rule("", ["secrets"])])]
MAKES_CRDS = install(rules=[rule(), rule("apiextensions.k8s.io")])
TEXT = {"type": "string"}


@pytest.fixture
def doctor(tmp_path):
    def findings(objects, samples):
        write(tmp_path, {"target.yaml": TARGET, "all.yaml": objects, "samples.yaml": samples})
        spec = registry.target_loader().load(str(tmp_path / "target.yaml")).profiles["operator"]
        check = ProfileCheck("operator", spec, ServedApis("v1.34.0"), None, "local", fetch=False)
        return [f"{one.status} {one.text}" for one in check.findings() if one.status != "ok"]

    return findings


@pytest.mark.parametrize(
    ("objects", "samples", "status", "words"),
    [
        (OPERATOR, [resource("Stroe")], "PROBLEM", "did you mean 'Store'?"),
        (OPERATOR, [resource(group="other.test")], "PROBLEM", "no CRD of the operator serves"),
        (MAKES_CRDS, [resource()], "note", "the operator must make that"),
        (OPERATOR, [resource("Shelf", store={"name": "gone"})], "PROBLEM", "Store/gone in spec.store.name"),
        (OPERATOR, [resource(secretName="gone")], "PROBLEM", "Secret/gone"),
        (MAKES_SECRETS, [resource(secretName="gone")], "note", "unless the operator makes that"),
        (MAKES_SECRETS, [resource(secretKeyRef={"name": "gone", "key": "a"})], "PROBLEM", "Secret/gone"),
        (MAKES_SECRETS, [resource(secretKeyRef={"name": "one-admin"})], "note", "Secret/one-admin"),
        (
            [crd(), *install(rules=[rule("other.test")])],
            [resource()],
            "PROBLEM",
            "no role lets a component watch",
        ),
        ([*OPERATOR, binding("b", "gone", "manager")], [resource()], "PROBLEM", "ClusterRole/gone"),
        ([*OPERATOR, binding("b", "manager", "manger")], [resource()], "PROBLEM", "ServiceAccount/manger"),
        (
            [*OPERATOR, binding("b", "manager", "manager", "other")],
            [resource()],
            "PROBLEM",
            "manager in other",
        ),
        ([*OPERATOR, binding("b", "manager", "scraper", "other")], [resource()], "note", "scraper in other"),
    ],
)
def test_what_is_missing_is_named(doctor, objects, samples, status, words):
    [finding] = doctor(objects, samples)

    assert finding.startswith(status)
    assert words in finding


def test_what_is_there_or_optional_or_built_in_is_not_missed(doctor):
    shelf = resource(
        "Shelf",
        storeRef={"name": "one"},
        secretName="key",
        configMapRef={"name": "gone", "optional": True},
        imagePullSecrets=[{"name": "gone"}],
        serviceAccountName="default",
        issuerRef={"kind": "Issuer", "name": "of-another-operator"},
    )
    objects = [*OPERATOR, binding("b", "system:auth-delegator", "manager")]

    assert doctor(objects, [shelf, resource(), thing("Secret", "key")]) == []


@pytest.mark.parametrize(
    ("field", "value", "reason"),
    [
        ({"type": "string", "nullable": True}, None, None),
        ({"type": "string", "default": "a"}, None, None),
        (TEXT, None, "'a' is a required property"),
        ({"x-kubernetes-int-or-string": True}, "50%", None),
        (OPEN, {"any": {"thing": 1}}, None),
        ({"type": "object", "additionalProperties": TEXT}, {"any": "thing"}, None),
        ({"type": "object", "additionalProperties": TEXT}, {"any": 1}, "spec.a.any: 1 is not of type"),
        ({"type": "array", "items": {"type": "object"}}, [{"b": 1}], "unknown field spec.a[0].b"),
        (TEXT | {"pattern": r"^[[:alpha:]]\pL$"}, "ab", None),
        (TEXT | {"pattern": "^(a+)+$"}, "a" * 50 + "b", "does not match"),
        ({"type": "integer", "minimum": 1, "exclusiveMinimum": True}, 1, "minimum"),
    ],
)
def test_a_schema_is_read_as_the_api_server_reads_it(field, value, reason):
    schemas = CrdSchemas([crd(spec={"type": "object", "required": ["a"], "properties": {"a": field}})])

    refusal = schemas.refusal(resource(a=value))

    assert reason in refusal if reason else refusal is None


def test_a_webhook_may_fill_in_a_required_field_but_not_take_out_an_unknown_one():
    webhook = thing("MutatingWebhookConfiguration", "m", webhooks=[{"rules": [rule(GROUP, ["stores"])]}])
    schemas = CrdSchemas(
        [crd(spec={"type": "object", "required": ["a"], "properties": {"a": TEXT}}), webhook]
    )

    assert schemas.refusal(resource()) is None
    assert schemas.refusal(resource(b=1)) == "unknown field spec.b"


@pytest.mark.cluster
def test_the_api_server_adds_what_a_schema_cannot_tell(tmp_path, capsys):
    spec = {"type": "object", "properties": {"size": {"type": "integer"}}}
    spec["x-kubernetes-validations"] = [{"rule": "self.size > 0", "message": "too small"}]
    good = resource(name="good", size=1)
    good["metadata"]["namespace"] = "not-made-yet"
    samples = [good, resource(name="bad", size=0)]
    write(
        tmp_path, {"target.yaml": TARGET, "all.yaml": [crd(spec=spec), *install()], "samples.yaml": samples}
    )

    assert cli.main(["doctor", f"--spur-target={tmp_path}/target.yaml"]) == 1

    [problem] = [line for line in capsys.readouterr().out.splitlines() if line.startswith("PROBLEM")]
    assert "Store/bad would be refused" in problem
    assert "too small" in problem
