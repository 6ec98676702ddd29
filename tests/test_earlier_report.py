"""An earlier run's verdict never stands for this run."""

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
        ("--spur-cluster=knid", ""),
        ("--no-such-option", ""),
        ("--spur-only=SPUR-1", "import no_such_module"),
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
    [("--spur-sweep -n0", DIES), ("--spur-plan=gone.yaml", ""), ("--spur-sweep --spur-k8s=new", "")],
)
def test_sweep_that_ends_early_leaves_no_verdict(verdicts_left_by, arguments, conftest):
    assert verdicts_left_by(arguments, conftest) == {
        "report.yaml",
        "report.html",
        "junit.xml",
        "allure-results",
    }


@pytest.mark.parametrize(
    "arguments", ["--collect-only", "--help", "--fixtures", "--spur-sweep --co", "--co --no-such-option"]
)
def test_a_look_leaves_the_reports_alone(verdicts_left_by, arguments):
    assert {"report.yaml", "sweep.yaml"} < verdicts_left_by(arguments, "")
