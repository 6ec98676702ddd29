"""The profile `operator`: how it reads samples, tells children and permissions, and words its errors."""

from pathlib import Path

import pytest
import yaml
from histories import api, history, seen
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform.oracles import family, permissions
from pytest_spurconform.profiles.operator.samples import merge_patch, pause_patch

SITE = "apiVersion: reference.spurconform.io/v1\nkind: Site\nmetadata: {name: shop}\n"
documents = st.recursive(
    st.integers(0, 2), lambda inner: st.dictionaries(st.sampled_from("abc"), inner), max_leaves=8
)


def merged(target, patch):
    if not isinstance(patch, dict):
        return patch
    base = target if isinstance(target, dict) else {}
    result = base | {key: merged(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in result.items() if value is not None}


@given(documents, documents)
def test_patch_of_an_edit_turns_the_old_version_into_the_new(before, after):
    assert merged(before, merge_patch(before, after)) == after


@pytest.mark.parametrize(
    ("pause", "patch"),
    [
        ("spec.control.paused=true", {"spec": {"control": {"paused": True}}}),
        ("metadata.labels.example.com/paused=true", {"metadata": {"labels": {"example.com/paused": "true"}}}),
    ],
)
def test_pause_is_typed_in_a_field_and_text_in_a_label(pause, patch):
    assert pause_patch(pause, is_on=True) == patch


def test_children_are_what_it_made_what_that_owns_and_the_claims_of_those_pods():
    def owned_by(kind, name):
        return {"ownerReferences": [{"kind": kind, "name": name, "uid": f"uid-of-{name}"}]}

    volumes = [{"persistentVolumeClaim": {"claimName": "data"}}]
    records = [
        api("create", "secrets", "its-own", time=1),
        seen("Secret", "its-own", time=1),
        seen("Note", "sample", time=2),
        seen("PersistentVolumeClaim", "data", time=3),
        seen("PersistentVolumeClaim", "a-strangers", time=3),
        api("create", "deployments", "web", time=3),
        seen("Deployment", "web", time=3),
        seen("Pod", "web-5c-x", time=4, metadata=owned_by("ReplicaSet", "web-5c"), spec={"volumes": volumes}),
        seen("Pod", "other-5c-x", time=4, metadata=owned_by("ReplicaSet", "other-5c"), spec={}),
        seen("Service", "owned", time=4, metadata=owned_by("Note", "sample")),
    ]

    found = family.children(history(*records), 2, ["uid-of-sample"])

    assert [child.name for child in found] == ["data", "web", "web-5c-x", "owned"]


@pytest.mark.parametrize(
    ("verb", "times", "message", "is_missing"),
    [
        ("list", 2, "User x cannot list", False),
        ("list", 3, "User x cannot list", True),
        ("create", 1, "User x cannot create", True),
        ("create", 3, "the namespace is being terminated", False),
    ],
)
def test_probe_of_an_optional_api_is_no_missing_permission(verb, times, message, is_missing):
    calls = [api(verb, "routes", code=403) for _ in range(times)]
    for call in calls:
        call.message = message

    assert bool(permissions.missing(history(*calls))) == is_missing


def test_unused_permissions_leave_out_the_other_reads_of_a_resource_in_use():
    rules = [
        {
            "apiGroups": [""],
            "resources": ["pods", "secrets", "pods/finalizers"],
            "verbs": ["get", "list", "delete"],
        }
    ]

    unused = permissions.unused(history(api("list", "pods")), "operator", rules)

    assert unused == ["pods (delete)", "secrets (delete, get, list)"]


@pytest.mark.parametrize(("is_apply", "unused"), [(True, []), (False, ["pods (create)"])])
def test_server_side_apply_uses_the_permission_to_create(is_apply, unused):
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["create", "patch"]}]

    assert permissions.unused(history(api("patch", "pods", apply=is_apply)), "operator", rules) == unused


@pytest.mark.parametrize("resource", ["customresourcedefinitions", "namespaces"])
@pytest.mark.parametrize(("verb", "is_missing"), [("list", False), ("create", True)])
def test_framework_may_keep_asking_what_there_is(resource, verb, is_missing):
    calls = [api(verb, resource, code=403) for _ in range(9)]
    for call in calls:
        call.message = f"User x cannot {verb}"

    assert bool(permissions.missing(history(*calls))) == is_missing


@pytest.fixture
def with_profile(conform):
    def run(sample="", *arguments, profile="operator", **keys):
        Path("sample.yaml").write_text(sample)
        spec = {"samples": ["sample.yaml"], "edits": []} | keys
        Path("target.yaml").write_text(yaml.safe_dump({"extends": "reference", "profiles": {profile: spec}}))
        return conform("--spur-target=target.yaml", "--spur-profile=operator", *arguments)

    return run


@pytest.mark.parametrize(
    ("sample", "keys", "message"),
    [
        ("", {"samples": []}, "has no sample"),
        ("# nothing yet", {}, "there is no object in"),
        ("kind: Site", {}, "cannot read a sample"),
        (SITE, {"ready": "Ready"}, "'Ready' is not like condition=Ready"),
        (SITE, {"ready": {"site": "condition=Ready"}}, "unknown kind 'site'; did you mean 'Site'?"),
        (SITE, {"profile": "spur"}, "belongs to the profile operator"),
    ],
)
def test_bad_samples_are_refused_before_anything_starts(with_profile, sample, keys, message):
    result = with_profile(sample, **keys)

    assert (result.ret, result.text.count(message)) == (4, 1)


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("{text: a, colour: red}", ['unknown field "spec.colour"']),
        ("{text: ''}", ["spec.text is empty"]),
    ],
    ids=["invalid", "refused-by-its-webhook"],
)
def test_refused_sample_is_explained_once(with_profile, on_shared_cluster, spec, words):
    result = with_profile(f"{SITE}spec: {spec}")

    [reason] = {one["reason"] for one in result.report["results"]}
    assert all(word in reason for word in ["the sample Site shop is refused", *words])
    assert result.text.count("the same error as OP-1") >= 20
    assert set(result.outcomes.values()) == {"error"}


@pytest.mark.cluster
def test_ready_is_awaited_on_a_dependency_whose_kind_it_names(with_profile, on_shared_cluster):
    sample = f"{SITE}spec: {{text: a, replicas: 0}}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: theme}}"
    ready = {"ConfigMap": "jsonpath={.data.colour}"}

    result = with_profile(sample, "--spur-only=OP-1", "--spur-timing=settle=3s", ready=ready)

    assert result.outcomes["OP-1"] == "failed"
    assert "ConfigMap theme is not ready: it has no .data.colour (the target's `ready` is" in result.text


@pytest.mark.cluster
def test_mistyped_pause_is_not_held_against_the_build(with_profile, on_shared_cluster):
    result = with_profile(
        f"{SITE}spec: {{text: a, replicas: 0}}", "--spur-only=OP-19", pause="spec.pasued=true"
    )

    assert result.outcomes["OP-19"] == "error"
    assert "`pause` of Site shop is refused" in result.text


@pytest.mark.cluster
def test_retains_takes_kinds_in_any_case(with_profile, on_shared_cluster):
    options = ["--spur-only=OP-10", "--spur-mutant=leaves-children"]

    result = with_profile(
        f"{SITE}spec: {{text: a, replicas: 0}}", *options, retains=["configmap", "deployment"]
    )

    assert result.outcomes["OP-10"] == "passed"
