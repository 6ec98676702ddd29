"""Candidates made from schemas of our own."""

import os
import re
import subprocess
import sys
from random import Random

import pytest
import yaml

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.specs import applied, candidates, fields, is_metadata, value_at
from pytest_spurconform.specs.validity import OPEN, fits
from pytest_spurconform.specs.walk import MOST_FIELDS

TEXT = {"type": "string"}
NUMBER = {"type": "integer"}
SWITCH = {"type": "boolean"}
MAP = {"type": "object", "additionalProperties": TEXT}


def block(*required, **properties):
    return {"type": "object", "required": list(required), "properties": properties}


def list_of(items):
    return {"type": "array", "items": items}


def crd(spec):
    return block(spec=spec, status=block(phase=TEXT))


def widget(**spec):
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "demo"}, "spec": spec}


CONTAINER = block("name", name=TEXT, image=TEXT, workingDir=TEXT, tty=SWITCH)
SCHEMA = crd(
    block(
        "image",
        image=TEXT,
        replicas=NUMBER | {"minimum": 0, "maximum": 900},
        catalog=TEXT,
        transport=TEXT | {"enum": ["plain", "tls"], "default": "plain"},
        modes=list_of(TEXT),
        resources=block(requests=block(cpu=TEXT | {"pattern": "^[0-9]+m?$"})),
        metrics=block("enabled", enabled=SWITCH, port=NUMBER),
        service=block(annotations=MAP, nodeSelector=MAP),
        passwordSecret=block(name=TEXT, key=TEXT),
        template=block(spec=block("containers", containers=list_of(CONTAINER), hostPID=SWITCH)),
    )
)
SAMPLE = widget(
    image="example.com/app:1.0", replicas=2, catalog="summer", modes=["a"], resources={"requests": {}}
)


def specs(found, purpose, sample=SAMPLE):
    """The spec of A and of B, for each candidate."""
    return [
        (applied(sample, each.base)["spec"], applied(sample, each.base + each.changes).get("spec"))
        for each in found
        if each.purpose == purpose
    ]


@pytest.fixture(scope="module")
def usual():
    return candidates(SCHEMA, SAMPLE, [])


@pytest.mark.parametrize(
    "change",
    [
        {"modes": []},
        {"catalog": ""},
        {"replicas": 0},
        {"metrics": {"enabled": True}},
        {"passwordSecret": {}},
        {"resources": {}},
    ],
    ids=str,
)
def test_sparse_specs(usual, change):
    assert (SAMPLE["spec"], SAMPLE["spec"] | change) in specs(usual, "sparse")


def test_each_optional_field_of_the_sample_is_removed_alone(usual):
    for key in ("replicas", "catalog", "modes", "resources"):
        assert {k: v for k, v in SAMPLE["spec"].items() if k != key} in [b for _, b in specs(usual, "sparse")]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ({}, {"catalog": "summer-b"}),
        ({}, {"transport": "tls"}),
        ({}, {"replicas": 3}),
        ({}, {"resources": {"requests": {"cpu": "110m"}}}),
        ({"metrics": {"enabled": True}}, {"metrics": {"enabled": True, "port": 8081}}),
        (
            {"service": {"annotations": {"example.com/a": "one"}}},
            {"service": {"annotations": {"example.com/b": "two"}}},
        ),
    ],
    ids=str,
)
def test_edits(usual, a, b):
    assert (SAMPLE["spec"] | a, SAMPLE["spec"] | b) in specs(usual, "edit")


@pytest.mark.parametrize(
    ("name", "schema", "old", "new"),
    [
        ("image", TEXT, "host:5000/app:v1.9-slim", "host:5000/app:v1.10-slim"),
        ("image", TEXT, "host:5000/app2", "host:5000/app2:1.0"),
        ("image", TEXT, "app:1@sha256:99", "app:2"),
        ("storage", TEXT, "10Gi", "11Gi"),
        ("timeout", TEXT, "30s", "31s"),
        ("schedule", TEXT, "0 0 * * 6", "0 3 1 1 *"),
        ("port", NUMBER | {"maximum": 65535}, 65535, 65534),
        ("replicas", NUMBER, 5, 4),
        ("logLevel", TEXT | {"pattern": "^(low|high)$"}, "low", "high"),
        ("since", TEXT | {"format": "date-time"}, "2020-01-01T00:00:59Z", "2040-01-01T00:00:00Z"),
    ],
)
def test_the_first_edit_of_a_value_makes_sense(name, schema, old, new):
    sample = widget(**{name: old})

    found = candidates(crd(block(name, **{name: schema})), sample, [])

    assert specs(found, "edit", sample)[0] == ({name: old}, {name: new})


def test_only_storage_classes_that_the_cluster_has_are_named():
    schema = crd(block(storageClassName=TEXT))

    found = candidates(schema, widget(), [widget(storageClassName="ssd")], storage_classes=["here"])

    assert specs(found, "edit", widget())[0] == ({}, {"storageClassName": "here"})
    assert not [each for each in found if each.field == "spec.storageClassName" and "ssd" in str(each)]


def test_only_edits_of_labels_and_annotations_are_metadata(usual):
    edits = [each for each in usual if each.purpose == "edit"]

    assert {each.field for each in edits if is_metadata(each)} == {"spec.service.annotations"}


def test_a_kubernetes_type_is_one_field_and_its_leaves_are_left_alone(usual):
    assert [name for name in fields(SCHEMA, SAMPLE) if "template" in name] == [
        "spec.template",
        "spec.template.spec",
    ]
    assert {each.field for each in usual} == set(fields(SCHEMA, SAMPLE))
    assert not re.search("workingDir|hostPID|tty|phase", str(usual))


def test_an_edit_names_only_secrets_that_it_brings(usual):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mine"}}
    example = widget(image="app", passwordSecret={"name": "mine", "key": "word"})

    found = candidates(SCHEMA, SAMPLE, [secret, example])

    edits = [each for each in found if each.purpose == "edit" and each.field == "spec.passwordSecret"]
    assert edits
    assert all(each.needs == (secret,) for each in edits)
    assert not any("passwordSecret" in b for _, b in specs(usual, "edit"))


def test_replicas_stay_few_whatever_the_schema_and_the_examples_allow():
    for seed in (None, 1, 2):
        found = candidates(SCHEMA, SAMPLE, [widget(image="app", replicas=50)], seed=seed)

        assert (
            max(value_at(applied(SAMPLE, c.base + c.changes), ("spec", "replicas")) or 0 for c in found) <= 5
        )


@pytest.mark.parametrize("seed", [None, 1])
def test_a_skipped_field_is_never_touched_even_by_its_parent(seed):
    found = candidates(SCHEMA, SAMPLE, [], skip=["spec.cat*", "spec.metrics", "spec.modes[*]"], seed=seed)

    assert len(found) > 10
    for a, b in specs(found, "edit") + specs(found, "sparse"):
        for spec in (a, b):
            assert (spec["catalog"], spec["modes"], spec.get("metrics")) == ("summer", ["a"], None)


def test_own_values_come_first_and_replace_generated_ones():
    own = {"spec.catalog": ["winter", "spring"], "spec.template.spec.containers[0].workingDir": ["/w"]}

    found = candidates(SCHEMA, SAMPLE, [], values=own)

    edits = specs(found[:3], "edit")
    assert [b["catalog"] for _, b in edits[:2]] == ["winter", "spring"]
    assert edits[2][1]["template"]["spec"]["containers"][0]["workingDir"] == "/w"
    assert "summer-b" not in str(found)


def test_a_value_for_a_mistyped_field_is_refused():
    with pytest.raises(HarnessError, match="'catalogue'; did you mean 'catalog'"):
        candidates(SCHEMA, SAMPLE, [], values={"spec.catalogue": ["winter"]})


def test_the_examples_stand_in_for_an_open_schema():
    sample = widget(size=1)
    example = widget(cache={"enabled": False}, **yaml.safe_load("since: 2020-01-01"))

    edits = specs(candidates(crd({"type": "object", OPEN: True}), sample, [example]), "edit", sample)

    assert ({"size": 1}, {"size": 2}) in edits
    assert ({"size": 1}, {"size": 1, "cache": {"enabled": True}}) in edits


def test_a_schema_that_holds_itself_ends():
    node = block("name", name=TEXT)
    node["properties"] |= {"left": node, "right": node, "all": list_of(node)}
    sample = widget(name="a")

    assert len(fields(crd(node), sample)) <= MOST_FIELDS
    assert 150 <= len(candidates(crd(node), sample, [])) <= 230


def test_a_huge_sample_is_not_copied_for_every_field():
    sample = widget(**{f"f{i}": "x" * 1000 for i in range(500)})

    assert 0 < len(candidates(crd({"type": "object", OPEN: True}), sample, [])) < 30


@pytest.mark.parametrize("pattern", [r"^(a+)+$", r"^\p{Lu}+$", r"^\Qa.b\E$", r"^[^\x00-\x7f]$"])
def test_patterns_that_python_cannot_match_do_no_harm(pattern):
    schema = crd(block(word=TEXT | {"pattern": pattern}))

    assert candidates(schema, widget(word="a" * 60), [])


def test_the_same_specs_are_made_in_every_process():
    schema = crd(block(word=TEXT | {"pattern": "^[^a-f]{9}$"}))
    program = f"from pytest_spurconform.specs import *; print(candidates({schema}, {widget()}, [], seed=3))"

    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": hashing})
        for hashing in "12"
    }

    assert len(outputs) == 1
    assert re.search(rb"'[^a-f]{9}'", outputs.pop())


def any_schema(random, depth):
    shape = random.choice(["scalar", "scalar", "list", "block"] if depth else ["scalar"])
    if shape == "list":
        return list_of(any_schema(random, depth - 1))
    if shape == "block":
        return any_block(random, depth - 1)
    bounded = NUMBER | {"minimum": 3, "maximum": 5, "exclusiveMinimum": True}
    coded = TEXT | {"pattern": "^[A-Z]{2}-[0-9]+$"}
    return random.choice([TEXT, NUMBER, SWITCH, MAP, bounded, coded, TEXT | {"enum": ["x", "y"]}])


def any_block(random, depth):
    names = random.sample(["alpha", "beta", "enabled", "port", "image", "mode", "labels", "name"], 4)
    return block(*names[: random.randrange(2)], **{name: any_schema(random, depth) for name in names})


@pytest.mark.parametrize("number", range(25))
def test_candidates_of_any_schema(number):
    schema = crd(any_block(Random(number), 3) | {"required": []})
    sample = widget()

    found = candidates(schema, sample, [])
    deep = candidates(schema, sample, [], seed=number)

    for name in fields(schema, sample):
        assert any(f"{each.field}.".startswith(f"{name}.") for each in found), name
    assert candidates(schema, sample, [], most=7) == found[:7]
    assert deep == candidates(schema, sample, [], seed=number)
    assert len(deep) >= len(found)
    for a, b in specs(found + deep, "edit", sample):
        assert a != b
        assert fits(a, schema["properties"]["spec"])
        assert fits(b, schema["properties"]["spec"])
    for _, b in specs(found + deep, "sparse", sample):
        assert b is None or fits(b, schema["properties"]["spec"])


@pytest.mark.parametrize(
    ("value", "schema"),
    [
        (True, NUMBER),
        (3, NUMBER | {"minimum": 3, "exclusiveMinimum": True}),
        (3, NUMBER | {"multipleOf": 2}),
        ("", TEXT | {"minLength": 1}),
        ("a", TEXT | {"pattern": "^b"}),
        ("a", TEXT | {"enum": ["b"]}),
        ({}, block("a", a=TEXT)),
        ({"b": ""}, block(a=TEXT)),
        ([1], list_of(TEXT)),
    ],
)
def test_values_that_do_not_fit(value, schema):
    assert not fits(value, schema)
