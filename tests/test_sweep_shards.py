"""`spurconform report` on the shards of a sweep."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spurconform import cli
from pytest_spurconform._base.shards import Shard
from pytest_spurconform.engine import plans
from pytest_spurconform.engine.search import ALIKE
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.report.model import Evidence, Kubernetes
from pytest_spurconform.sweep import model, summary
from pytest_spurconform.sweep.journal import Agenda, Entry, Journal

SCENARIO = "custom/test_life"
PLANS = [
    plans.make(SCENARIO, "operator", fault, call={"verb": "create", "resource": resource}, occurrence=number)
    for resource in ("secrets", "services")
    for fault in ("crash", "error", "lost-reply")
    for number in (1, 2, 3)
]


def swept(folder, shard=None, **changes):
    """A sweep in which every fault at a Secret loses it."""
    journal = Journal.of(folder, SCENARIO)
    agenda = Agenda(scenario=SCENARIO, plans=PLANS, shard=shard)
    journal.save(agenda)
    lost = {
        "outcome": "failed",
        "symptoms": [Symptom(kind="step", subject="lost", text="the Secret is lost")],
        "evidence": Evidence(logs={"operator": "its log"}),
    }
    reason = "seen in 2 of 2 runs"
    for plan in agenda.own_plans:
        if plan.call["resource"] == "secrets":
            journal.save(Entry(plan=plan, reason=reason, **lost))
            reason = ALIKE
        else:
            journal.save(Entry(plan=plan, outcome="passed"))
    part = summary.gather(journal, agenda, folder, [], {})
    report = model.SweepReport(
        api_version="spurconform/v1",
        kind="SweepReport",
        date="2026-01-01T00:00:00+00:00",
        suite_version="1",
        implementation={"project": "widgets"},
        kubernetes=Kubernetes(cluster="local", version="v1.34.3"),
        fingerprint="first",
        seconds=1,
        shards=shard and model.Shards(held=[shard.number], total=shard.total),
        scenarios=[part.tally],
        findings=part.findings,
        evidence=part.evidence,
    )
    summary.write(report.model_copy(update=changes), folder)
    return str(folder)


def merged(*folders, output):
    assert cli.main(["report", *folders, f"--output={output}"]) == 0
    return model.read_report(output / "sweep.yaml")


@given(st.integers(1, 9), st.sets(st.sampled_from(range(len(PLANS)))))
def test_a_plan_has_one_shard_whatever_the_other_plans(total, known):
    def own(number, among):
        return {plan.id for plan in Agenda(scenario="", plans=among, shard=Shard(number, total)).own_plans}

    some = [PLANS[index] for index in known]
    parts = [own(number + 1, PLANS) for number in range(total)]
    assert sorted(id for part in parts for id in part) == sorted(plan.id for plan in PLANS)
    assert own(1, some) == parts[0] & {plan.id for plan in some}


@pytest.mark.parametrize("total", [3, 30])
def test_shards_give_the_findings_of_one_sweep(tmp_path, total):
    whole = model.read_report(Path(swept(tmp_path / "whole"), "sweep.yaml"))
    for number in range(1, total + 1):
        swept(tmp_path / "the parts" / str(number), Shard(number, total))

    report = merged(str(tmp_path / "the parts"), output=tmp_path / "out")

    [finding], [expected] = report.findings, whole.findings
    assert (report.headline, report.coverage, report.scenarios) == (
        whole.headline,
        whole.coverage,
        whole.scenarios,
    )
    assert (finding.summary, sorted(finding.same_symptom)) == (
        expected.summary,
        sorted(expected.same_symptom),
    )
    assert finding.replay == f"spurconform sweep --spur-plan={tmp_path / 'out' / finding.plan}"
    assert (tmp_path / "out" / finding.plan).exists()
    assert (tmp_path / "out/evidence" / Path(finding.plan).stem / "operator.log").read_text() == "its log"


def test_missing_shard_gives_partial(tmp_path):
    parts = [swept(tmp_path / str(number), Shard(number, 3)) for number in (1, 3)]

    report = merged(*parts, output=tmp_path / "out")

    assert report.headline.startswith("partial")
    assert report.coverage.endswith("only shard 1, 3 of 3")


@pytest.mark.parametrize(
    ("shard", "changes", "message"),
    [
        (Shard(1, 2), {}, "both hold shard 1"),
        (Shard(2, 3), {}, "the number of shards is 2 in one and 3 in the other"),
        (Shard(2, 2), {"implementation": {"project": "gadgets"}}, "project is widgets in one and gadgets"),
        (Shard(2, 2), {"fingerprint": "rebuilt"}, "the content of the target and the build is first in one"),
    ],
)
def test_what_is_not_one_sweep_is_refused(tmp_path, capsys, shard, changes, message):
    parts = [swept(tmp_path / "a", Shard(1, 2)), swept(tmp_path / "b", shard, **changes)]

    assert cli.main(["report", *parts]) == 2
    assert message in capsys.readouterr().err


def test_later_sweep_keeps_the_plans_that_are_in_its_folder(tmp_path):
    out = tmp_path / "out"
    merged(*(swept(tmp_path / str(number), Shard(number, 2)) for number in (1, 2)), output=out)
    (out / "plans/mine.yaml").write_text(PLANS[-1].as_yaml())
    before = sorted(out.glob("plans/*"))

    summary.clear(out)
    swept(out, Shard(1, 99))

    assert len(before) == 10
    assert sorted(out.glob("plans/*")) == before


@pytest.mark.parametrize(
    ("counts", "headline"),
    [
        ({"passed": 2}, "0 findings"),
        ({"passed": 1, "left_out": 1}, "partial, 0 findings"),
        ({"passed": 1, "unconfirmed": ["a plan"]}, "inconclusive"),
        ({"passed": 1, "no_verdict": ["a plan"]}, "inconclusive"),
        ({"not_fired": ["a plan", "another"]}, "inconclusive"),
    ],
)
def test_sweep_is_clean_only_if_every_plan_is_decided(tmp_path, counts, headline):
    report = model.read_report(Path(swept(tmp_path), "sweep.yaml"))
    report.findings = []
    report.scenarios = [model.Tally(name=SCENARIO, planned=2, **counts)]

    assert (report.headline, report.is_conclusive) == (headline, headline != "inconclusive")
