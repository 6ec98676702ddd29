"""The scripts behind the workflow and the action, with a stand-in for the command that they call."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOW = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text())
REUSABLE = yaml.safe_load((ROOT / ".github/workflows/conformance.yml").read_text())
STAND_IN = f"""#!{sys.executable}
import json, sys
print(json.dumps(sys.argv[1:]), file=open("calls", "a"))
print("the table")
sys.exit("--spur-k8s=1.32" in sys.argv)
"""


@pytest.fixture
def action(tmp_path):
    """Runs the action's own step as a runner would. Returns the process and the commands that it ran."""
    (tmp_path / "stand-in").write_text(STAND_IN)
    (tmp_path / "stand-in").chmod(0o755)
    (tmp_path / "calls").touch()
    (step,) = (step for step in ACTION["runs"]["steps"] if "env" in step)

    def run(**given):
        inputs = {name: given.get(name, spec.get("default")) for name, spec in ACTION["inputs"].items()}
        values = {f"${{{{ inputs.{name} }}}}": value for name, value in inputs.items()}
        env = os.environ | {name: values.get(expression, "") for name, expression in step["env"].items()}
        env |= {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_STEP_SUMMARY": "summary",
            "SPURCONFORM": "./stand-in",
        }
        done = subprocess.run(
            ["bash", "-ec", step["run"]], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        return done, [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]

    return run


def test_inputs_arrive_as_data(action, tmp_path):
    odd = "a b; $(touch ran) `touch ran` * '"

    done, (run, _) = action(
        target=odd, variables=f"one={odd}\r\n\n two=2\n", arguments="-x\n", kubernetes="1.35"
    )

    assert done.returncode == 0
    assert run[:5] == ["run", f"--spur-target={odd}", f"--spur-var=one={odd}", "--spur-var=two=2", "-x"]
    assert run[5:7] == ["--spur-cluster=kind", "--spur-k8s=1.35"]
    assert not (tmp_path / "ran").exists()


def test_edition_reaches_the_run(action):
    _, (run, _) = action(target="reference", edition="1", kubernetes="1.35")

    assert "--spur-edition=1" in run


def test_failed_version_stops_neither_the_others_nor_the_summary(action, tmp_path):
    done, calls = action(target="reference", cluster="local")

    assert [call[0] for call in calls] == ["run"] * 4 + ["report"]
    assert done.returncode == 1
    table, failure = (tmp_path / "summary").read_text().split("### ❌ The step failed")
    assert (table.strip(), failure.strip()) == ("the table", "failed on local: 1.32")


@pytest.mark.parametrize("bad", [{"kubernetes": "1.34 latest"}, {"cluster": "minikube"}, {"target": ""}])
def test_bad_input_runs_nothing_and_shows_in_the_summary(action, bad, tmp_path):
    done, calls = action(**{"target": "reference"} | bad)

    assert done.returncode != 0
    assert not calls
    assert re.search("not a version|usage|target is empty", (tmp_path / "summary").read_text())


def test_target_is_by_default_the_one_that_init_writes(action):
    _, (run, _) = action(kubernetes="1.35")

    assert "--spur-target=target.yaml" in run


def as_step(folder, script):
    env = os.environ | {"GITHUB_STEP_SUMMARY": "summary"}
    argv = [ROOT / "ci/step", "bash", "-c", script]
    return subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("status", [0, 3])
def test_runner_obeys_nothing_that_a_step_prints(tmp_path, status):
    done = as_step(tmp_path, f"echo ::warning::out; printf ::warning::err >&2; exit {status}")

    first, *printed, last = done.stdout.splitlines()
    token = first.removeprefix("::stop-commands::")
    assert (done.returncode, done.stderr) == (status, "")
    assert (printed, last) == (["::warning::out", "::warning::err"], f"::{token}::")
    assert (tmp_path / "summary").exists() == bool(status)
    assert token not in as_step(tmp_path, "true").stdout


def test_errors_in_the_summary_are_short_and_no_markup(tmp_path):
    as_step(tmp_path, r"(seq 500000; printf '```\n# one\r<b>two</b>\n') >&2; exit 1")

    summary = (tmp_path / "summary").read_text()
    _, *lines = filter(None, summary.splitlines())
    assert len(summary) < 20_000
    assert lines[-3:] == ["    ```", "    # one", "    <b>two</b>"]
    assert all(line.startswith("    ") for line in lines)


@pytest.mark.parametrize(("status", "warns"), [(0, False), (1, True)])
def test_action_allows_user_namespaces_or_says_what_is_lost(tmp_path, status, warns):
    (step,) = (step for step in ACTION["runs"]["steps"] if "github-hosted" in step.get("if", ""))
    (tmp_path / "sudo").write_text(f'#!/bin/sh\necho "$@"\nexit {status}\n')
    (tmp_path / "sudo").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "GITHUB_ACTION_PATH": str(ROOT)}

    said = subprocess.check_output(["bash", "-ec", step["run"]], env=env, text=True)

    assert "kernel.apparmor_restrict_unprivileged_userns=0" in said
    assert ("::warning::" in said) == warns


def test_every_kind_cell_has_a_pinned_node_image():
    cells = json.loads(subprocess.check_output([ROOT / "ci/matrix", "list"]))
    pinned = yaml.safe_load((ROOT / "manifests/kind/node-images.yaml").read_text())

    assert {cell["cluster"] for cell in cells} == {"local", "kind"}
    assert {cell["kubernetes"] for cell in cells if cell["cluster"] == "kind"} <= pinned.keys()


def test_no_expression_is_pasted_into_a_script_and_nothing_may_write():
    jobs = [*WORKFLOW["jobs"].values(), *REUSABLE["jobs"].values(), ACTION["runs"]]

    assert not [step for job in jobs for step in job["steps"] if "${{" in step.get("run", "")]
    assert WORKFLOW["permissions"] == REUSABLE["permissions"] == {"contents": "read"}
    assert not any("permissions" in job for job in jobs)


def jobs(*inputs):
    env = os.environ | {"GITHUB_OUTPUT": "/dev/stdout"}
    return subprocess.run([ROOT / "ci/jobs", *inputs], env=env, capture_output=True, text=True)


def test_reusable_workflow_has_a_job_for_each_version_and_shard():
    listed = json.loads(jobs("kind", "1.30, 1.34\n", "2").stdout.removeprefix("jobs="))

    assert [tuple(job.values()) for job in listed] == [("1.30", 1), ("1.30", 2), ("1.34", 1), ("1.34", 2)]
    assert len(json.loads(jobs("local", "", "1").stdout.removeprefix("jobs="))) == 4


@pytest.mark.parametrize(
    "bad", [("k3s", "", "1"), ("kind", "new", "1"), ("kind", "", "0"), ("kind", "", "999")]
)
def test_reusable_workflow_refuses_bad_input(bad):
    done = jobs(*bad)

    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)


def test_reusable_workflow_gives_the_action_only_inputs_that_it_has():
    [step] = [step for step in REUSABLE["jobs"]["run"]["steps"] if step.get("uses") == "./.spurconform"]

    assert step["with"].keys() <= ACTION["inputs"].keys()


def test_every_job_of_the_reusable_workflow_takes_the_same_suite():
    for job in REUSABLE["jobs"].values():
        [given] = [step["with"] for step in job["steps"] if "repository" in step.get("with", {})]

        assert given["repository"] == "${{ inputs.suite || job.workflow_repository }}"
        assert given["ref"] == "${{ inputs.ref || job.workflow_sha }}"
