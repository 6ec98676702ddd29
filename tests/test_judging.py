import pytest

from pytest_spurconform import HarnessError, Nonconformance
from pytest_spurconform.commands import selfcheck
from pytest_spurconform.mutants import Mutant
from pytest_spurconform.observe.deadlines import Timings
from pytest_spurconform.observe.judge import Judge
from pytest_spurconform.report.model import Result


@pytest.fixture
def judge():
    return Judge(Timings({"reaction": 0.05, "forever": 3600}))


def test_waiting_in_vain_is_an_error_and_expecting_in_vain_a_failure(judge):
    with pytest.raises(HarnessError, match=r"0.05 s \(reaction\) waiting for rain; last seen: sun"):
        judge.wait_for("rain", lambda: None, observed=lambda: "sun")
    with pytest.raises(Nonconformance, match="observed: sun"):
        judge.expect("rain", lambda: None, observed=lambda: "sun")


def test_giving_up_early_still_lets_the_probe_have_the_last_word(judge):
    assert judge.expect("rain", lambda: "wet", judge.timings["forever"], give_up=lambda: True) == "wet"
    with pytest.raises(Nonconformance):
        judge.expect("rain", lambda: None, judge.timings["forever"], give_up=lambda: True)


def test_quiet_window_needs_its_rounds_to_be_seen(judge):
    judge.expect_never("no rain", lambda: None, judge.timings["forever"], until=("dusk", lambda: True))
    with pytest.raises(HarnessError, match="waiting for dusk"):
        judge.expect_never("no rain", lambda: None, judge.timings["reaction"], until=("dusk", lambda: False))
    with pytest.raises(Nonconformance, match="a drop"):
        judge.expect_never(
            "no rain", lambda: "a drop", judge.timings["forever"], until=("dusk", lambda: True)
        )


MUTANT = Mutant("m", "spur", "", {"SPUR-1": "0 CPUs"})


@pytest.mark.parametrize(
    ("outcome", "observed", "finding"),
    [
        ("failed", "it has 0 CPUs", "caught"),
        ("failed", "something else", "WRONG REASON"),
        ("error", "it has 0 CPUs", "ERROR"),
        ("passed", None, "SURVIVED"),
    ],
)
def test_selfcheck_counts_only_a_failure_for_the_stated_reason(outcome, observed, finding):
    result = Result(id="SPUR-1", profile="spur", level="core", outcome=outcome, observed=observed)

    assert selfcheck.judge(MUTANT, result).finding == finding


def test_selfcheck_notices_a_requirement_with_no_mutant():
    assert [row.requirement for row in selfcheck.unguarded(["SPUR-1", "SPUR-2"], [MUTANT])] == ["SPUR-2"]
