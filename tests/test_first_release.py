"""What was written for release 0.1.0, or by it, still works. Nothing under release-0.1.0/ may be edited."""

import shutil
from pathlib import Path

import pytest

import pytest_spurconform
from pytest_spurconform import cli
from pytest_spurconform._base.options import Options
from pytest_spurconform.engine import saved_plans
from pytest_spurconform.report import files
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.sweep import model

RELEASE = Path(__file__).parent / "release-0.1.0"
NEVER_FIRES = """
def test_fault_that_never_fires(components):
    components["operator"].api.fail(500, resource="secrets")
"""


@pytest.mark.cluster
def test_kopf_example_passes_and_a_fault_that_never_fires_is_an_error(pytester, on_shared_cluster):
    shutil.copytree(RELEASE / "kopf", pytester.path, dirs_exist_ok=True)
    pytester.makepyfile(test_vacuous=NEVER_FIRES)

    result = pytester.runpytest_subprocess()

    result.assert_outcomes(passed=7, errors=1)
    result.stdout.fnmatch_lines(["*a fault never fired*answers 500 to requests with resource=secrets*"])


@pytest.mark.parametrize("file", sorted(RELEASE.glob("targets/*.yaml")), ids=lambda file: file.name)
def test_target_file_opens(file):
    assert RunConfig(Options(target=str(file))).profiles


def test_report_sweep_and_plans_open():
    report = files.read(RELEASE / "report.yaml")

    assert (report.verdict, report.edition) == ("nonconformant", 1)
    assert cli.main(["report", str(RELEASE / "report.yaml")]) == 0
    assert model.read_report(RELEASE / "sweep" / "sweep.yaml").findings
    assert len(saved_plans.load([RELEASE / "sweep" / "plans"])) == 3


def test_its_names_are_still_public():
    names = ["requirement", "HarnessError", "Nonconformance", "SubstrateAdapter", "WorkerRecord"]

    assert {*names, "GrpcSubstrateAdapter"} <= set(pytest_spurconform.__all__)
