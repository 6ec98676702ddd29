"""How a sweep derives plans, works them off and sums them up. None of it needs a cluster."""

import math
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from histories import api, history, rpc, seen
from hypothesis import given
from hypothesis import strategies as st
from runs import PLAIN, SCENARIO, Build, ends, expecting, recording

from pytest_spurconform._base import names
from pytest_spurconform.engine import plans, saved_plans, stored
from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.engine.points import Baseline, Setting
from pytest_spurconform.engine.recording import Recording
from pytest_spurconform.history.records import StepEnded
from pytest_spurconform.plugin import sweep_trial
from pytest_spurconform.plugin.state import SESSION
from pytest_spurconform.report.model import Evidence
from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.sweep import model, summary
from pytest_spurconform.sweep.journal import Agenda, Journal
from pytest_spurconform.sweep.queue import Queue

FIRST_RELEASE = Path(__file__).parent / "release-0.1.0" / "sweep"


def step(time, text, occurrence=1):
    return StepEnded(time=time, text=text, occurrence=occurrence)


def run(*records, steps=(), lease=None):
    made = Recording(PLAIN, history(step(0, ""), *steps, *records))
    return Baseline(made, Setting({"operator": 1}, lease=lease))


def derive(first, second=None):
    return plans.derive(*(plans.possible_in(SCENARIO.name, one) for one in (first, second or first)))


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
    steps = [step(2, "ready"), step(3, "still ready"), step(5, "ready", 2)]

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

    found = derive(run(*records, steps=[step(2, "made"), step(4, "edited")]))

    assert any(plan.fault == "stale" for plan in found) == allows_stale


CALLS = st.builds(
    api,
    st.sampled_from(["get", "create", "patch"]),
    st.sampled_from(["pods", "leases"]),
    st.sampled_from("ab"),
)


@given(st.lists(st.integers(0, 5), min_size=2, max_size=4))
def test_a_write_that_any_two_runs_make_is_a_point_whichever_came_first(counts):
    runs = [run(*(api("patch", "notes", "a") for _ in range(count))) for count in counts]

    found = plans.derive(*(plans.possible_in(SCENARIO.name, one, ["crash"]) for one in runs))

    assert sorted(plan.occurrence for plan in found) == list(range(1, sorted(counts)[-2] + 1))


@given(st.lists(CALLS), st.lists(CALLS))
def test_every_plan_could_fire_in_both_runs_and_survives_being_saved(first, second):
    for plan in derive(run(*first), run(*second)):
        for calls in (first, second):
            assert sum(plan.call.items() <= call.facts.items() for call in calls) >= plan.occurrence
        assert SweepPlan.model_validate(plan.model_dump(by_alias=True, exclude_none=True)).id == plan.id


@pytest.mark.parametrize(
    ("resource", "facts", "is_a_write"),
    [
        ("previews", {"group": "example.test"}, True),
        ("codereviews", {"group": "example.test"}, True),
        ("leases", {"group": "example.test"}, True),
        ("events", {"group": "example.test"}, True),
        ("leases", {"group": "coordination.k8s.io"}, False),
        ("events", {}, False),
        ("subjectaccessreviews", {"group": "authorization.k8s.io"}, False),
        ("pods", {"dry_run": True}, False),
    ],
)
def test_only_a_write_that_stores_state_is_a_place_to_crash(resource, facts, is_a_write):
    assert crashes_at(api("create", resource, "a", **facts)) == [1] * is_a_write


@pytest.mark.parametrize(
    ("taken", "named", "has_a_leader"),
    [("", None, False), ("a", None, True), ("ab", None, False), ("ab", "a", True)],
)
def test_leader_is_the_holder_of_the_one_lease_that_is_taken_or_named(taken, named, has_a_leader):
    calls = [api("update", "leases", name, holder="me") for name in taken]

    assert run(api("get", "leases", "other"), *calls, lease=named).has_lease("operator") == has_a_leader


def sweep(folder, build, budget=math.inf):
    """One worker's share of the 8 plans of a build that makes two writes. Returns what all have done."""
    expected = expecting()

    def possible_plans():
        for _ in range(2):
            expected.add(*build.run([PLAIN]))
        return derive(run(api("create", "jobs"), api("patch", "notes", "a")))

    deployment = SimpleNamespace(
        components=["operator"], context=SimpleNamespace(history=history()), version="1"
    )
    subject = SimpleNamespace(
        scenario=SCENARIO,
        expected=expected,
        runner=build,
        deployment=deployment,
        possible_plans=possible_plans,
    )
    journal = Journal.of(folder, SCENARIO.name)
    queue = Queue(subject, journal, Redactor(), lambda _: Evidence(logs={"operator": "a log"}), print)
    queue.work_off(Agenda(scenario=SCENARIO.name), [], budget)
    return summary.gather(journal, journal.agenda(), folder, [], {})


@pytest.mark.parametrize("at_once", [1, 4])
def test_one_symptom_at_many_places_is_one_finding_with_its_plan_and_recording(tmp_path, at_once):
    build = Build(lambda job, _: ends("Up" if job.plan.fault == "error" else "Down"), at_once=at_once)

    gathered = sweep(tmp_path, build)

    [finding] = gathered.findings
    assert (len(finding.same_symptom), finding.seen) == (5, "seen in 2 of 2 runs")
    assert (gathered.tally.passed, gathered.tally.in_findings, len(gathered.evidence)) == (2, 6, 6)
    assert len(build.faulted_jobs) <= 10
    saved = saved_plans.read(tmp_path / finding.plan)
    [case], _ = stored.read(tmp_path / f"recordings/{saved.id}.json.gz")
    assert (case.plan, len(case.runs)) == (saved, 2)


def test_resumed_sweep_has_the_recordings_of_its_first_part(tmp_path):
    sweep(tmp_path, Build(lambda *_: ends("Down")))
    shutil.rmtree(tmp_path / "recordings")  # each start removes the last report
    build = Build(lambda *_: ends())

    sweep(tmp_path, build)

    assert (len(list(tmp_path.glob("recordings/*"))), build.batches) == (8, [])


def test_build_that_recovers_late_is_late_and_no_finding(tmp_path):
    gathered = sweep(
        tmp_path, Build(lambda job, _: ends(late=30) if job.is_patient else ends(problem="not yet"))
    )

    assert (gathered.findings, gathered.tally.passed) == ([], 8)
    assert gathered.tally.late[0].endswith("it recovers after 30 s")


def test_what_a_short_run_showed_and_no_later_one_is_still_told(tmp_path):
    gathered = sweep(tmp_path, Build(lambda _, number: ends("Down" if number == 1 else "Up")))

    assert len(gathered.tally.warnings) == 8
    assert all("status.phase Down, not Up" in warning for warning in gathered.tally.warnings)


def test_unconfirmed_plans_leave_a_sweep_inconclusive(tmp_path):
    gathered = sweep(tmp_path, Build(lambda _, number: ends("Down" if number == 1 else "Up"), at_once=4))

    assert (gathered.findings, len(gathered.tally.unconfirmed)) == ([], 8)
    assert not gathered.tally.is_conclusive(is_replay=False)


@pytest.mark.parametrize(("phase", "findings"), [("Up", 0), ("Down", 1)])
def test_second_worker_goes_on_with_baselines_of_its_own_cluster(tmp_path, phase, findings):
    def build_on(cluster):
        def maker():
            return seen("ConfigMap", "maker", data={"cluster": cluster})

        return Build(lambda *_: ends(phase, maker()), lambda *_: ends("Up", maker()))

    first = sweep(tmp_path, build_on("A"), budget=-1)
    second = sweep(tmp_path, build_on("B"))

    assert (first.tally.left_out, second.tally.left_out, len(second.findings)) == (8, 0, findings)
    assert not any("maker" in finding.observed for finding in second.findings)


def test_pass_does_not_stand_if_a_teardown_fails(pytester):
    item = pytester.getitem("def test_func(): pass")
    item.config.stash[SESSION] = SimpleNamespace(
        config=SimpleNamespace(target=SimpleNamespace(ignored_fields=[]))
    )
    scenario = sweep_trial.TestScenario(item, SCENARIO.name, is_command=False)
    scenario._recording = passed = recording(PLAIN, [])

    scenario.pytest_runtest_makereport(item, pytest.CallInfo.from_call(lambda: {}["a leak"], "teardown"))

    assert passed.error.startswith("a fixture's teardown failed")
    assert "a leak" in passed.error


def test_a_claim_is_held_by_one_at_a_time(tmp_path):
    journal = Journal(tmp_path)

    with journal.claim("plan") as first, journal.claim("plan") as second:
        assert (first, second) == (True, False)
    with journal.claim("plan") as later:
        assert later


def test_files_of_the_first_release_still_open():
    """These files are never to be regenerated."""
    report = model.read_report(FIRST_RELEASE / "sweep.yaml")
    saved = {file.stem: saved_plans.read(file) for file in FIRST_RELEASE.glob("plans/*.yaml")}

    assert report.findings[0].summary.startswith(f"When {saved[Path(report.findings[0].plan).stem]}")
    assert all(name == plan.id for name, plan in saved.items())
