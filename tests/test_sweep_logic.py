"""How a sweep derives plans, compares end states and groups suspects. None of it needs a cluster."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform._base import names
from pytest_spurconform.history.records import ApiCall, RpcCall
from pytest_spurconform.sweep import model, saved_plans, summary
from pytest_spurconform.sweep.end_state import differences, state_of
from pytest_spurconform.sweep.journal import Baseline, Entry, Journal
from pytest_spurconform.sweep.model import SweepPlan
from pytest_spurconform.sweep.noise import masked
from pytest_spurconform.sweep.outcome import Outcome
from pytest_spurconform.sweep.plans import Trace, derive
from pytest_spurconform.sweep.sites import Site, call_sites, step_sites

FIRST_RELEASE = Path(__file__).parent / "release-0.1.0" / "sweep"


def api(verb, resource, name="", code=200, **more):
    facts = {
        "verb": verb,
        "group": "",
        "resource": resource,
        "subresource": "",
        "namespace": "",
        "name": name,
    }
    return ApiCall(replica="pod", time=0, facts={"wire": "api", **facts, **more}, code=code)


def rpc(method, **fields):
    return RpcCall(
        replica="pod",
        time=0,
        facts={"wire": "grpc", "route": "peer", "method": method},
        code="OK",
        fields=fields,
    )


def trace(*calls, roles=(), steps=()):
    sites = [*call_sites("operator", list(calls)), *(Site(step=step) for step in steps)]
    return Trace(sites=sites, step_faults={"operator": list(roles)})


def sentences(first, second=None):
    return [str(plan) for plan in derive("custom/test_it", first, second or first)]


def test_each_write_is_crashed_lost_and_failed_and_a_read_only_failed():
    assert sentences(trace(api("get", "pods", "a"), api("update", "pods", "a", conditional=True))) == [
        "operator crashes just after its 1st update of pods",
        "the reply to operator's 1st update of pods is lost",
        "operator's 1st update of pods fails once",
        "operator's 1st update of pods meets a conflict",
        "operator's 1st get of pods fails once",
    ]


def test_same_write_to_another_object_is_folded_but_a_second_write_to_one_is_not():
    calls = [api("patch", "pods", name) for name in "abab"]

    assert [site.occurrence for site in trace(*calls).sites] == [1, 3]


def test_refused_write_is_no_place_to_crash_but_counts_towards_the_next():
    calls = api("update", "pods", "a", code=409), api("update", "pods", "a")

    assert [site.occurrence for site in trace(*calls).sites] == [2]


def test_grpc_requests_that_differ_only_in_names_are_folded():
    calls = [rpc("UpdateNode", name=names.fresh("node"), reason=reason) for reason in ("", "", "removed")]

    assert [site.occurrence for site in trace(*calls).sites] == [1, 3]


def test_periodic_traffic_is_only_failed_once():
    calls = [rpc("Heartbeat"), api("update", "leases", "lock", conditional=True), api("watch", "pods")] * 5

    assert sentences(trace(*calls)) == [
        "the 1st Heartbeat call fails once",
        "operator's 1st update of leases fails once",
    ]


def test_what_only_one_clean_run_did_gets_no_plan():
    once, twice = trace(api("patch", "pods", "a")), trace(*[api("patch", "pods", "a")] * 2, rpc("Stray"))

    assert sentences(twice, once) == sentences(once, twice) == sentences(once)


def test_step_with_no_change_since_the_last_is_folded():
    sites = step_sites(0, [(2, "ready"), (3, "still ready"), (5, "ready")], changes=[1, 4])

    assert [(site.step, site.occurrence) for site in sites] == [("", 1), ("ready", 1), ("ready", 2)]


def test_faults_take_turns_and_only_a_cut_comes_at_the_start():
    writes = [api("patch", "pods", "a")] * 3
    both = trace(*writes, roles=["restart", "cut", "handover"], steps=["", "done"])

    plans = derive("custom/test_it", both, both)

    assert [plan.fault for plan in plans[:6]] == [
        "handover",
        "crash",
        "cut",
        "lost-reply",
        "error",
        "restart",
    ]
    assert [plan.fault for plan in plans if plan.step == ""] == ["cut"]


CALLS = st.builds(
    api,
    st.sampled_from(["get", "create", "patch"]),
    st.sampled_from(["pods", "leases"]),
    st.sampled_from("ab"),
)


@given(st.lists(CALLS), st.lists(CALLS))
def test_every_plan_could_fire_in_both_runs_and_survives_being_saved(first, second):
    for plan in derive("custom/test_it", trace(*first), trace(*second)):
        for calls in (first, second):
            assert sum(plan.call.items() <= call.facts.items() for call in calls) >= plan.occurrence
        assert SweepPlan.model_validate(plan.model_dump(by_alias=True, exclude_none=True)).id == plan.id


def note(phase="Done", **metadata):
    status = {"phase": phase, "id": names.fresh("id"), "lastSeen": "today", "attempts": 1}
    return {"kind": "Note", "metadata": {"name": names.fresh("note"), **metadata}, "status": status}


@pytest.mark.parametrize(
    ("found", "said"),
    [
        ([note()], []),
        ([note() | {"status": note()["status"] | {"attempts": 5, "lastSeen": "now", "new": "field"}}], []),
        ([], ["1 missing Note (note-*)"]),
        ([note(), note()], ["1 extra Note (note-*)"]),
        ([note(), {"kind": "Pod", "metadata": {"name": "job-7"}}], ["1 extra Pod (job-#)"]),
        ([note("Pending")], ["Note status.phase is Pending, not Done"]),
        ([note(deletionTimestamp="now")], ["Note being deleted is True, not False"]),
    ],
)
def test_end_state_shows_missing_extra_and_stuck_objects(found, said):
    assert differences([state_of([note()]), state_of([note()])], state_of(found)) == said


def test_what_the_clean_runs_disagree_on_is_noise():
    assert not differences([state_of([note("A")]), state_of([note("B")])], state_of([note("C")]))
    assert not differences([state_of([note()]), state_of([])], state_of([note(), note()]))


def test_masking_hides_names_ids_and_hashes():
    text = f"{names.fresh('node')} runs job 12 as worker-7f9c4d, 0b5ad7e2-aaaa-4bcd-8def-0123456789ab"

    assert masked(text) == "node-* runs job # as worker-#, #"
    assert masked("worker-574d9f6d8f-tvtkq is ready") == "worker-* is ready"


def test_suspects_with_one_symptom_make_one_finding_and_only_if_confirmed(tmp_path):
    both = trace(*[api("patch", "pods", "a")] * 2)
    baseline = Baseline(scenario="custom/test_it", plans=derive("custom/test_it", both, both))
    journal = Journal.of(tmp_path, baseline.scenario)
    journal.save(baseline)

    def suspect(observed):
        expected = f"{names.fresh('pod')} runs, within 5 s (reaction)"
        return Outcome(verdict="suspect", expected=expected, observed=observed)

    entries = [
        {"outcome": suspect("it is stuck at 1"), "is_confirmed": True},
        {"outcome": suspect("it is stuck at 2")},
        {"outcome": suspect("it is gone"), "doubt": "replay 2: passed"},
        {"outcome": Outcome(verdict="not fired")},
        {"outcome": Outcome()},
    ]
    for plan, entry in zip(baseline.plans, entries, strict=False):
        journal.save(Entry(plan=plan, **entry))

    tally, [finding] = summary.gather(journal, baseline, tmp_path, [])

    assert str(tally) == (
        "5 of 6 plans run, 1 left out; 1 passed, 2 in findings, 1 unconfirmed, 1 not fired, 0 with no verdict"
    )
    assert finding.summary.startswith("When operator crashes just after its 1st patch of pods, ")
    assert len(finding.same_symptom) == 1
    assert saved_plans.read(tmp_path / finding.plan) == baseline.plans[0]


def test_a_claim_is_held_by_one_at_a_time(tmp_path):
    journal = Journal(tmp_path)

    with journal.claim("plan") as first, journal.claim("plan") as second:
        assert (first, second) == (True, False)
    with journal.claim("plan") as later:
        assert later


def test_files_of_the_first_release_still_open():
    """These files are never to be regenerated."""
    report = model.read_report(FIRST_RELEASE / "sweep.yaml")
    plans = {file.stem: saved_plans.read(file) for file in FIRST_RELEASE.glob("plans/*.yaml")}

    assert report.findings[0].summary.startswith(f"When {plans[Path(report.findings[0].plan).stem]}")
    assert all(name == plan.id for name, plan in plans.items())
