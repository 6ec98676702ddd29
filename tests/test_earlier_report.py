"""An earlier run's verdict never stands for this run."""

import sys
from pathlib import Path

import pytest
from reports import report, result

from pytest_spurconform.report import files
from pytest_spurconform.sweep import model, summary

DIES = "import os\ndef pytest_collection(): os._exit(1)"


@pytest.fixture
def verdicts_left_by(pytester):
    files.write(report(result("SPUR-1", "passed")), Path("out"))
    summary.write(model.read_report(Path(__file__).parent / "release-0.1.0/sweep/sweep.yaml"), Path("out"))
    pytester.makepyfile(test_own="")

    def run(arguments, conftest):
        pytester.makeconftest(conftest)
        pytester.runpytest_subprocess("--spur-report=out", *arguments.split())
        return {file.name for file in Path("out").glob("[!.]*")}

    return run


@pytest.mark.parametrize(
    ("arguments", "conftest"),
    [
        ("--spur-only=SPUR-1", DIES),
        ("test_own.py", DIES),
        ("--spur-target=gone.yaml", ""),
    ],
)
def test_run_that_ends_early_leaves_no_verdict(verdicts_left_by, arguments, conftest):
    assert verdicts_left_by(arguments, conftest) == {
        "sweep.yaml",
        "sweep.html",
        "sweep.md",
        "sweep-junit.xml",
    }


@pytest.mark.parametrize(
    ("arguments", "conftest"),
    [("--spur-sweep -n0", DIES), ("--spur-plan=gone.yaml", "")],
)
def test_sweep_that_ends_early_leaves_no_verdict(verdicts_left_by, arguments, conftest):
    assert verdicts_left_by(arguments, conftest) == {
        "report.yaml",
        "report.html",
        "junit.xml",
        "allure-results",
    }


@pytest.mark.parametrize("arguments", ["--collect-only", "--help", "--fixtures", "--spur-sweep --co"])
def test_a_look_leaves_the_reports_alone(verdicts_left_by, arguments):
    assert {"report.yaml", "sweep.yaml"} < verdicts_left_by(arguments, "")


def test_second_run_in_a_folder_is_refused_and_spoils_nothing(pytester, conform):
    second = [sys.executable, "-m", "pytest", "--spur-report=out", "--spur-only=SPUR-1"]
    pytester.makepyfile(
        test_own=f"""
        import subprocess
        from pytest_spurconform import requirement

        @requirement("SPUR-99", source="here")
        def test_starts_another():
            second = subprocess.run({second}, capture_output=True, text=True)
            assert (second.returncode, "another run is using" in second.stderr) == (4, True)
        """
    )

    assert conform("test_own.py").outcomes["SPUR-99"] == "passed"
    assert not list(Path("out").glob("*.lock"))
