import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform import HarnessError, Nonconformance
from pytest_spurconform._base.timings import Timings
from pytest_spurconform.cli import selfcheck
from pytest_spurconform.history.records import Call
from pytest_spurconform.oracles.stalls import stalled_seconds
from pytest_spurconform.profiles.shipped import Mutant
from pytest_spurconform.report.model import Result
from pytest_spurconform.testing.judge import Judge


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


def read(began, ended, *, faulted=False, **facts):
    return Call("replica", began, {"verb": "get", "name": "lease", **facts}, ended=ended, faulted=faulted)


@pytest.mark.parametrize(
    ("how", "outcome"),
    [
        ({}, HarnessError),
        ({"faulted": True}, Nonconformance),
        ({"verb": "update"}, Nonconformance),
        ({"subresource": "log"}, Nonconformance),
    ],
)
def test_build_is_not_blamed_for_a_deadline_that_the_api_server_used_up(how, outcome):
    judge = Judge(Timings({"reaction": 0.05}), calls=lambda: [read(time.monotonic() - 5, None, **how)])

    with pytest.raises(outcome):
        judge.expect("rain", lambda: None)
    with pytest.raises(Nonconformance):
        judge.expect("rain", lambda: None, give_up=lambda: True)


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 9))))
def test_stall_counts_each_second_under_a_slow_read_once(spans):
    calls = [read(began, began + length) for began, length in spans]
    seconds = {second for began, length in spans if length > 1 for second in range(began, began + length)}

    assert stalled_seconds(calls, 10, 30) == len(seconds & set(range(10, 30)))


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
