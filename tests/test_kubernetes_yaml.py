"""A manifest means what it means to kubectl. The expected values are those that kubectl 1.34 prints."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform import HarnessError
from pytest_spurconform.deploy import kubernetes_yaml, manifests

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
STAY_TEXT = ["=", "22:22", "1:2.5", "2024-01-02", "2024-01-02T03:04:05Z", "oFF", "1e", "_1", "<<", "1e400"]
MEANINGS = {
    **{text: text for text in STAY_TEXT},
    **{"y": True, "On": True, "n": False, "~": None, '"y"': "y"},
    **{"0644": 420, "0o10": 8, "08": 8, "0X1f": 31, "-0b11": -3, "1_000": 1000},
    **{"1e3": 1000, "1.0": 1, "-.5": -0.5, "123456789012345678901234": 1.2345678901234569e23},
    **{"!!str 1": "1", '!!int "3"': 3, "!!binary aGk=": "hi", "!foo bar": "bar", "!!set {a}": {"a": None}},
    "{y: 1, 010: 2, 1.50: 3}": {"true": 1, "8": 2, "1.5": 3},
    "{a: 1, a: 2}": {"a": 2},
    "{a: 1, <<: [{a: 2, b: 3}, {b: 4, c: 5}], c: 6}": {"a": 2, "b": 3, "c": 6},
}
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


@pytest.mark.parametrize("text", MEANINGS)
def test_value_is_read_as_kubectl_reads_it(text):
    (document,) = kubernetes_yaml.load_all(f"key: {text}", "file")

    assert json.dumps(document["key"]) == json.dumps(MEANINGS[text])


@given(values)
def test_any_value_survives_json_and_quoted_yaml(value):
    for text in (json.dumps([value], indent="\t"), yaml.safe_dump([value], default_style='"')):
        assert kubernetes_yaml.load_all(text, "file") == [[value]]


def test_alias_is_a_copy():
    (document,) = kubernetes_yaml.load_all("a: &list [1]\nb: *list", "file")
    document["a"].append(2)

    assert document["b"] == [1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_file_as_windows_saves_it_means_the_same(encoding):
    text = f"---\n{HEAD}data:\n  k: |\n    é\n---\n# nothing\n"

    assert manifests.parse(text.replace("\n", "\r\n").encode(encoding), "file") == manifests.parse(
        text, "file"
    )


def test_empty_fields_of_a_workload_are_absent_and_those_of_a_custom_resource_stay():
    body = "metadata: {name: a, namespace: '', annotations: , labels: {flag: }}\nspec: {env: }"
    text = f"apiVersion: apps/v1\nkind: Deployment\n{body}\n---\napiVersion: a.example/v1\nkind: Note\n{body}"

    deployment, note = manifests.parse(text, "file")

    assert deployment["metadata"] == note["metadata"] == {"name": "a", "labels": {"flag": ""}}
    assert deployment["spec"] == {}
    assert note["spec"] == {"env": None}


def test_lists_are_flattened():
    (obj,) = manifests.parse(HEAD, "file")
    nested = {"kind": "List", "items": [{"kind": "List", "items": None}, {"kind": "List", "items": [obj]}]}

    assert manifests.parse(json.dumps(nested), "file") == [obj]


def bomb(first):
    lines = [f"a{level + 1}: &a{level + 1} [{f'*a{level},' * 9}]" for level in range(9)]
    return "\n".join([f"a0: &a0 {first}", *lines])


BAD = {
    "aliases that expand too far": bomb("[]"),
    "expand too far": bomb("x" * 100_000),
    "before that anchor is complete": "a: &a [*a]",
    "nested over": "a: " + "[" * 500,
    "template that was not rendered": "a: {{ .Values.a }}",
    "takes no mapping": "<<: 1",
    "not valid YAML": "a: [",
    "without apiVersion": "---\njust words",
    "metadata.name as text": "metadata: {name: 7}",
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_manifest_is_refused_with_its_name_and_the_cause(cause):
    with pytest.raises(HarnessError, match=rf"^my\.yaml .*{cause}"):
        manifests.parse(HEAD + BAD[cause], "my.yaml")


def test_oversized_file_is_refused(tmp_path):
    with (tmp_path / "big.yaml").open("wb") as file:
        file.truncate(100 * manifests.MAX_BYTES)

    with pytest.raises(HarnessError, match=r"big\.yaml is over 32 MB"):
        manifests.read([tmp_path])
