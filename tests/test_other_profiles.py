"""A profile from another package: examples/profile, as installed, and with the mistakes that its author may make."""

import shutil
from pathlib import Path

import pytest

from pytest_spurconform._base.paths import ROOT

SUITE = "suites/test_copies.py"
SECOND = '''

@requirement("{id}", source="here")
def test_second():
    """Needs no cluster."""
'''
VENDOR = """
apiVersion: spurconform/v1
kind: Target
implementation: {organization: acme, project: copier, version: "1"}
profiles: {mirror: {components: {operator: %s}}}
knownFailures: {MIR-2: tracked}
"""


@pytest.fixture
def edit(pytester, monkeypatch, tmp_path_factory):
    """Puts the example where Python finds it, and returns a way to change one of its files."""
    site = tmp_path_factory.mktemp("site")
    package = shutil.copytree(ROOT / "examples/profile/spurconform_mirror", site / "spurconform_mirror")
    (site / "mirror-1.dist-info").mkdir()
    (site / "mirror-1.dist-info/METADATA").write_text("Name: mirror\nVersion: 1\n")
    (site / "mirror-1.dist-info/entry_points.txt").write_text(
        "[spurconform.profiles]\nmirror = spurconform_mirror:PROFILE\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(site))

    def edit(name, old, new):
        text = (package / name).read_text()
        assert old in text
        (package / name).write_text(text.replace(old, new) if old else text + new)

    return edit


def test_its_requirements_are_selected_and_counted_as_ours_are(edit, conform):
    edit(SUITE, "", SECOND.format(id="MIR-2"))

    run = conform("--spur-profile=mirror", "--spur-only=mir-2")

    assert (run.outcomes, run.report["verdict"]) == ({"MIR-1": "skipped", "MIR-2": "passed"}, "partial")


@pytest.mark.parametrize(
    ("operator", "outcome"), [("{command: [sleep]}", "failed"), ("{from: reference}", "not-applicable")]
)
def test_it_has_known_failures_and_lends_no_credit(edit, conform, operator, outcome):
    edit(SUITE, "", SECOND.format(id="MIR-2") + "    assert 1 == 2\n")
    Path("target.yaml").write_text(VENDOR % operator)

    run = conform("--spur-target=target.yaml", "--spur-only=MIR-2")

    assert (run.ret, run.outcomes["MIR-2"]) == (0 if outcome == "failed" else 5, outcome)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (SUITE, "", SECOND.format(id="MIR-1"), "both have the id MIR-1"),
        (SUITE, "", SECOND.format(id="SPUR-77"), "so it must start with MIR-"),
        (SUITE, '"MIR-1",', '"MIR-1", feature="secrets",', "MIR-1: unknown `feature` 'secrets'"),
        (SUITE, '"MIR-1",', '"MIR-1", judges=["operater"],', "did you mean 'operator'?"),
        ("__init__.py", 'prefix="MIR"', 'prefix="KQ"', "the id prefix 'KQ' twice"),
        ("__init__.py", '{"MIR-1"', '{"MIR-9"', "mutant ignores-lost-copies: unknown requirement 'MIR-9'"),
        ("__init__.py", "PROFILE =", "OTHER =", "cannot load the entry point mirror"),
        ("__init__.py", "mirror.suites", "mirror.suits", "cannot import spurconform_mirror.suits"),
    ],
)
def test_mistake_in_it_is_refused_by_name(edit, conform, file, old, new, message):
    edit(file, old, new)

    run = conform("--spur-mutant=ignores-lost-copies")

    assert (run.ret, message in run.text) == (pytest.ExitCode.USAGE_ERROR, True), run.text
