from pytest_spurconform.history.records import Step
from pytest_spurconform.plugin.progress import Progress
from pytest_spurconform.plugin.time_left import progress


def lines_of(seconds, step_seconds):
    told = Progress("test_it", began=0)
    lines = {}
    for now in range(seconds + 1):
        number = now // step_seconds
        lines[now] = told.line_due(Step(time=number * step_seconds, text=f"step {number}"), now)
    return {now: line for now, line in lines.items() if line}


def test_slow_step_says_what_it_waits_for():
    assert lines_of(70, step_seconds=40) == {
        15: "test_it: 15 s so far for: step 0",
        30: "test_it: 30 s so far for: step 0",
        55: "test_it: 15 s so far for: step 1",
        70: "test_it: 30 s so far for: step 1",
    }


def test_long_test_of_quick_steps_speaks_once_a_minute():
    assert lines_of(130, step_seconds=7) == {
        60: "test_it: has run for 60 s, and waits for: step 8",
        120: "test_it: has run for 120 s, and waits for: step 17",
    }


def test_step_of_an_earlier_test_is_not_named():
    told = Progress("OP-12", began=100)
    earlier = Step(time=50, text="an old wait")

    assert [told.line_due(earlier, now) for now in (120, 160)] == [None, "OP-12: has run for 60 s"]


def test_time_left_is_guessed_only_where_it_can_be():
    assert progress({"SPUR-1": 10, "SPUR-2": 20}, ["SPUR-1"], 60).endswith("decided; about 2 min left")
    assert progress({"OP-1": 10, "OP-2": 20}, ["OP-1"], 60) == "1 of 2 requirements decided"
