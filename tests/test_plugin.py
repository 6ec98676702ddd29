import json
import os
import sys

import pytest

from pytest_spurconform import cli


def spur_with(pytester, **operator):
    """A target whose Spur operator is the given build, beside the reference controller."""
    target = {"extends": "reference", "profiles": {"spur": {"components": {"operator": operator}}}}
    pytester.makefile(".yaml", target=json.dumps(target | {"implementation": {"project": "mine"}}))
    return "--spur-target=target.yaml", "--spur-profile=spur"


def test_unrelated_run_is_left_alone(pytester):
    pytester.makepyfile("""
        import sys, pytest

        @pytest.mark.conformance
        def test_mine(request):
            assert not {"kubernetes", "grpc", "pydantic", "aiohttp"} & sys.modules.keys()
            with pytest.raises(pytest.FixtureLookupError):
                request.getfixturevalue("nodes")
    """)

    pytester.runpytest_subprocess("-m", "conformance").assert_outcomes(passed=1)
    assert not (pytester.path / "spurconform-report").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--spur-target=sprur", "unknown preset 'sprur'; did you mean 'spur'?"),
        ("--spur-target=gone.yaml", "gone.yaml does not exist"),
        ("--spur-profile=spurs", "unknown profile 'spurs'; did you mean 'spur'?"),
        ("--spur-only=SPURR-12", "unknown requirement 'SPURR-12'; did you mean 'SPUR-12'?"),
        ("--spur-mutant=leave-pods", "unknown mutant 'leave-pods'; did you mean 'leaves-pods'?"),
        ("--spur-timing=hartbeat=1", "did you mean 'heartbeat'?"),
        ("--spur-timing-scale=0", "must be above zero"),
        ("--spur-k8s=latest", "not a Kubernetes version"),
        ("--spur-edition=0", "'0' is not an edition; this release has 1, 2, 3"),
        ("--spur-var=x", "not NAME=VALUE"),
        ("--spur-cluster=existing", "never falls back to your current context"),
        ("--spur-context=prod", "goes with --spur-cluster existing"),
    ],
)
def test_bad_option_stops_the_run_with_one_message(conform, option, message):
    result = conform(option)

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.text


@pytest.mark.parametrize(
    ("options", "env", "message"),
    [
        (["--spur-target=spur"], {"PATH": os.defpath}, "needs the program spurctld"),
        (["--spur-bin-dir=."], {}, "lacks the executable etcd"),
        (
            ["--spur-k8s=1.3"],
            {"SPURCONFORM_CONDA_CHANNEL": "file:///nowhere"},
            "cannot download kubernetes-server",
        ),
        (["--spur-cluster=kind"], {"PATH": "/nowhere"}, "kind needs a container engine"),
    ],
    ids=["program", "binaries", "download", "engine"],
)
def test_run_that_cannot_start_is_inconclusive_and_says_why_once(conform, monkeypatch, options, env, message):
    for name, value in env.items():
        monkeypatch.setenv(name, value)

    result = conform("--spur-profile=spur", *options)

    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert result.report["verdict"] == "inconclusive"
    assert {one["outcome"] for one in result.report["results"] if "unclaimedFeature" not in one} == {"error"}
    assert result.text.partition("short test summary")[0].count(message) == 1


def test_requirement_with_two_cases_says_once_why_it_cannot_start(conform):
    result = conform("--spur-only=SPUR-8", "--spur-bin-dir=.")

    assert "2 errors" in result.text
    assert result.text.partition("short test summary")[0].count("lacks the executable etcd") == 1


@pytest.mark.cluster
def test_failure_reads_in_order_and_leaves_the_next_test_alone(conform):
    result = conform("--spur-mutant=never-reregisters", "--spur-only=SPUR-2", "--spur-only=spur-5")

    result.stdout.fnmatch_lines(
        [
            "SPUR-2: A node that the controller has forgotten is registered again.",
            "fault: * is removed from the controller",
            "proof: *DeregisterNode answered OK",
            "expected: * is registered again *",
            "observed: *NOT_FOUND * no RegisterAgent*",
            "example: *bug of this kind, https://github.com/ROCm/spur/issues/809",
            "rerun: *--spur-mutant=never-reregisters --spur-only=SPUR-2",
        ],
        consecutive=True,
    )
    assert [result.outcomes[id] for id in ("SPUR-1", "SPUR-2", "SPUR-5")] == ["skipped", "failed", "passed"]
    assert result.report["verdict"] == "nonconformant"
    assert result.report["kubernetes"]["version"].startswith("v1.34.")

    again = conform("--spur-profile=spur", "--lf")
    assert {id: outcome for id, outcome in again.outcomes.items() if outcome != "skipped"} == {
        "SPUR-2": "passed"
    }
    assert again.report["verdict"] == "partial"


@pytest.mark.cluster
def test_known_failure_keeps_ci_green_and_one_that_passes_is_flagged(pytester, conform):
    pytester.makefile(".yaml", target="extends: reference\nknownFailures: {SPUR-1: old, SPUR-2: tracked}")

    result = conform(
        "--spur-target=target.yaml", "--spur-mutant=never-reregisters", "--spur-only=SPUR-1,SPUR-2"
    )

    assert (result.ret, result.report["verdict"]) == (pytest.ExitCode.OK, "nonconformant")
    result.stdout.fnmatch_lines(["SPUR-2 *failed*tracked*", "SPUR-1 *passed*now passes*"])


@pytest.mark.cluster
def test_build_is_not_blamed_for_a_label_that_the_test_held_back_too_long(conform):
    result = conform("--spur-only=SPUR-11", "--spur-timing=late-label=1m")

    assert result.outcomes["SPUR-11"] == "error"
    assert "the agent was free to refuse" in result.text


@pytest.mark.cluster
def test_vendor_gets_no_credit_for_the_references_parts(pytester, conform):
    own = [sys.executable, "-m", "pytest_spurconform.reference", "operator"]

    result = conform(*spur_with(pytester, command=own), "--spur-only=SPUR-1,SPUR-10")

    assert (result.outcomes["SPUR-1"], result.outcomes["SPUR-10"]) == ("passed", "not-applicable")
    origins = {part["name"]: part["origin"] for part in result.report["profiles"][0]["components"]}
    assert origins == {"controller": "reference", "operator": "mine"}


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo bad flag; exit 3", "keeps exiting*status 3*"),
        ("echo bad flag; sleep 600", "*waiting for 1 ready replica of operator*"),
        ("yes bad flag", "*waiting for 1 ready replica of operator*"),
    ],
    ids=["exits", "hangs", "floods"],
)
def test_component_that_never_gets_ready_passes_nothing(pytester, conform, script, message):
    result = conform(*spur_with(pytester, command=["sh", "-c", script]), "--spur-timing=startup=10", "-n0")

    assert set(result.outcomes.values()) == {"error", "not-applicable"}
    result.stdout.fnmatch_lines([f"*{message}", "*| bad flag"])
    assert sum(file.stat().st_size for file in pytester.path.rglob("*")) < 2_000_000


def test_doctor_names_each_problem_and_its_mend(monkeypatch, capsys):
    monkeypatch.setenv("PATH", os.defpath)

    assert cli.main(["doctor", "--spur-target=spur"]) == 1
    assert capsys.readouterr().out.count("put it on PATH") == 2
    assert cli.main(["doctor"]) == 0
