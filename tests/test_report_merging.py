from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import failure, report, result

from pytest_spurconform import cli
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.report import files, merge
from pytest_spurconform.report.model import WORST_FIRST

IDS = ["SPUR-1", "SPUR-2", "SPUR-10", "SCH-1", "SCH-2"]
PASSED = result("SPUR-1", "passed")


def merged(*reports):
    return merge.runs({f"run{number}": one for number, one in enumerate(reports)})


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **folders):
        for name, content in folders.items():
            files.write(content, Path("in", name))
        status = cli.main(["report", *arguments])
        return status, "".join(capsys.readouterr())

    return run


@given(st.lists(st.tuples(st.sampled_from(WORST_FIRST), st.integers(0, 2)), min_size=5, max_size=5))
def test_shards_add_up_to_the_whole_run(choices):
    whole = [result(id, outcome, reason="why") for id, (outcome, _) in zip(IDS, choices, strict=True)]
    shards = []
    for shard in {shard for _, shard in choices}:
        own = [one for one, (_, owner) in zip(whole, choices, strict=True) if owner == shard]
        others = [one for one in whole if one not in own and one.profile in {mine.profile for mine in own}]
        shards.append(report(*own, *(result(one.id, "skipped") for one in others), digest="sha256:a"))

    for order in (shards, reversed(shards)):
        [run] = merged(*order)
        run.results.sort(key=lambda one: one.profile, reverse=True)
        run.profiles.sort(key=lambda one: one.name, reverse=True)
        assert run == report(*whole, digest="sha256:a")


def test_editions_are_never_merged_but_can_be_compared(command):
    status, said = command("in", a=report(PASSED), b=report(PASSED, version="v1.33.4", edition=2))
    assert status == 2
    assert "are of different editions: the edition is 1 in one and 2 in the other" in said

    status, said = command("--compare", "in/a", "in/b")
    assert status == 0
    assert "v1.34.3 (local), edition 1 | after: spur 1.0 on v1.33.4 (local), edition 2" in said


def test_rerun_that_passes_does_not_hide_a_failure():
    (run,) = merged(report(failure("SPUR-1")), report(PASSED))

    assert run.verdict == "nonconformant"


@pytest.mark.parametrize(
    ("difference", "message"),
    [
        ({"build": "2.0"}, "version is 1.0 in one and 2.0"),
        ({"mutant": "leaves-pods"}, "the mutant is none in one and leaves-pods"),
        ({"digest": "sha256:b", "version": "v1.33.4"}, "digest of spur's operator on local"),
        ({"origin": "reference"}, "origin of spur's operator"),
        ({"suite_version": "9"}, "suite's version"),
        ({"timing_scale": 5}, "not shards of one run"),
    ],
)
def test_different_builds_are_refused(difference, message):
    with pytest.raises(HarnessError, match=message):
        merged(report(PASSED, digest="sha256:a"), report(PASSED, **difference))


def test_one_build_has_a_hash_on_local_and_a_digest_on_kind():
    runs = merged(
        report(PASSED, digest="sha256:binary", version="v1.34.10"),
        report(PASSED, digest="sha256:binary", version="v1.34.9"),
        report(PASSED, digest="sha256:image", cluster="kind"),
    )

    assert [str(run.kubernetes) for run in runs] == ["v1.34.3 (kind)", "v1.34.9 (local)", "v1.34.10 (local)"]


def test_references_images_may_be_built_anew_for_each_version():
    builds = [
        report(PASSED, cluster="kind", version=v, digest=v, origin="reference")
        for v in ("v1.34.0", "v1.35.0")
    ]

    assert len(merged(*builds)) == 2


@pytest.mark.parametrize(
    ("requested", "verdicts"), [("1.34", "inconclusive"), ("1.3", "inconclusive conformant")]
)
def test_run_that_reached_no_server_counts_only_against_the_version_it_asked_for(requested, verdicts):
    broken = report(result("SPUR-1", "error"), kubernetes={"cluster": "local", "requested": requested})

    assert [run.verdict for run in merged(broken, report(PASSED))] == verdicts.split()


def test_versions_become_columns_and_a_later_merge_drops_the_old_ones(command):
    status, output = command(
        "in", "-o", "out", a=report(PASSED), b=report(failure("SPUR-1"), version="v1.33.4")
    )

    assert status == 0
    assert "| Requirement | v1.33.4 (local) | v1.34.3 (local) |" in output
    assert "Title of SPUR-1 | ❌ failed | ✅ passed |" in output
    assert Path("out/summary.md").read_text() == output
    assert Path("out/runs/local-v1.33.4/evidence/SPUR-1/operator.log").exists()

    command("in/a", "-o", "out")
    assert list(Path("out").rglob("report.yaml")) == [Path("out/report.yaml")]


def test_later_merge_spares_the_users_own_runs(command):
    command("in", "-o", "out", a=report(PASSED), b=report(failure("SPUR-1"), version="v1.33.4"))
    files.write(report(PASSED), Path("out/runs/mine"))
    Path("out/runs/local-v1.33.4/notes.txt").write_text("mine")

    command("in/a", "-o", "out")

    assert files.read(Path("out/runs/mine")).verdict == "conformant"
    assert [file.name for file in Path("out/runs").glob("local-*/*")] == ["notes.txt"]


def test_refused_merge_leaves_no_earlier_verdict(command):
    command("in", "-o", "out", a=report(PASSED))

    assert command("in", "-o", "out", b=report(PASSED, build="2.0"))[0] == 2
    assert not list(Path("out").iterdir())


def test_comparison_names_changes_and_fails_on_a_regression(command):
    old = report(PASSED, failure("SPUR-2"), failure("SPUR-3"))
    new = report(failure("SPUR-1"), result("SPUR-2", "passed"), result("SPUR-3", "skipped"), build="2.0")

    status, output = command("--compare", "in/old", "in/new", "-o", "out", old=old, new=new)

    assert status == 1
    assert "1 regressed, 1 fixed, 1 not comparable" in output
    assert command("--compare", "in/old", "in/old")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone", "cannot read gone"),
        ("in/a/junit.xml", "is not a ConformanceReport"),
        ("in/a/allure-results", "there is no report.yaml"),
        ("in/a -o in/a", "would overwrite"),
        ("in/a -o in/a/junit.xml", "cannot write"),
        ("--compare in/a", "takes two paths"),
        ("--compare in in/a", "holds several runs"),
    ],
)
def test_bad_input_gets_one_clear_line(command, arguments, message):
    status, output = command(*arguments.split(), a=report(PASSED), b=report(PASSED, cluster="kind"))

    assert (status, len(output.splitlines())) == (2, 1)
    assert message in output


def test_shards_of_different_content_are_refused():
    shards = {name: report(result(f"SPUR-{name}", "passed")) for name in "12"}
    for name, shard in shards.items():
        shard.profiles[0].fingerprint = name

    with pytest.raises(HarnessError, match="the fingerprint of spur's target and build is 1 in one and 2"):
        merge.runs(shards)


def test_copy_of_a_shard_counts_once_and_its_rerun_not_at_all(tmp_path):
    for folder in ("1", "copy"):
        files.write(report(result("SPUR-1", "passed", seconds=3)), tmp_path / "parts" / folder)
    files.write(report(failure("SPUR-1")), tmp_path / "parts/1/rerun")

    assert cli.main(["report", str(tmp_path / "parts"), "-o", str(tmp_path / "whole")]) == 0

    [whole] = files.read(tmp_path / "whole").results
    assert (whole.outcome, whole.seconds) == ("passed", 3)
