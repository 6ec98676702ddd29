"""Verdicts that selfcheck cannot show: of builds that must pass, be blocked, or merely not pass."""

import sys
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.cluster

REWATCHING = Path(__file__).parent / "programs/rewatching_operator.py"


@pytest.fixture
def results(pytester):
    def run(*arguments, profiles=None):
        if profiles:
            vendor = {"organization": "Acme", "project": "build", "version": "1"}
            target = {"extends": "reference", "implementation": vendor, "profiles": profiles}
            (pytester.path / "target.yaml").write_text(yaml.safe_dump(target))
            arguments += ("--spur-target=target.yaml",)
        pytester.run(sys.executable, "-m", "pytest_spurconform", "run", "--spur-report=out", *arguments)
        report = yaml.safe_load((pytester.path / "out/report.yaml").read_text())
        return {result["id"]: result for result in report["results"]}

    return run


@pytest.mark.parametrize(
    ("when", "outcome", "said"),
    [
        ("often", "error", "happened to list Nodes again"),
        ("slowly", "failed", "no RegisterAgent"),
        ("once", "failed", "no RegisterAgent"),
        ("on-refusal", "passed", ""),
    ],
)
def test_a_watch_from_no_version_counts_only_as_an_answer_to_each_refusal(results, when, outcome, said):
    operator = {
        "command": ["${python}", str(REWATCHING), when, "operator"],
        "timings": {"heartbeat": "200ms"},
    }

    result = results("--spur-only=SPUR-2", profiles={"spur": {"components": {"operator": operator}}})[
        "SPUR-2"
    ]

    assert result["outcome"] == outcome, result
    assert said in result.get("reason", "") + result.get("observed", "")


@pytest.mark.parametrize(
    ("arguments", "outcome"),
    [
        (["--spur-timing-scale=10"], "passed"),
        (["--spur-timing=late-label=1ms", "--spur-mutant=impatient-lookup"], "failed"),
    ],
    ids=["large-scale", "tiny-delay"],
)
def test_timings_do_not_change_the_verdict_on_a_late_label(results, arguments, outcome):
    result = results("--spur-only=SPUR-11", *arguments)["SPUR-11"]

    assert result["outcome"] == outcome, result


def test_a_busy_machine_does_not_lengthen_the_delay_of_the_label(results, pytester):
    pytester.makepyfile(
        busy="""
        from pytest_spurconform.history import waiter

        waiter.stalled_seconds = lambda stalls, start, end: 0.95 * (end - start)
        """
    )

    result = results("--spur-only=SPUR-11", "-p", "busy")["SPUR-11"]

    assert result["outcome"] == "passed", result


def test_an_operator_that_never_recovers_is_not_blamed_for_stale_resources(results):
    result = results("--spur-only=SPUR-4", "--spur-mutant=never-reregisters")["SPUR-4"]

    assert (result["outcome"], result["blockedBy"]) == ("failed", "SPUR-2")


def test_a_worker_is_not_blamed_for_its_controller(results):
    found = results("--spur-only=SUB-2,SUB-5", "--spur-mutant=active-while-unready")

    assert [found[id]["outcome"] for id in ("SUB-2", "SUB-5")] == ["passed", "passed"]


@pytest.mark.parametrize("mutant", ["ignores-unknown-fields", "silent-about-file"])
def test_core_asks_for_no_log_line_and_allows_unknown_fields(results, mutant):
    worker = {
        "command": ["${python}", "-m", "pytest_spurconform.reference", "worker"],
        "env": {"SPURCONFORM_MUTANT": mutant},
        "timings": {"notice": "1s"},
    }

    found = results(
        "--spur-only=SUB-5", profiles={"substrate": {"features": [], "components": {"worker": worker}}}
    )

    assert found["SUB-5"]["outcome"] == "passed", found["SUB-5"]
