"""`spurconform sweep`, as a user runs it."""

import re
import shlex
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from pytest_spurconform.profiles import registry

EXAMPLE = Path(__file__).parents[1] / "examples" / "kopf"
SAVED_PLAN = """
apiVersion: spurconform/v1
kind: SweepPlan
scenario: scheduler/test_pods_go_to_the_nodes_that_exist
component: scheduler
fault: gap
event: {resource: nodes, event: DELETED}
"""
COPIER_PLAN = {
    "apiVersion": "spurconform/v1",
    "kind": "SweepPlan",
    "scenario": "custom/test_edits",
    "component": "operator",
}
VIEW_FAULTS = [
    {"fault": "stale", "step": "the copy says final", "resource": "configmaps", "edit": 1, "side": "after"},
    {"fault": "hide", "step": "", "resource": "configmaps", "waits": 1},
    {"fault": "lag", "event": {"resource": "configmaps", "event": "MODIFIED"}},
    {"fault": "watch-error", "step": "the copy says draft", "resource": "configmaps"},
]


@pytest.fixture
def sweep(pytester, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(pytester.path / "job-summary"))

    def run(*arguments):
        result = pytester.run(
            sys.executable, "-m", "pytest_spurconform", "sweep", "--spur-report=out", *arguments
        )
        file = Path("out/sweep.yaml")
        result.report = yaml.safe_load(file.read_text()) if file.exists() else None
        result.text = "\n".join(result.outlines + result.errlines)
        assert "Traceback" not in result.text
        return result

    return run


def test_every_profile_has_a_scenario_and_no_conformance_run_collects_it(sweep, conform):
    listed = sweep("--collect-only").text

    assert listed.count("<SuiteModule scenarios.py>") == len(registry.profiles())
    assert "scenarios.py" not in conform("--spur-target=reference", "--collect-only").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--spur-budget=soon"], "--spur-budget: 'soon' is not a duration"),
        (["--spur-resume"], "holds no sweep to resume"),
        (["--spur-plan=nothing.yaml"], "cannot read nothing.yaml"),
        (["--spur-plan=plan.yaml", "--spur-profile=spur"], "unknown scenario 'scheduler/test_pods_go"),
        (["--spur-plan=plans"], "unknown component 'sheduler'; did you mean 'scheduler'"),
        (["--spur-only=SPUR-2"], "select scenarios with --spur-profile or -k"),
        (["-n2", "--spur-keep"], "leave out -n"),
        (["--"], "name the end-to-end test to run"),
        (["--", "./no-such-test"], "cannot run ./no-such-test"),
        (["--", "true"], "a command is swept against one profile"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(sweep, arguments, message):
    Path("plan.yaml").write_text(SAVED_PLAN)
    Path("plans").mkdir()
    Path("plans/typo.yml").write_text(SAVED_PLAN.replace("component: sc", "component: s"))

    result = sweep(*arguments)

    assert (result.ret, message in result.text) == (pytest.ExitCode.USAGE_ERROR, True), result.text


def test_help_lists_the_options(sweep):
    shown = sweep("--help").text

    assert [word for word in ("-- COMMAND", "--spur-budget", "--spur-strict") if word not in shown] == []


def test_scenario_that_fails_with_no_fault_is_not_green_and_not_a_finding(sweep, pytester):
    pytester.makepyfile(
        test_own="""
        import pytest

        @pytest.mark.spur_scenario
        @pytest.mark.spur_profile("spur")
        def test_nothing():
            pass
        """
    )

    result = sweep("test_own.py")

    assert (result.ret, result.report["findings"]) == (2, [])
    assert "uses no component" in result.report["scenarios"][0]["error"]
    assert (
        "of another build, target or options"
        in sweep("test_own.py", "--spur-resume", "--spur-timing-scale=2").text
    )


def test_rebuilt_program_is_not_credited_with_an_earlier_sweep(sweep, project, pytester):
    project("swept")
    pytester.makepyfile(test_own="import pytest\n@pytest.mark.spur_scenario\ndef test_nothing(): pass")
    options = ["test_own.py", "--spur-target=target.yaml"]
    sweep(*options)

    same = sweep(*options, "--spur-resume")
    Path("copier.py").write_text(f"{Path('copier.py').read_text()}\nprint('rebuilt')")
    rebuilt = sweep(*options, "--spur-resume")

    assert (same.ret, rebuilt.ret) == (2, pytest.ExitCode.USAGE_ERROR)
    assert "of another build, target or options" in rebuilt.text


@pytest.mark.cluster
def test_saved_plan_finds_its_mutant_and_passes_on_the_reference(sweep, on_shared_cluster):
    Path("plan.yaml").write_text(SAVED_PLAN)

    found = sweep("--spur-plan=plan.yaml", "--spur-mutant=relist-never-removes")

    [finding] = found.report["findings"]
    assert found.ret == 1
    assert "misses the 1st DELETED of nodes" in finding["summary"]
    assert "bound to the deleted Node" in finding["summary"]
    assert any(moment["kind"] == "fault" for moment in finding["timeline"])
    assert "bound to the deleted Node" in Path("out/sweep.html").read_text()

    assert "deletes Node" in Path("out/evidence/gap-665665d8/timeline.txt").read_text()
    assert ElementTree.parse("out/sweep-junit.xml").find(".//failure").get("message") == finding["summary"]
    assert "bound to the deleted Node" in Path("job-summary").read_text()
    assert found.outlines[-1].endswith("1 of 1 plans run, 1 with a verdict")

    mended = sweep(*(word for word in shlex.split(finding["replay"])[2:] if "--spur-mutant" not in word))

    assert (mended.ret, mended.report["scenarios"][0]["passed"]) == (0, 1)


@pytest.mark.cluster
def test_faults_in_the_view_fire_and_a_careful_operator_passes(sweep, project, on_shared_cluster):
    project("swept")
    Path("plans").mkdir()
    for number, keys in enumerate(VIEW_FAULTS):
        Path(f"plans/{number}.yaml").write_text(yaml.safe_dump(COPIER_PLAN | keys))

    result = sweep("scenario.py", "--spur-target=target.yaml", "--spur-plan=plans", "--spur-strict")

    assert (result.ret, result.report["scenarios"][0]["passed"]) == (0, len(VIEW_FAULTS)), result.text
    assert re.fullmatch(r"\d[\w.]+", result.report["implementation"]["version"])


@pytest.mark.cluster
def test_plan_that_stays_undecided_gives_exit_2(sweep, project, on_shared_cluster):
    project("swept")
    keys = {"fault": "error", "call": {"verb": "delete", "resource": "nodes"}}
    Path("plan.yaml").write_text(yaml.safe_dump(COPIER_PLAN | keys))

    result = sweep("scenario.py", "--spur-target=target.yaml", "--spur-plan=plan.yaml")

    assert (result.ret, len(result.report["scenarios"][0]["notFired"])) == (2, 1), result.text
    assert result.outlines[-1].startswith("inconclusive")


@pytest.mark.cluster
def test_fault_fires_at_a_call_that_comes_after_the_last_step(sweep, project, on_shared_cluster):
    project("swept")
    call = {"verb": "create", "group": "", "resource": "secrets", "subresource": ""}
    keys = {"scenario": "custom/test_ends_before_the_work_does", "fault": "error", "call": call}
    Path("plan.yaml").write_text(yaml.safe_dump(COPIER_PLAN | keys))

    result = sweep("scenario.py", "--spur-target=target.yaml", "--spur-var=bug=slow", "--spur-plan=plan.yaml")

    assert (result.ret, result.report["scenarios"][0]["passed"]) == (0, 1), result.text


@pytest.mark.cluster
def test_stale_view_is_one_that_the_build_had_caught_up_with(sweep, project, on_shared_cluster):
    project("swept")
    Path("plan.yaml").write_text(yaml.safe_dump(COPIER_PLAN | VIEW_FAULTS[0] | {"edit": 3, "side": "before"}))

    result = sweep(
        "scenario.py",
        "--spur-target=target.yaml",
        "--spur-var=bug=replaces-the-copy",
        "--spur-plan=plan.yaml",
    )

    assert result.ret == 1, result.text
    assert "Secret note" in result.report["findings"][0]["summary"]


@pytest.mark.cluster
def test_command_is_swept_and_its_hot_loop_is_a_known_finding(sweep, project, on_shared_cluster):
    project("swept")
    options = [
        "--spur-target=target.yaml",
        "--spur-var=bug=loops",
        "--spur-timing=reaction=2s",
        "--spur-budget=1s",
    ]

    result = sweep(*options, "--", sys.executable, "e2e.py")

    [finding] = result.report["findings"]
    assert finding["summary"] == "With no fault, operator writes configmaps in a hot loop."
    assert (result.ret, finding["known"]) == (0, "the next release has a predicate")
    assert "they change by themselves: ConfigMap.data.passed" in result.text


@pytest.mark.cluster
def test_kopf_example_is_swept_and_resumed_by_two_workers(sweep, pytester):
    shutil.copytree(EXAMPLE, pytester.path, dirs_exist_ok=True)
    options = ["--spur-budget=1s", "--spur-timing=recovery=3s"]

    first = sweep(*options)
    second = sweep(*options, "--spur-resume", "--spur-strict", "-n2")

    before, after = (result.report["scenarios"][0] for result in (first, second))
    assert (first.ret, second.ret) == (0, 2)
    assert first.outlines[-1].startswith("partial, 0 findings")
    assert "--spur-strict is not met" in second.text
    assert 0 < before["run"] < after["run"] < after["planned"] == after["run"] + after["leftOut"]
    assert "  1/" in first.text and "  1/" not in second.text
