"""What is written when a run does not go to plan. These requirements need no cluster."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_spurconform.report import files

CASES = '''
import os, pytest
from pytest_spurconform import requirement

@requirement("SPUR-98", source="here")
def test_first():
    """Passes."""

@requirement("SPUR-99", source="here")
@pytest.mark.parametrize("case", [1, 2])
def test_second(case):
    """Ends badly in its second case."""
    if case == 2:
        {ending}
'''
CTRL_C = """
import os

def pytest_runtest_logfinish(nodeid):
    if nodeid.endswith("[1]") and "PYTEST_XDIST_WORKER" not in os.environ:
        raise KeyboardInterrupt
"""


@pytest.mark.parametrize(
    ("conftest", "option", "outcome"),
    [("", "-n2", "failed"), (CTRL_C, "-n0", "skipped"), (CTRL_C, "-n1", "skipped")],
    ids=["xdist", "ctrl-c", "both"],
)
def test_every_format_has_one_entry_for_each_requirement(
    pytester, conform, monkeypatch, conftest, option, outcome
):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    pytester.makepyfile(test_cases=CASES.format(ending="assert False"), conftest=conftest)

    run = conform("test_cases.py", option)

    assert run.outcomes["SPUR-98"] == "passed"
    assert run.outcomes["SPUR-99"] == outcome
    entries = len(run.report["results"])
    assert entries == len(run.outcomes) == len(list(Path("out/allure-results").glob("*-result.json")))
    assert entries == len(ElementTree.parse("out/junit.xml").findall(".//testcase"))
    assert set(run.outcomes) <= set(re.findall(r"[A-Z]+-\d+", Path("out/report.html").read_text()))


def test_worker_that_dies_gives_an_error(pytester, conform):
    pytester.makepyfile(test_cases=CASES.format(ending="os._exit(1)"))

    run = conform("test_cases.py", "-n1", "--max-worker-restart=0")

    assert (run.outcomes["SPUR-99"], run.report["verdict"]) == ("error", "inconclusive")


@pytest.mark.parametrize(
    ("ending", "verdict"), [("raise NotApplicable('no Lease')", "conformant"), ("pytest.skip()", "partial")]
)
def test_fault_that_cannot_happen_leaves_the_verdict_whole(pytester, conform, ending, verdict):
    cases = CASES.format(ending=ending).replace("SPUR-", "OWN-")
    pytester.makepyfile(test_cases=f"from pytest_spurconform.testing.requirement import NotApplicable{cases}")

    target = {"apiVersion": "spurconform/v1", "kind": "Target"}
    target["implementation"] = {"organization": "tests", "project": "own", "version": "1"}
    target["profiles"] = {"custom": {"components": {"operator": {"command": ["true"]}}}}
    pytester.makefile(".yaml", target=json.dumps(target))

    run = conform("test_cases.py", "--spur-target=target.yaml")

    assert run.report["verdict"] == verdict == files.read(Path("out")).verdict
