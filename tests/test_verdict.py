"""Which runs a case gets, and what they make of it. The build is a stand-in, and no cluster starts."""

import itertools

import pytest
from histories import api, seen
from runs import PLAIN, SCENARIO, Build, cases, decide, ends, exits, expecting, panics, plan, recording

from pytest_spurconform.engine import findings, points
from pytest_spurconform.engine.search import ALIKE, Search
from pytest_spurconform.engine.verdict import Case
from pytest_spurconform.history.records import Promise
from pytest_spurconform.oracles.symptom import Symptom


def down_in(*numbers):
    return lambda _, number: ends("Down" if number in numbers else "Up")


def made_twice():
    return [
        seen("Secret", "key", uid=uid, type=type)
        for uid, type in zip("aab", ("ADDED", "DELETED", "ADDED"), strict=True)
    ]


def with_a_secret(*_):
    return ends("Up", seen("Secret", "key"))


def test_sound_run_passes_against_two_baselines():
    build = Build(lambda *_: ends())

    assert decide(build).outcome == "passed"
    assert [bool(job.plan) for [job] in build.batches] == [False, False, True]


@pytest.mark.parametrize("crash", [exits, panics])
def test_one_sighting_of_a_crash_fails(crash):
    verdict = decide(Build(lambda _, number: ends("Up", crash()) if number == 1 else ends()))

    assert (verdict.outcome, verdict.reason) == ("failed", "seen in 1 of 1 run")


def test_two_sightings_of_a_difference_fail_and_one_is_alone_on_new_pods():
    build = Build(lambda *_: ends("Down"))

    verdict = decide(build)

    assert (verdict.outcome, verdict.reason) == ("failed", "seen in 2 of 2 runs")
    assert [one.text for one in verdict.symptoms] == ["Note note ends with status.phase Down, not Up"]
    assert build.faulted_jobs[-1].on_new_pods


@pytest.mark.parametrize(("wrong", "outcome"), [((1,), "passed"), ((1, 2), "failed")])
def test_advice_takes_two_sightings_and_no_long_wait(wrong, outcome):
    build = Build(down_in(*wrong))
    [case] = cases(1)
    case.rigour = "quick"

    assert Search(build, expecting()).decide([case])[case].outcome == outcome
    assert [job.is_patient for job in build.faulted_jobs] == [False, False]


def test_difference_that_outlasts_the_long_wait_once_and_never_again_is_an_error():
    verdicts = Search(Build(down_in(1), at_once=2), expecting()).decide(cases(2))

    for verdict in verdicts.values():
        assert verdict.outcome == "error"
        assert "in 1 of 5 runs" in verdict.reason
        assert "add Note.status.phase to the target's `ignoredFields`" in verdict.reason


@pytest.mark.parametrize("at_once", [1, 2])
@pytest.mark.parametrize("spared", [2, 0], ids=["second", "third"])
def test_bug_of_two_runs_in_three_fails(spared, at_once):
    build = Build(lambda _, number: ends("Up" if number % 3 == spared else "Down"), at_once=at_once)

    verdicts = Search(build, expecting()).decide(cases(at_once))

    assert {verdict.outcome for verdict in verdicts.values()} == {"failed"}


def test_nothing_passes_once_a_patient_run_has_shown_a_difference():
    for later in itertools.product(["Up", "Down", "Other"], repeat=3):
        phases = dict(enumerate(["Down", *later], 1))
        build = Build(lambda _, number, phases=phases: ends(phases.get(number, "Up")), at_once=2)

        verdicts = Search(build, expecting()).decide(cases(2))

        assert {one.outcome for one in verdicts.values()} == {"error" if set(later) == {"Up"} else "failed"}


def test_runs_that_each_go_wrong_in_another_way_are_an_error():
    verdict = decide(Build(lambda _, number: ends("Up", seen("Secret", "x" * number))))

    assert verdict.outcome == "error"


def test_late_is_not_wrong():
    verdict = decide(Build(lambda job, _: ends(late=300) if job.is_patient else ends(problem="not yet")))

    assert (verdict.outcome, verdict.late_seconds) == ("passed", 300)


@pytest.mark.parametrize("trouble", [{"problem": "no disk"}, {"error": "no disk"}])
@pytest.mark.parametrize("broken", [1, 2, 5])
def test_broken_baseline_is_an_error(trouble, broken):
    verdict = decide(
        Build(lambda *_: ends("Down"), lambda _, number: ends(**trouble) if number == broken else ends())
    )

    assert verdict.outcome == "error"
    assert verdict.reason.startswith("with no fault, it does not pass")
    assert verdict.reason.endswith("no disk")


@pytest.mark.parametrize(("fires_in", "outcome"), [(2, "passed"), (3, "not fired")])
def test_fault_that_does_not_fire_is_tried_again_and_never_passes(fires_in, outcome):
    build = Build(lambda _, number: ends(proof="it hit" if number == fires_in else None))

    assert (decide(build).outcome, len(build.faulted_jobs)) == (outcome, 2)


def test_run_that_goes_wrong_before_its_fault_is_an_error():
    verdict = decide(Build(lambda *_: ends(proof=None, problem="no disk")))

    assert (verdict.outcome, "before its fault" in verdict.reason) == ("error", True)


def test_slow_start_before_the_fault_is_waited_for():
    build = Build(lambda job, _: ends() if job.is_patient else ends(proof=None, problem="no pod yet"))

    assert decide(build).outcome == "passed"


@pytest.mark.parametrize("facts", [{"is_spoiled": True}, {"error": "the proxy died"}])
def test_unsound_run_blames_no_build(facts):
    assert decide(Build(lambda *_: ends("Down", exits(), **facts))).outcome == "error"


def test_fight_with_the_garbage_collector_counts_though_it_stalls_the_machine():
    write = api("create", "secrets", "key", time=3)
    owned = {"ownerReferences": [{"uid": "uid-of-note"}], "resourceVersion": write.version_after}
    fight = [Promise(time=2, against="remaking"), write, seen("Secret", "key", time=3, metadata=owned)]

    verdict = decide(Build(lambda *_: ends("Down", *fight, is_spoiled=True, samples=["uid-of-note"])))

    assert (verdict.outcome, [one.kind for one in verdict.symptoms]) == ("failed", ["fought"])


def test_batch_that_was_too_much_for_the_machine_is_made_again_in_parts():
    overload = {"is_spoiled": True, "error": "the build crashed"}
    build = Build(lambda job, _: ends(**overload) if job.among > 10 else ends(), at_once=30)

    verdicts = Search(build, expecting()).decide(cases(30))

    assert {verdict.outcome for verdict in verdicts.values()} == {"passed"}
    assert [len(batch) for batch in build.batches if batch[0].plan] == [30, 10, 10, 10]


def test_failure_on_reused_pods_that_new_pods_lack_is_an_error():
    def faulted(job, _):
        return with_a_secret() if job.on_new_pods else ends("Up", *made_twice())

    verdict = decide(Build(faulted, with_a_secret))

    assert verdict.outcome == "error"
    assert verdict.reason.startswith("Secret key is deleted and made again, in 1 of 5 runs")


def test_difference_that_only_reused_pods_show_does_not_pass():
    assert decide(Build(lambda job, _: ends("Up" if job.on_new_pods else "Down"))).outcome == "error"


@pytest.mark.parametrize(("odd_one", "outcome"), [(5, "passed"), (99, "failed")])
def test_difference_must_not_show_in_five_baselines(odd_one, outcome):
    assert decide(Build(lambda *_: ends("Down"), down_in(odd_one))).outcome == outcome


def test_difference_that_time_alone_makes_is_no_failure():
    assert (
        decide(Build(lambda *_: ends("Old"), lambda job, _: ends("Old" if job.delays else "Up"))).outcome
        == "passed"
    )


def test_one_cause_is_confirmed_once_and_is_one_finding():
    build = Build(lambda *_: ends("Down"), at_once=4)
    heard = []

    verdicts = Search(build, expecting(), lambda case, _: heard.append(case)).decide(cases(8))

    assert [len(batch) for batch in build.batches if batch[0].plan] == [4, 4, 1]
    assert sorted(one.reason == ALIKE for one in verdicts.values()) == [False] + [True] * 7
    assert sorted(map(id, heard)) == sorted(map(id, verdicts))
    [finding] = findings.by_cause(verdicts)
    assert (finding.verdict.reason, len(finding.others)) == ("seen in 2 of 2 runs", 7)


def test_each_cause_is_confirmed_alone_and_is_a_finding_of_its_own():
    left = {1: ["a"], 2: ["a"], 3: ["b"], 4: []}
    build = Build(
        lambda job, _: ends("Up", *(seen("Secret", one) for one in left[job.plan.occurrence])), at_once=4
    )

    found = findings.by_cause(Search(build, expecting()).decide(cases(4)))

    assert [(one.verdict.symptoms[0].subject, len(one.others)) for one in found] == [
        ("Secret a", 1),
        ("Secret b", 0),
    ]
    assert [job.plan.occurrence for job in build.faulted_jobs if job.is_alone] == [1, 3]


def test_further_symptom_is_not_taken_for_a_confirmed_cause():
    build = Build(lambda job, _: ends("Down", *[seen("Secret", "key")] * (job.plan.occurrence == 2)))

    verdicts = Search(build, expecting()).decide(cases(2))

    assert ALIKE not in [verdict.reason for verdict in verdicts.values()][1:]
    assert max(len(one.verdict.symptoms) for one in findings.by_cause(verdicts)) == 2


def test_what_shows_only_in_a_batch_whose_twin_went_wrong_too_is_run_alone():
    build = Build(lambda job, _: ends() if job.is_alone else ends("Down", had_twin=False), at_once=2)

    verdicts = Search(build, expecting()).decide(cases(2))

    assert {verdict.outcome for verdict in verdicts.values()} == {"passed"}
    assert [job.is_alone for job in build.faulted_jobs] == [False, False, True, True]


def test_riders_fill_a_batch_and_need_no_run_of_their_own_later():
    build = Build(lambda *_: ends(), at_once=3)
    search = Search(build, expecting())
    first, *riders = cases(4)

    assert list(search.decide([first], riders)) == [first]
    assert [len(rider.runs) for rider in riders] == [1, 1, 0]
    assert {verdict.outcome for verdict in search.decide(riders).values()} == {"passed"}
    assert len(build.faulted_jobs) == 4


def test_batch_holds_only_jobs_that_can_run_together():
    build = Build(lambda *_: ends(), at_once=2)
    build.company = lambda job: job.plan and {"error": "calm", "crash": "crash"}.get(job.plan.fault)
    faults = ["error", "crash", "conflict", "error", "conflict", "error", "crash"]
    mixed = [Case(SCENARIO, plan(fault, occurrence=number)) for number, fault in enumerate(faults, 1)]
    search = Search(build, expecting())

    foreseen = [[case.plan.occurrence for case in batch] for batch in search.in_batches(mixed)]
    search.decide(mixed)

    made = [[job.plan.occurrence for job in batch] for batch in build.batches if batch[0].plan]
    assert sorted(made) == sorted(foreseen) == [[1, 4], [2, 7], [3], [5], [6]]


LOST = Symptom("missing", "Secret key", "1 Secret key is missing")
LEFT = Symptom("extra", "Pod job", "1 more Pod job is left")


@pytest.mark.parametrize("name", [findings.name_of([LOST]), findings.title(plan(), LOST), "key is missing"])
@pytest.mark.parametrize(("symptoms", "reason"), [([LOST], "later"), ([LEFT], None), ([LOST, LEFT], None)])
def test_known_finding_accepts_its_cause_and_nothing_further(name, symptoms, reason):
    assert findings.reason_to_accept(plan(), symptoms, {name: "later"}) == reason


def test_known_finding_accepts_neither_all_that_a_fault_causes_nor_its_like_in_another_requirement():
    known = {findings.circumstance(plan()): "later", findings.name_of([LOST], "OP-12"): "soon"}
    assert findings.reason_to_accept(plan(), [LOST], known, "OP-12") == "soon"
    assert findings.reason_to_accept(plan(), [LOST], known, "OP-13") is None


@pytest.mark.parametrize(
    ("call", "is_scoped"),
    [
        ({"verb": "create", "group": "", "resource": "pods", "subresource": ""}, True),
        ({"route": "controller", "method": "Heartbeat"}, False),
    ],
)
def test_fault_is_kept_to_one_copy_only_if_such_calls_name_it(call, is_scoped):
    baseline = recording(PLAIN, [api("create", "pods", "web-bcdfgh")], scope="-bcdfgh")

    assert points.is_scoped(plan(call=call), [baseline]) == is_scoped
