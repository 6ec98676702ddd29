import pytest

from pytest_spurconform import Mutant
from pytest_spurconform.profiles import registry
from pytest_spurconform.report.model import Evidence, Moment, Result
from pytest_spurconform.run import selfcheck

MUTANT = Mutant("m", "", {"SPUR-1": "0 CPUs"})
IDLE = Mutant("idle", "", {}, does_nothing=True)


def result(outcome, *judgements, **more):
    moments = [Moment(seconds=0, lane="test", kind="step", text=text, sources=at) for text, at in judgements]
    evidence = Evidence(timeline=moments)
    return Result(id="SPUR-1", profile="spur", level="core", outcome=outcome, evidence=evidence, **more)


@pytest.mark.parametrize(
    ("mutant", "ending", "finding"),
    [
        (MUTANT, result("failed", observed="it has 0 CPUs"), "caught"),
        (MUTANT, result("failed", observed="something else"), "WRONG REASON"),
        (MUTANT, result("failed", observed="it has 0 CPUs", blocked_by="SPUR-2"), "BLOCKED"),
        (MUTANT, result("error", observed="it has 0 CPUs"), "ERROR"),
        (MUTANT, result("passed"), "SURVIVED"),
        (IDLE, result("failed", blocked_by="SPUR-2"), "caught"),
        (IDLE, result("error"), "ERROR"),
        (IDLE, result("passed"), "SURVIVED"),
    ],
)
def test_only_a_failure_for_the_stated_reason_is_a_catch(mutant, ending, finding):
    check = selfcheck.of_mutant(mutant, ending)

    assert (check.finding, check.is_problem) == (finding, finding != "caught")


def test_requirement_with_no_mutant_is_a_problem():
    assert [check.requirement for check in selfcheck.unguarded(["SPUR-1", "SPUR-2"], [MUTANT, IDLE])] == [
        "SPUR-2"
    ]


def test_judgement_at_which_no_mutant_failed_is_a_problem():
    first = ("it starts", ["suite:1", "driver:10"])
    second = ("it ends", ["suite:2", "driver:20"])
    third = ("it stays so", ["suite:2", "driver:30"])
    passed = [result("passed", first, second, third)]
    caught = [
        result("failed", first, second, expected="it ends, within 1 s"),
        result("failed", first, expected="assert 1 == 2"),
    ]

    def unproven(**scope):
        return [check.detail.partition(": ")[0] for check in selfcheck.never_failed(passed, caught, **scope)]

    assert unproven(in_drivers=True) == ["suite:1", "driver:10", "driver:30"]
    assert unproven(in_drivers=False) == ["suite:1"]


@pytest.mark.parametrize("profile", ["spur", "nodewright", "substrate", "scheduler", "kueue"])
def test_shipped_profile_has_a_mutant_that_does_nothing(profile):
    assert any(mutant.does_nothing for mutant in registry.get(profile).all_mutants())
