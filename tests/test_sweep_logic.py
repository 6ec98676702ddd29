"""How a sweep derives plans, and when it believes a suspect. None of it needs a cluster."""

import math
from pathlib import Path

import pytest
from histories import api, history, rpc, seen
from hypothesis import given
from hypothesis import strategies as st
from pytest_spurconform.sweep.attempt import Attempt
from pytest_spurconform.sweep.experiment import Experiment
from pytest_spurconform.sweep.outcome import Outcome
from pytest_spurconform.sweep.picture import Picture
from pytest_spurconform.sweep.search import Search

from pytest_spurconform._base import names
from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.engine.points import CleanRun, StepEnd
from pytest_spurconform.oracles import end_state
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.report.model import Evidence
from pytest_spurconform.sweep import model, plans, saved_plans, summary
from pytest_spurconform.sweep.journal import Baseline, Journal

FIRST_RELEASE = Path(__file__).parent / "release-0.1.0" / "sweep"
SCENARIO = "custom/test_it"


def run(*records, steps=()):
    return CleanRun(history(*records), [StepEnd(0, ""), *steps], {"operator": 1})


def derive(first, second=None):
    return plans.derive(plans.possible_in(SCENARIO, first), plans.possible_in(SCENARIO, second or first))


def sentences(first, second=None):
    return list(map(str, derive(first, second)))


def crashes_at(*calls):
    return [plan.occurrence for plan in derive(run(*calls)) if plan.fault == "crash"]


def test_each_write_gets_every_fault_and_a_read_only_fails():
    assert sorted(sentences(run(api("get", "pods", "a"), api("update", "pods", "a", conditional=True)))) == [
        "operator crashes just after its 1st update of pods",
        "operator's 1st get of pods fails once",
        "operator's 1st update of pods fails once",
        "operator's 1st update of pods meets a conflict",
        "the reply to operator's 1st update of pods is lost",
        "the reply to operator's 1st update of pods is slow",
    ]


def test_same_write_to_a_like_object_is_folded_but_a_second_write_to_one_is_not():
    assert crashes_at(*(api("patch", "pods", name) for name in ["a-1", "a-2"] * 2)) == [1, 3]


def test_refused_write_is_no_place_to_crash_but_counts_towards_the_next():
    assert crashes_at(api("update", "pods", "a", code=409), api("update", "pods", "a")) == [2]


def test_grpc_requests_that_differ_only_in_names_are_folded():
    calls = [rpc("UpdateNode", name=names.fresh("node"), reason=reason) for reason in ("", "", "removed")]

    assert crashes_at(*calls) == [1, 3]


def test_periodic_traffic_is_only_failed_once():
    calls = [call for _ in range(5) for call in (rpc("Heartbeat"), api("update", "leases", conditional=True))]

    assert sentences(run(*calls)) == [
        "the 1st Heartbeat call fails once",
        "operator's 1st update of leases fails once",
    ]


def test_what_only_one_clean_run_did_gets_no_plan():
    once = run(api("patch", "pods", "a"))
    twice = run(api("patch", "pods", "a"), api("patch", "pods", "a"), rpc("Stray"))

    assert sentences(twice, once) == sentences(once, twice) == sentences(once)


def test_step_with_no_change_since_the_last_is_folded():
    steps = [StepEnd(2, "ready"), StepEnd(3, "still ready"), StepEnd(5, "ready", 2)]

    assert run(seen(time=1), seen(time=4, type="DELETED"), steps=steps).eventful_steps == [steps[0], steps[2]]


def test_every_place_gets_a_turn_before_any_gets_a_second_and_deletes_lead():
    patches = [api("patch", "notes", "a") for _ in range(3)]

    first = derive(
        run(api("get", "notes", "a"), *patches, api("create", "jobs"), api("delete", "pods", "a"))
    )[:4]

    assert [plan.call["verb"] for plan in first] == ["delete", "create", "patch", "get"]


@pytest.mark.parametrize("allows_stale", [True, False])
def test_stale_view_is_planned_only_for_a_list_that_allows_it(allows_stale):
    records = [
        api("list", "notes", allows_stale=allows_stale),
        seen(),
        seen(time=3, type="MODIFIED", spec={"a": 1}),
    ]

    found = derive(run(*records, steps=[StepEnd(2, "made"), StepEnd(4, "edited")]))

    assert any(plan.fault == "stale" for plan in found) == allows_stale


CALLS = st.builds(
    api,
    st.sampled_from(["get", "create", "patch"]),
    st.sampled_from(["pods", "leases"]),
    st.sampled_from("ab"),
)


@given(st.lists(CALLS), st.lists(CALLS))
def test_every_plan_could_fire_in_both_runs_and_survives_being_saved(first, second):
    for plan in derive(run(*first), run(*second)):
        for calls in (first, second):
            assert sum(plan.call.items() <= call.facts.items() for call in calls) >= plan.occurrence
        assert SweepPlan.model_validate(plan.model_dump(by_alias=True, exclude_none=True)).id == plan.id


def suspect(kind="step", subject="it runs"):
    symptom = Symptom(kind, subject, f"{subject} goes wrong")
    return Outcome(
        verdict="suspect", pace=[0, 15], symptoms=[symptom], evidence=Evidence(logs={"operator": "a log"})
    )


def picture(phase):
    return Picture(end=end_state.state_of(history(seen(status={"phase": phase}))))


def search(folder, outcome_of, phases="A" * 20, slow_phase="A", early_replays=0):
    """Sweeps a build that makes two writes. Returns what is gathered, and the plans in the order run."""
    order = []
    clean_ends = iter(phases)

    def run_trial(attempt):
        if attempt.plan:
            order.append(attempt.plan)
            attempt.outcome = outcome_of(attempt, order.count(attempt.plan))
        else:
            attempt.outcome = Outcome()
            attempt.picture = picture(slow_phase if attempt.pace_to_keep else next(clean_ends))
            attempt.clean_run = run(api("create", "jobs"), api("patch", "notes", "a"))

    journal = Journal.of(folder, SCENARIO)
    Search(run_trial, journal, [], print).run(Baseline(scenario=SCENARIO), [], math.inf, early_replays)
    return summary.gather(journal, journal.baseline(), folder, [], {}), order


def test_one_symptom_at_two_places_makes_two_findings_and_replays_come_last(tmp_path):
    gathered, order = search(
        tmp_path, lambda attempt, _: Outcome() if attempt.plan.fault == "error" else suspect()
    )

    assert [len(finding.same_symptom) for finding in gathered.findings] == [2, 2]
    assert (gathered.tally.passed, gathered.tally.in_findings, len(gathered.evidence)) == (2, 6, 6)
    assert len({plan.id for plan in order[:-6]}) == gathered.tally.planned
    assert saved_plans.read(tmp_path / gathered.findings[0].plan) == order[-6]


def test_with_workers_to_spare_a_suspect_is_replayed_at_once_and_the_findings_are_the_same(tmp_path):
    def outcome_of(attempt, _):
        return Outcome() if attempt.plan.fault == "error" else suspect()

    last, _ = search(tmp_path / "last", outcome_of)
    early, order = search(tmp_path / "early", outcome_of, early_replays=1)

    first = saved_plans.read(tmp_path / "early" / early.findings[0].plan)
    assert order[order.index(first) :][:4] == [first] * 4
    assert [one.summary for one in early.findings] == [one.summary for one in last.findings]
    assert early.tally == last.tally


def test_build_that_recovers_late_is_late_and_no_finding(tmp_path):
    gathered, _ = search(
        tmp_path, lambda attempt, _: Outcome(late_seconds=30) if attempt.is_patient else suspect()
    )

    assert (gathered.findings, gathered.tally.passed) == ([], 8)
    assert gathered.tally.late[0].endswith("it recovers after 30 s")


@pytest.mark.parametrize("last", [Outcome(), suspect(subject="another step")], ids=["passes", "differs"])
def test_suspect_is_unconfirmed_unless_every_replay_agrees(tmp_path, last):
    gathered, _ = search(tmp_path, lambda _, count: last if count == 4 else suspect())

    assert (gathered.findings, len(gathered.tally.unconfirmed)) == ([], 8)


@pytest.mark.parametrize(("phases", "findings"), [("AAAAA", 1), ("AAAAB", 0)])
def test_difference_must_not_show_in_five_clean_runs(tmp_path, phases, findings):
    def outcome_of(attempt, _):
        is_hit = attempt.plan.fault == "crash" and attempt.plan.call["verb"] == "create"
        return suspect("field", "Note note status.phase") if is_hit else Outcome()

    assert len(search(tmp_path, outcome_of, phases)[0].findings) == findings


@pytest.mark.parametrize(("slow_phase", "findings"), [("A", 1), ("B", 0)])
def test_difference_that_time_alone_makes_is_no_finding(tmp_path, slow_phase, findings):
    def outcome_of(attempt, _):
        is_hit = attempt.plan.fault == "crash" and attempt.plan.call["verb"] == "create"
        return suspect("field", "Note note status.phase") if is_hit else Outcome()

    assert len(search(tmp_path, outcome_of, slow_phase=slow_phase)[0].findings) == findings


@pytest.mark.parametrize(("phase", "verdict"), [("up", "passed"), ("down", "suspect")])
def test_what_differs_between_two_workers_clusters_makes_no_suspect(tmp_path, phase, verdict):
    def worker(cluster):
        def run_trial(attempt):
            note = seen(spec={"maker": cluster}, status={"phase": phase if attempt.plan else "up"})
            attempt.picture = Picture(end=end_state.state_of(history(note)))
            attempt.clean_run = run(api("create", "jobs"))
            symptoms = attempt.picture.departures_from(journal.pictures(), []) if attempt.plan else []
            attempt.outcome = Outcome(verdict="suspect", symptoms=symptoms) if symptoms else Outcome()

        return Experiment(run_trial, journal, [])

    journal = Journal.of(tmp_path, SCENARIO)
    baseline = Baseline(scenario=SCENARIO)
    worker("A").record(baseline)
    other = worker("B")

    outcomes = [other.try_once(plan, baseline).outcome for plan in baseline.plans]

    assert {outcome.verdict for outcome in outcomes} == {verdict}
    assert not any("maker" in symptom.text for outcome in outcomes for symptom in outcome.symptoms)
    assert len(journal.pictures()) == 3


def test_pass_does_not_stand_if_a_teardown_fails():
    attempt = Attempt(None, [], [])
    attempt.outcome = Outcome()

    attempt.note_failed_teardown("a leak")

    assert (attempt.outcome.verdict, str(attempt.outcome)) == (
        "no verdict",
        "a fixture's teardown failed: a leak",
    )


def test_a_claim_is_held_by_one_at_a_time(tmp_path):
    journal = Journal(tmp_path)

    with journal.claim("plan") as first, journal.claim("plan") as second:
        assert (first, second) == (True, False)
    with journal.claim("plan") as later:
        assert later


def test_files_of_the_first_release_still_open():
    """These files are never to be regenerated."""
    report = model.read_report(FIRST_RELEASE / "sweep.yaml")
    stored = {file.stem: saved_plans.read(file) for file in FIRST_RELEASE.glob("plans/*.yaml")}

    assert report.findings[0].summary.startswith(f"When {stored[Path(report.findings[0].plan).stem]}")
    assert all(name == plan.id for name, plan in stored.items())
