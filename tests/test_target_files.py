import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform import cli
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.profiles import registry
from pytest_spurconform.target import document, schema, variables

PLAIN = """\
# a comment
apiVersion: spurconform/v1
kind: Target
extends: spur
implementation: {organization: Müller, version: 1.10}
kubernetes: 1.30
profiles:
  spur:
    components:
      controller: &quiet
        env: {LEVEL: off}
      operator:
        <<: *quiet
        command: [./bin/my operator, -v]
        manifests: [my deploy]
    timings: {heartbeat: 30, reaction: 1m30s}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    home = tmp_path / "my project"
    (home / "my deploy").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)

    def write_and_load(content, **given):
        (home / "t.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return registry.target_loader().load("my project/t.yaml", given)

    return write_and_load


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.encode("utf-16"),
        b"\xfe\xff" + PLAIN.encode("utf-16-be"),
        f"---\n{PLAIN}---\n",
    ],
    ids=["plain", "bom", "crlf", "utf-16", "utf-16-be", "separators"],
)
def test_file_reads_the_same_however_it_was_saved(load, tmp_path, content):
    target = load(content)

    spur = target.profiles["spur"]
    assert (target.implementation.organization, target.implementation.version) == ("Müller", "1.10")
    assert target.kubernetes == "1.30"
    assert spur.timings == {"heartbeat": 30, "reaction": 90}
    assert spur.components["operator"].env == {"LEVEL": "off"}
    assert spur.components["operator"].command == [str(tmp_path / "my project/bin/my operator"), "-v"]
    assert spur.components["operator"].manifests == [tmp_path / "my project/my deploy"]
    assert spur.components["controller"].command == ["spurctld"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kubernetes:", "kubernets:", r":6: unknown key 'kubernets'; did you mean 'kubernetes'"),
        ("command:", "comand:", r":14: unknown key 'comand'; did you mean 'command'"),
        ("kubernetes: 1.30", "timmingScale:", r":6: unknown key 'timmingScale'"),
        ("kubernetes: 1.30", "kind: Target", r":6: key 'kind' is repeated"),
        ("heartbeat: 30", "hartbeat: 30", r":16: unknown spur timing 'hartbeat'; did you mean 'heartbeat'"),
        ("heartbeat: 30", "hartbeat: ", r":16: .*hartbeat"),
        ("heartbeat: 30", "heartbeat: soon", r":16: .*'soon' is not a duration"),
        ("heartbeat: 30", "heartbeat: 0", r":16: .*not a duration above zero"),
        ("  spur:", "  spurr:", r":8: unknown profile 'spurr'; did you mean 'spur'"),
        ("      operator:", "      operater:", r":12: unknown spur component 'operater'"),
        ("extends: spur", "extends: spru", r":4: unknown preset 'spru'; did you mean 'spur'"),
        ("extends: spur", "extends: t.yaml", r":4: t.yaml leads back to this file"),
        ("[my deploy]", "[gone]", r":15: .*gone does not exist"),
        ("[my deploy]", "my deploy", r":15: .*manifests: Input should be a valid list"),
        ("LEVEL: off", 'LEVEL: "${imgae}"', r":11: unknown variable 'imgae'; did you mean 'image'"),
        ("/v1", "/v2", r":2: apiVersion: Input should be 'spurconform/v1'"),
        ("  spur:", "\tspur:", r":8: not valid YAML: .*spaces, not tabs"),
        ("kubernetes: 1.30", "knownFindings: {finding-1: YOUR REASON}", r":6: .*replace YOUR REASON"),
        ("kubernetes: 1.30", "knownFailures: {SPUR-222: x}", r":6: unknown requirement 'SPUR-222'"),
    ],
)
def test_mistake_is_refused_with_file_line_and_cause(load, old, new, message):
    with pytest.raises(HarnessError, match=r"t\.yaml" + message):
        load(PLAIN.replace(old, new))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BOMB, "expand too far"),
        ("a: &a [*a]", "expand too far"),
        ("a: " + "[" * 5000, "nested too deeply|not valid YAML"),
        (PLAIN + "#" * 1_000_000, "over 1 MB"),
        (PLAIN.encode("latin-1"), ":5: is not UTF-8"),
        ("", "must hold one YAML mapping"),
    ],
    ids=["bomb", "loop", "deep", "large", "latin-1", "empty"],
)
def test_unusable_file_is_refused(load, content, message):
    with pytest.raises(HarnessError, match=message):
        load(content)


def test_variable_path_starts_at_the_working_folder(load, tmp_path):
    (tmp_path / "crds").mkdir()

    assert load(PLAIN, crds="crds").profiles["spur"].components["operator"].crds == [tmp_path / "crds"]


def test_borrowed_component_is_wholly_the_donors(load):
    target = load("extends: spur\nprofiles: {spur: {components: {controller: {from: reference}}}}")

    controller, operator = (target.profiles["spur"].components[name] for name in ("controller", "operator"))
    assert (controller.is_reference, controller.command, operator.is_reference) == (True, [], False)


KEYS = st.sampled_from(
    [*re.findall(r"\w+(?=:)", PLAIN), "variables", "from", "crds", "knownFailures", "chart"]
)
VALUES = st.recursive(
    st.none() | st.sampled_from(["spur", "reference", "${x}", "1", "", "*", "~none/x", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(KEYS, VALUES, st.integers(0, 4))
def test_any_structure_loads_or_is_refused_cleanly(tmp_path_factory, key, value, depth):
    content = {key: value}
    for outer in reversed(["profiles", "spur", "components", "operator"][:depth]):
        content = {outer: content}
    (file := tmp_path_factory.mktemp("any") / "t.yaml").write_text(json.dumps({"extends": "spur"} | content))

    try:
        assert registry.target_loader().load(str(file)).kind == "Target"
    except HarnessError as error:
        assert re.search(r"\.yaml:\d+: ", str(error))


@given(st.text())
def test_any_text_parses_or_is_refused_cleanly(tmp_path_factory, text):
    (file := tmp_path_factory.mktemp("any") / "t.yaml").write_text(text)

    try:
        assert isinstance(document.read(file), dict)
    except HarnessError as error:
        assert str(error).startswith(str(file))


@given(st.integers(0, 99), st.integers(1, 999))
def test_durations_add_up(minutes, milliseconds):
    assert schema.parse_seconds(f"{minutes}m{milliseconds}ms") == pytest.approx(
        minutes * 60 + milliseconds / 1000
    )


@given(st.text())
def test_variable_value_stays_text(value):
    assert variables.fill({"a": ["<${x}> ${other}"]}, {"x": value}) == {"a": [f"<{value}> ${{other}}"]}


@pytest.mark.parametrize("preset", registry.target_loader().presets)
def test_init_writes_a_file_that_means_what_its_preset_does(preset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    needed = {
        name: str(tmp_path)
        for name, value in registry.target_loader().read(preset)["variables"].items()
        if value is None
    }

    assert cli.main(["init", "--preset", preset]) == 0

    written, original = (
        registry.target_loader().load("target.yaml", needed),
        registry.target_loader().load(preset, needed),
    )
    assert written.model_dump(exclude={"extends"}) == original.model_dump(exclude={"extends"})
    assert "knownFailures" in json.loads(Path("target.schema.json").read_text())["properties"]


def test_init_overwrites_nothing(tmp_path, capsys):
    (file := tmp_path / "target.yaml").write_text("mine")

    assert cli.main(["init", str(file)]) == 2
    assert file.read_text() == "mine"
    assert "File exists" in capsys.readouterr().err
