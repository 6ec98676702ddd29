"""Trying the features that a target does not claim. These requirements need no cluster."""

from pathlib import Path

import pytest

TARGET = """
apiVersion: spurconform/v1
kind: Target
implementation: {organization: Example, project: mine, version: "1"}
variables: {password: open-sesame-42}
profiles:
  custom:
    components:
      operator: {command: ["true"]}
"""
CASES = """
import os, pytest
from pytest_spurconform import HarnessError, requirement

@pytest.fixture
def broken_setup():
    raise HarnessError("no set-up")

@pytest.fixture
def broken_teardown():
    yield
    raise HarnessError("no teardown")

def unclaimed(id):
    return requirement(id, source="a/b#5", feature="heals")

@unclaimed("MY-1")
def test_passes():
    open("order", "a").write("tried ")

@unclaimed("MY-2")
@pytest.mark.parametrize("case", [1, 2, 3])
def test_fails(case):
    assert case != 2, "it said " + "open-" + "sesame-42"

@unclaimed("MY-3")
def test_setup(broken_setup): pass

@unclaimed("MY-4")
def test_teardown(broken_teardown): pass

@requirement("MY-5", source="a/b#6")
def test_core():
    open("order", "a").write("core ")
"""
DIES = """
@unclaimed("MY-6")
def test_dies(): os._exit(1)
"""


@pytest.fixture
def run(pytester, conform):
    def run(*arguments, more=""):
        pytester.makefile(".yaml", target=TARGET)
        pytester.makepyfile(test_cases=CASES + more)
        result = conform("--spur-target=target.yaml", *arguments)
        result.tried = {one["id"]: one["tried"] for one in result.report["results"] if "tried" in one}
        return result

    return run


def test_unclaimed_requirements_are_named_and_do_not_run(run):
    result = run()

    assert (result.ret, result.report["verdict"], result.tried) == (0, "conformant", {})
    assert Path("order").read_text() == "core "
    result.stdout.fnmatch_lines(["Not claimed, *: heals (MY-1, MY-2, MY-3, MY-4).", "--spur-try-unclaimed *"])


def test_trying_them_shows_each_ending_and_changes_neither_verdict_nor_status(run):
    result = run("--spur-try-unclaimed", "-x")

    assert (result.ret, result.report["verdict"]) == (0, "conformant")
    result.assert_outcomes(passed=1, skipped=6)
    assert {result.outcomes[id] for id in result.tried} == {"not-applicable"}
    assert [one["outcome"] for one in result.tried.values()] == ["passed", "failed", "error", "error"]
    assert "it said [redacted-" in result.tried["MY-2"]["detail"]
    assert Path("order").read_text() == "core tried "
    result.stdout.fnmatch_lines(["heals * did not hold (MY-1 passed, MY-2 failed, *"])


def test_worker_that_dies_in_one_changes_neither(run):
    result = run("--spur-try-unclaimed", "-n1", more=DIES)

    assert (result.ret, result.report["verdict"]) == (0, "conformant")
    assert result.tried["MY-6"]["outcome"] == "error"
