"""The plugin in a project that has fixtures, tests, settings and other plugins of its own."""

import shlex
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
import pytest_timeout


@pytest.fixture
def endings(project, conform):
    project("endings")
    return partial(conform, "--spur-target=target.yaml")


def test_only_the_test_s_own_judgement_fails_a_build(endings):
    run = endings(has_bug=True)

    assert run.outcomes == {result["id"]: result["title"] for result in run.report["results"]}
    assert len(run.outcomes) == 14
    assert run.report["results"][2]["expected"] == "mock.Mock().assert_called()"
    assert run.parseoutcomes() == {"passed": 3, "failed": 5, "errors": 5, "xfailed": 1}


@pytest.mark.parametrize(("id", "status"), [("END-9", 1), ("END-10", 0)])
def test_xfail_cannot_make_the_exit_status_and_the_report_disagree(endings, id, status):
    run = endings(f"--spur-only={id}")

    assert (run.ret, run.outcomes[id]) == (status, "failed" if status else "passed")


def test_timer_is_not_the_builds_fault_wherever_it_is_installed(endings, pytester, monkeypatch):
    shutil.copy(pytest_timeout.__file__, pytester.mkdir("elsewhere"))
    monkeypatch.setenv("PYTHONPATH", str(pytester.path / "elsewhere"))

    assert endings("--spur-only=END-6").outcomes["END-6"] == "error"


def test_known_failure_does_not_cover_a_new_fault_that_blocks_it(endings):
    with Path("target.yaml").open("a") as target:
        target.write("knownFailures: {END-12: tracked}\n")

    run = endings("--spur-only=END-12")

    assert run.ret == pytest.ExitCode.TESTS_FAILED
    assert "<failure" in Path("out/junit.xml").read_text()


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--spur-only=END-11", 5),
        ("--spur-only=END-11 --spur-shard=1/2", 5),
        ("--spur-only=SPUR-1 --spur-target=reference --spur-shard=2/2", 0),
    ],
)
def test_run_that_judges_nothing_is_no_pass_unless_it_is_an_empty_shard(endings, options, status):
    assert endings(*options.split()).ret == status


def test_rerun_line_works_and_leaves_the_report(endings, pytester):
    run = endings("--spur-only=END-1,END-2")
    whole = Path("out/report.yaml").read_text()

    again = pytester.run(sys.executable, "-m", *shlex.split(run.report["results"][1]["rerun"]))

    again.assert_outcomes(failed=1)
    assert Path("out/report.yaml").read_text() == whole
    assert "nonconformant" in Path("out/rerun/report.yaml").read_text()


def test_own_requirement_that_is_deselected_makes_the_verdict_partial(endings):
    run = endings("-k", "test_claimed")

    assert (run.report["verdict"], run.outcomes["END-2"]) == ("partial", "skipped")


def test_own_requirement_can_be_a_known_failure_and_so_can_what_it_blocks(endings):
    with Path("target.yaml").open("a") as target:
        target.write("knownFailures: {END-2: tracked}\n")

    run = endings("--spur-only=END-2,END-12")

    assert (run.ret, run.report["verdict"]) == (0, "nonconformant")
    assert [result["blockedBy"] for result in run.report["results"] if "blockedBy" in result] == ["END-2"]


@pytest.mark.parametrize(
    ("old", "new", "option", "message"),
    [
        ("@case(2)", "@case(1)", "-q", "both have the id END-1"),
        ("@case(2)", '@requirement("SPUR-2", source="")', "-q", "both have the id SPUR-2"),
        (
            "@case(2)",
            '@case(2, judges=["operater"])',
            "-q",
            "END-2: unknown component in `judges` 'operater'",
        ),
        ('feature="backups"', 'feature="backup"', "-q", "END-14: unknown `feature` 'backup'; did you mean"),
        ("", "", "--spur-only=END-41", "unknown requirement 'END-41'"),
    ],
)
def test_mistake_in_a_requirement_is_refused_by_name(endings, old, new, option, message):
    file = Path("test_endings.py")
    file.write_text(file.read_text().replace(old, new))

    run = endings(option)

    assert (run.ret, message in run.text) == (pytest.ExitCode.USAGE_ERROR, True), run.text


@pytest.mark.parametrize("through_environment", [False, True])
def test_option_s_value_outside_the_project_is_refused_if_it_loses_the_ini_file(
    project, pytester, tmp_path_factory, monkeypatch, through_environment
):
    project("endings")
    pytester.makeini("[pytest]\nspur_target = target.yaml")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    spaced = ["--spur-report", str(elsewhere)]
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(spaced) if through_environment else "")

    result = pytester.run(
        sys.executable, "-m", "pytest", "-kclaimed", *([] if through_environment else spaced)
    )

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([f"*write --spur-report={elsewhere}, with `=`*"])


@pytest.mark.cluster
def test_project_s_fixtures_and_tests_are_left_alone_and_leave_the_suites_alone(
    project, pytester, monkeypatch, on_shared_cluster
):
    project("own-names")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    only_two = "not conformance or chosen"
    pytester.makeini("[pytest]\nmarkers = chosen\naddopts = -p choose\npythonpath = .")
    pytester.makepyfile(
        choose="def pytest_itemcollected(item):\n"
        "    if item.name in ('test_labelled_nodes_are_registered', 'test_deleted_node_gets_no_pods'):\n"
        "        item.add_marker('chosen')"
    )

    result = pytester.runpytest_subprocess("--spur-target=reference", "-m", only_two)

    result.assert_outcomes(passed=3)


@pytest.mark.cluster
def test_coverage_can_be_measured_over_several_profiles(conform, on_shared_cluster):
    run = conform("--spur-only=SPUR-1,SCH-1", "--cov=.")

    assert (run.ret, run.outcomes["SPUR-1"], run.outcomes["SCH-1"]) == (0, "passed", "passed")


def test_windows_is_turned_away_before_anything_that_it_lacks_is_imported(pytester):
    script = """
        import sys, pytest
        from pytest_spurconform import cli
        from pytest_spurconform._base import errors
        sys.modules["fcntl"] = None
        errors.sys = type("Windows", (), {"platform": "win32"})
        print("exits", cli.main(["doctor"]), int(pytest.main(["--spur-target=reference"])))
    """

    result = pytester.runpython(pytester.makepyfile(script))

    result.stdout.fnmatch_lines(["exits 2 4"])
    result.stderr.fnmatch_lines(["*Windows is not supported; use WSL"] * 2)
