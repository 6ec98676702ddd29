"""Waits and judgements, on a history that the test writes itself."""

import contextlib
import threading
import time

import pytest

from pytest_spurconform import (
    HarnessError,
    History,
    Hole,
    Judge,
    Nonconformance,
    Restart,
    Stall,
    Step,
    Timings,
)
from pytest_spurconform.faults.rulebook import Rulebook
from pytest_spurconform.history import waiter as waiter_module
from pytest_spurconform.history.waiter import Guide, Monitor, Waiter


@pytest.fixture
def waiter():
    return Waiter(History(), Timings({"reaction": 0.05, "startup": 60, "forever": 3600}))


@pytest.fixture
def judge(waiter):
    return Judge(Rulebook(waiter.history, waiter))


class Stalling(Monitor):
    """Finds the first `rounds` stretches of time that it is asked about wholly lost."""

    def __init__(self, waiter, cause, rounds):
        self.history, self.cause, self.rounds = waiter.history, cause, rounds
        waiter.monitor = self

    def record_stalls(self):
        if self.rounds:
            self.rounds -= 1
            self.history.append(Stall(time=0, until=time.monotonic(), who="etcd", cause=self.cause))


def test_plain_number_is_a_length_in_seconds(judge):
    with pytest.raises(Nonconformance, match=r"rain, within 0.01 s \(fixed in the test\)"):
        judge.expect("rain", lambda: None, within=0.01)
    with pytest.raises(Nonconformance, match="dry, for 1 s"):
        judge.expect_never("dry", lambda: "rain", 1)
    with pytest.raises(HarnessError, match="'30s' is no length of time; give seconds"):
        judge.let_run("it settles", "30s")


def test_waiting_in_vain_is_an_error_and_expecting_in_vain_a_failure(judge):
    with pytest.raises(HarnessError, match=r"0.05 s \(reaction\) waiting for rain; last seen: sun"):
        judge.wait_for("rain", lambda: None, observed=lambda: "sun")
    with pytest.raises(Nonconformance, match="observed: sun"):
        judge.expect("rain", lambda: None, observed=lambda: "sun")


def test_giving_up_early_still_lets_the_probe_have_the_last_word(judge):
    answers = iter([None, "wet"])
    assert (
        judge.expect("rain", lambda: next(answers), judge.timings["forever"], give_up=lambda: True) == "wet"
    )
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


def test_wait_on_the_history_runs_its_probe_only_when_a_record_comes(judge, monkeypatch):
    monkeypatch.setattr(waiter_module, "_HEALTH_CHECK_SECONDS", 3600)
    looks = []

    def has_rained():
        looks.append(judge.history.of(Hole))
        if len(looks) == 1:
            threading.Timer(0.3, judge.history.append, [Hole(time=1, until=1, reason="rain")]).start()
        return looks[-1]

    judge.wait_for("rain", has_rained, judge.timings["forever"])

    assert len(looks) == 2


def test_probe_that_looks_elsewhere_is_asked_again_with_no_record(judge):
    answers = iter([None, None, "wet"])

    assert judge.wait_for("rain", lambda: next(answers), judge.timings["forever"]) == "wet"


@pytest.mark.parametrize("cause", ["stalled", "starved"])
def test_deadline_does_not_run_while_the_build_cannot_work(judge, waiter, cause):
    monitor = Stalling(waiter, cause, rounds=3)

    assert judge.expect("rain", lambda: monitor.rounds == 0)


def test_deadline_runs_on_while_the_build_is_down(judge, waiter):
    monitor = Stalling(waiter, "down", rounds=3)

    with pytest.raises(Nonconformance):
        judge.expect("rain", lambda: monitor.rounds == 0)


@pytest.mark.parametrize("cause", ["stalled", "starved", "down"])
def test_window_stays_open_until_the_build_has_had_its_chance(judge, waiter, cause):
    monitor = Stalling(waiter, cause, rounds=3)

    with pytest.raises(Nonconformance, match="a drop"):
        judge.expect_never("no rain", lambda: monitor.rounds == 0 and "a drop", judge.timings["reaction"])


def test_build_that_never_gets_its_chance_gets_no_verdict(judge, waiter):
    waiter.timings.seconds["startup"] = 0.1
    Stalling(waiter, "stalled", rounds=10**9)

    for wait in (judge.expect, judge.expect_never):
        with pytest.raises(HarnessError, match=r"could work for only .* etcd was stalled"):
            wait("rain", lambda: None, judge.timings["reaction"])


def test_build_that_keeps_crashing_has_not_had_a_window(judge, waiter):
    waiter.timings.seconds["startup"] = 0.1
    waiter.monitor.record_stalls = lambda: judge.history.append(
        Restart(time=time.monotonic(), component="operator", replica="a", is_crash=True)
    )

    with pytest.raises(HarnessError, match="a keeps exiting"):
        judge.expect_never("no rain", lambda: None, judge.timings["reaction"])


@pytest.mark.parametrize("until", [None, ("dusk", lambda: True)])
def test_window_ends_on_a_record_that_has_caught_up(judge, waiter, until):
    late = []
    waiter.monitor.catch_up = lambda: late.append("a drop")

    with pytest.raises(Nonconformance, match="a drop"):
        judge.expect_never("no rain", lambda: late, judge.timings["reaction"], until=until)


def test_record_with_a_hole_cannot_show_that_nothing_happened(judge):
    judge.history.append(Hole(time=1, until=time.monotonic(), reason="the watch expired"))

    with pytest.raises(HarnessError, match="the watch expired"):
        judge.expect_never("no rain", lambda: None, judge.timings["reaction"])


@pytest.mark.parametrize("wait", ["wait_for", "expect"])
def test_missing_prerequisite_is_a_failure_that_names_the_first_cause(judge, wait):
    with pytest.raises(Nonconformance) as failure, judge.prerequisite("A-2"), judge.prerequisite("A-1"):
        getattr(judge, wait)("rain", lambda: None)

    assert failure.value.blocked_by == "A-1"


def test_broken_harness_inside_a_prerequisite_is_still_an_error(judge):
    with pytest.raises(HarnessError, match="no cluster"), judge.prerequisite("A-1"):
        raise HarnessError("no cluster")


def test_time_spent_injecting_a_fault_is_not_held_against_the_build(judge, waiter):
    def pause_past_the_deadline():
        if not looks:
            with waiter.paused():
                time.sleep(1)
        looks.append(None)
        return len(looks) > 2

    looks = []
    waiter.timings.seconds["reaction"] = 0.9
    waiter.monitor.catch_up = lambda: pytest.fail("the deadline ran out")

    assert judge.expect("it recovers", pause_past_the_deadline)


def test_only_outer_waits_that_end_well_are_announced(judge, waiter):
    told = []
    guide = Guide()
    guide.after_step = told.append
    with waiter.guided_by(guide):
        judge.wait_for("outer", lambda: judge.wait_for("inner", lambda: True))
        with contextlib.suppress(Nonconformance):
            judge.expect("in vain", lambda: None)

    assert told == ["outer"]
    assert [step.text for step in judge.history.of(Step)] == ["outer", "in vain"]


@pytest.mark.parametrize("wait", ["expect", "wait_for", "expect_never"])
def test_condition_in_place_of_a_function_is_an_error_with_its_mend(judge, wait):
    with pytest.raises(HarnessError, match="not a bool; write `lambda:`"):
        getattr(judge, wait)("rain", False, 1)
