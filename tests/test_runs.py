"""A run under way, on a clock that the test moves: its wait, the proof of its fault, and its batch's gate."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from histories import api, history, seen
from runs import PLAIN, STEP, Build, decide, ends, expecting, job, recording

from pytest_spurconform._base.errors import Nonconformance, NotStarted
from pytest_spurconform._base.timings import Deadline, Timings
from pytest_spurconform.engine import faults, waiting
from pytest_spurconform.engine import run as running
from pytest_spurconform.engine.gate import Gate
from pytest_spurconform.engine.stage import Stage


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(running, "time", clock)
    monkeypatch.setattr(waiting, "time", clock)
    return clock


def run_of(*baselines, is_patient=False):
    timings = Timings({"reaction": 15, "settle": 60, "recovery": 60, "startup": 60})
    trial = SimpleNamespace(history=history(), deployment=MagicMock(timings=timings))
    stage = Stage(MagicMock(), expecting(*baselines), str, sleep=Deadline(300, "a retry"))
    facts = {
        "trouble": None,
        "crashes": [],
        "is_alone": True,
        "is_in_doubt": False,
        "stirred_at": 0,
        "changed_at": 0,
        "busy_at": 0,
        "advanced_at": 0,
        "looking": threading.RLock(),
    }
    batch = SimpleNamespace(stage=stage, trial=trial, gate=Gate(1), **facts)
    return running.Run(job().model_copy(update={"is_patient": is_patient}), batch)


def test_patient_run_finds_a_slow_build_late(clock):
    run = run_of(is_patient=True)

    run.step(STEP, lambda: None if clock.now > 400 else "not yet")

    assert run.recording.late_seconds == pytest.approx(300, abs=2)


@pytest.mark.parametrize(
    ("is_patient", "keeps_trying", "seconds"), [(False, False, 3), (True, True, 120), (True, False, 315)]
)
def test_only_a_patient_run_waits_and_longest_for_a_build_that_sleeps(
    clock, is_patient, keeps_trying, seconds
):
    run = run_of(is_patient=is_patient)

    def lack():
        if keeps_trying:
            run.notice(api("get", "notes", time=clock.now), is_own=True)
        return "never"

    with pytest.raises(Nonconformance, match="never"):
        run.step(STEP, lack)

    assert clock.now - 100 == pytest.approx(seconds, abs=1)


def test_wait_that_ends_in_vain_does_not_put_off_the_neighbours_deadlines(clock):
    run = run_of()
    run.notice(seen(time=90), is_own=True)

    run.attempt("it is ready", lambda: "never")
    in_vain = run.advanced_at
    run.attempt("it is there", lambda: None)

    assert (in_vain, run.advanced_at) == (0, 90)


@pytest.mark.parametrize(("resource", "seconds"), [("secrets", 3), ("events", 315)])
def test_no_long_wait_for_a_build_that_is_denied_its_work(clock, resource, seconds):
    run = run_of(is_patient=True)
    for _ in range(8):
        run.notice(call := api("create", resource, time=clock.now), is_own=True)
        call.code, call.message = 403, "User x cannot create"  # a call is recorded before its answer

    with pytest.raises(Nonconformance, match="never"):
        run.step(STEP, lambda: "never")

    assert clock.now - 100 == pytest.approx(seconds, abs=1)


@pytest.mark.parametrize("verb", ["get", "create"])
def test_next_edit_waits_for_the_retry_of_a_failed_call(clock, verb):
    run = run_of(*(recording(PLAIN, [seen("ConfigMap")]) for _ in range(2)), is_patient=True)
    failed = api(verb, "configmaps", code=500, time=clock.now)
    failed.faulted = True
    run.notice(failed, is_own=True)
    retries = [api(verb, "configmaps", time=160)]

    def sleep(seconds):
        clock.now += seconds
        if retries and clock.now >= retries[0].time:
            run.notice(retries.pop(), is_own=True)

    clock.sleep = sleep
    run.step(STEP, lambda: None)

    assert not retries
    assert run.recording.late_seconds == pytest.approx(60, abs=2)


@pytest.mark.parametrize(
    ("lost", "following", "seconds"), [("", "main", 60), ("", "", 60), ("a1", "b2", 60), ("main", "index", 0)]
)
def test_no_sibling_ends_the_wait_for_a_duplicate_with_a_generated_name(clock, lost, following, seconds):
    usual = [api("create", "configmaps", name) for name in ("", "main", "index")]
    run = run_of(recording(PLAIN, usual), recording(PLAIN, usual))
    run.recording.job = job("lost-reply")
    hit = api("create", "configmaps", lost, time=clock.now)
    hit.faulted = True
    run.notice(hit, is_own=True)
    run.notice(api("create", "configmaps", following, time=clock.now), is_own=True)

    run._await_a_repeated_create()

    assert clock.now - 100 == pytest.approx(seconds, abs=1)


@pytest.mark.parametrize(
    ("is_busy", "ended_ago", "is_idle"), [(True, 50, False), (False, 0, False), (False, 50, True)]
)
def test_pause_that_a_fault_causes_is_not_taken_for_an_idle_build(clock, is_busy, ended_ago, is_idle):
    run = run_of()
    run._injection = SimpleNamespace(has_begun=True, is_busy=is_busy, failure=None)
    clock.sleep(50)
    run.recording.fault_ended = clock.now - ended_ago

    assert run.is_hopeless() == is_idle


def injection_of(job):
    host = MagicMock(recording=recording(job, [], proof=None), together=lambda action: action())
    return faults.KINDS[job.plan.fault](job.plan, host), host


@pytest.mark.parametrize("fault", ["restart", "down"])
def test_restart_that_fails_counts_as_fired_and_fails_the_build(fault):
    injection, host = injection_of(job(fault, step=""))
    replica = MagicMock(**{"restart.side_effect": NotStarted("it exits at once")})
    host.trial.deployment["operator"].replicas = [replica]

    with pytest.raises(Nonconformance, match="operator runs again") as failure, injection:
        pass

    verdict = decide(Build(lambda *_: ends(proof=host.recording.proof, problem=failure.value.observed)))
    assert verdict.outcome == "failed"


@pytest.mark.parametrize(
    ("code", "body", "is_proof"),
    [(409, {}, True), (422, [{"op": "test"}], True), (422, {}, False), (200, [{"op": "test"}], False)],
)
def test_conflict_is_proven_by_409_or_by_a_json_patch_whose_test_fails(code, body, is_proof):
    injection, host = injection_of(job("conflict"))
    call = api("patch", "notes", "note", code)
    call.request = body

    injection.follow_up(MagicMock(), call)

    assert bool(host.recording.proof) == is_proof


@pytest.mark.parametrize("seed", range(30))
def test_each_action_is_taken_once_when_all_who_stay_have_come(seed):
    chance = random.Random(seed)
    stays = [chance.randint(0, 6) for _ in range(chance.randint(1, 8))]
    failing = chance.randrange(6)
    gate = Gate(len(stays))
    come = []
    taken = []

    def action(turn):
        taken.append((turn, come.count(turn)))
        if turn == failing:
            raise LookupError(turn)
        return turn

    def take_part(turns):
        results = []
        for turn in range(turns):
            come.append(turn)
            try:
                results.append(gate.together(lambda turn=turn: action(turn)))
            except LookupError:
                results.append("failed")
        gate.leave()
        return results

    with ThreadPoolExecutor(len(stays)) as pool:
        results = list(pool.map(take_part, stays))

    assert taken == [(turn, sum(turns > turn for turns in stays)) for turn in range(max(stays))]
    assert results == [["failed" if turn == failing else turn for turn in range(turns)] for turns in stays]


@pytest.mark.parametrize(("times", "silence"), [([], 0), ([5.5, 6, 6.5, 7], 0.5), ([5.5, 9.5], 4)])
def test_work_after_the_last_step_is_awaited_for_its_longest_silence(times, silence):
    run = recording(PLAIN, [seen(name=f"note-{time}", time=time) for time in times])

    assert run.trailing_seconds == silence
