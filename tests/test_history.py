"""The history, the proxies' clocks and the oracles. None of it needs a cluster."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform import ApiCall, Call, Change, History, Hole, RpcCall, Stall, Step
from pytest_spurconform.faults.link import ProxyClock
from pytest_spurconform.history.records import Record
from pytest_spurconform.history.stalls import stalled_seconds
from pytest_spurconform.oracles import trust
from pytest_spurconform.oracles.states import state_changes

STORED = Path(__file__).parent / "data" / "history.jsonl"
times = st.integers(1, 1000)


def stall(began, until, who="etcd", cause="stalled"):
    return Stall(time=began, until=until, who=who, cause=cause)


@given(st.lists(st.tuples(times, st.booleans())), times)
def test_records_come_back_in_the_order_of_their_stamps_however_they_arrived(arrivals, start):
    records = [
        ApiCall(time=at, replica="a", facts={}) if is_call else Step(time=at, text="")
        for at, is_call in arrivals
    ]
    later = History(records).since(start)

    assert [record.time for record in later.of(Record)] == sorted(at for at, _ in arrivals if at >= start)
    assert set(later.of(Call, since=0)) == {record for record in records if isinstance(record, ApiCall)}


@given(st.lists(st.integers(0, 3000), max_size=200))
def test_memory_is_bounded_and_whatever_is_forgotten_lies_in_a_hole(sizes):
    history = History(max_bytes=50_000)
    for at, size in enumerate(sizes, 1):
        history.append(Step(time=at, text=""), wire_bytes=size)

    kept = {step.time for step in history.of(Step)}
    assert sum(sizes[at - 1] for at in kept) < 50_000
    for at in set(range(1, len(sizes) + 1)) - kept:
        assert trust.first_hole(history.since(at))
    assert not trust.first_hole(history.since(min(kept, default=len(sizes) + 1)))


@given(st.floats(-1e6, 1e6), st.lists(st.tuples(st.floats(0, 5), st.floats(0, 2)), min_size=1))
def test_stamp_from_any_clock_falls_between_the_event_and_its_arrival(skew, reports):
    clock = ProxyClock()
    happened = arrival = 1.0
    for pause, delay in reports:
        happened += pause
        arrival = max(arrival, happened + delay)

        assert happened - 1e-6 <= clock.convert(happened + skew, arrival) <= arrival + 1e-6


def test_report_that_arrives_late_keeps_the_time_at_which_it_happened():
    clock = ProxyClock()
    clock.convert(stamp=1000, arrival=10.001)

    assert clock.convert(stamp=1001, arrival=14) == pytest.approx(11, abs=0.01)


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 9))))
def test_each_stalled_second_is_counted_once(spans):
    stalls = [stall(began, began + length) for began, length in sorted(spans)]
    seconds = {second for began, length in spans for second in range(began, began + length)}

    assert stalled_seconds(stalls, 10, 30) == len(seconds & set(range(10, 30)))


@pytest.mark.parametrize(
    ("stalls", "is_long"),
    [
        ([stall(1, 3)], True),
        ([stall(1, 2), stall(2, 3)], True),
        ([stall(1, 2), stall(2.5, 3.5)], False),
        ([stall(1, 2), stall(2, 3, who="pytest")], False),
        ([stall(1, 9, cause="down"), stall(1, 9, cause="starved")], False),
    ],
)
def test_only_an_unbroken_standstill_can_upset_a_correct_build(stalls, is_long):
    assert bool(trust.long_stall(History(stalls), 2)) == is_long


def test_stall_that_began_before_a_trial_still_counts_for_it():
    history = History([stall(1, 6)])

    assert trust.long_stall(history.since(5), 2)
    assert not trust.long_stall(history.since(7), 2)


anything = st.recursive(
    st.none() | st.booleans() | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["conditions", "type", "phase"]), inner),
    max_leaves=6,
)


@given(anything, anything)
def test_object_of_any_shape_has_a_state(spec, status):
    obj = {"kind": "Widget", "metadata": {"name": "a", "uid": "1"}, "spec": spec, "status": status}
    twice = [Change(time=at, type="MODIFIED", object=obj) for at in (1, 2)]

    assert [note.time for note in state_changes(History(twice))] == [1]


def test_stored_history_is_read_back_and_judged_with_no_cluster():
    history = History.loads(STORED.read_text())

    # The file is from before calls had this field.
    assert history.dumps().replace('"has_created": false, ', "") == STORED.read_text()
    assert [call.changed_nothing for call in history.of(ApiCall)] == [False, True]
    assert [str(call) for call in history.of(RpcCall)] == ["Heartbeat(hostname=a) -> NOT_FOUND"]
    assert [note.text for note in state_changes(history)] == ["Pod a: Pending", "Pod a: Running"]
    assert trust.long_stall(history, 1).who == "the API server"
    assert isinstance(trust.first_hole(history), Hole)
