"""What `spurconform` takes from the project in which it is run, and what it leaves."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from pytest_spurconform import cli
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform.plugin import project
from pytest_spurconform.report import files
from pytest_spurconform.run.config import RunConfig

HOSTILE_INI = "[pytest]\naddopts = -m unit --no-such-plugin --spur-bin-dir .\npython_functions = check_*\n"
CUSTOM = {"custom": {"components": {"operator": {"command": ["true"]}}}}


def write_target(name="target.yaml", **more):
    Path(name).write_text(json.dumps({"extends": "reference", **more}))


@pytest.fixture
def spurconform(pytester):
    return lambda *words: pytester.run(sys.executable, "-m", "pytest_spurconform", *words)


def test_run_and_its_rerun_line_take_the_target_and_none_of_the_settings(pytester, spurconform):
    pytester.makeini(HOSTILE_INI)
    pytester.makeconftest("import not_installed")
    write_target(ignoredFields=["Pod.status"], knownFailures={"OP-2": "tracked"})

    first = spurconform("run", "--spur-only=OP-1")

    first.stdout.fnmatch_lines(["*lacks the executable etcd*", "target: target.yaml"])
    first.stdout.fnmatch_lines(["with *operator ignoredFields: Pod.status; operator knownFailures: OP-2"])
    whole = files.read(Path("spurconform-report"))
    [rerun] = filter(None, (result.rerun for result in whole.results))
    spurconform(*shlex.split(rerun)[1:]).assert_outcomes(errors=1)
    assert files.read(Path("spurconform-report")) == whole


def test_sweep_takes_the_target_and_none_of_the_settings(pytester, spurconform):
    pytester.makeini(HOSTILE_INI)
    write_target()

    result = spurconform("sweep", "--collect-only")

    assert result.ret == 0
    result.stdout.fnmatch_lines(["spurconform: the target is target.yaml"])


def test_spur_target_wins_over_the_file_beside_it(pytester, monkeypatch, capsys):
    pytester.makepyprojecttoml('[tool.pytest.ini_options]\nspur_target = "named.yaml"')
    write_target("named.yaml", kubernetes="none")
    monkeypatch.chdir(pytester.mkdir("below"))
    write_target()

    assert project.default_target() == str(pytester.path / "named.yaml")
    assert cli.main(["doctor"]) == 1
    assert "'none' is not a Kubernetes version" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "name", "content", "is_used"),
    [
        ([], "conftest.py", "", False),
        (["--alluredir", "tests"], "tests/result.json", "", False),
        (["tests"], "tests/test_own.py", "", True),
        (["--spur-cluster", "pytest-kind"], "conftest.py", "", True),
        ([], "tests/conftest.py", "def pytest_spurconform_substrate_adapter(): ...", True),
        ([], "target.yaml", json.dumps({"extends": "reference", "profiles": CUSTOM}), True),
    ],
)
def test_settings_are_used_when_the_run_needs_the_projects_code(
    pytester, monkeypatch, words, name, content, is_used
):
    pytester.mkdir("tests")
    Path(name).write_text(content)
    monkeypatch.setattr(pytest, "main", lambda words: "--noconftest" not in words)

    assert project.run_pytest("--spur-suites", words) == is_used


@pytest.mark.parametrize("patterns", [["*"], ["*.*"], ["Pod", "*.spec", "*.status.*", "*.data"]])
def test_patterns_that_leave_nothing_to_compare_are_refused(pytester, patterns):
    write_target(ignoredFields=patterns)

    with pytest.raises(HarnessError, match="leaves nothing to compare"):
        RunConfig(Options(target="target.yaml"))


@pytest.mark.parametrize(
    "words",
    [
        ["doctor"],
        ["run", "--collect-only", "--color=yes", "--spur-target=../a\x1b[2J\x1b[8m/target.yaml"],
        ["report", "\x1b[2J"],
    ],
)
def test_control_characters_do_not_reach_the_terminal(pytester, spurconform, monkeypatch, words):
    monkeypatch.chdir(pytester.mkdir("a\x1b[2J\x1b[8m"))
    write_target(implementation={"project": "b\x1b[2J"})

    result = spurconform(*words)

    shown = result.stdout.str() + result.stderr.str()
    assert "\ufffd[2J" in shown
    assert "\x1b[2J" not in shown
    assert "\x1b[8m" not in shown
