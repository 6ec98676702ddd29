"""Stored runs, judged again with today's rules. `make recordings` renews those of the reference and its mutants."""

import re
from pathlib import Path

import pytest

from pytest_spurconform.engine import findings, stored
from pytest_spurconform.engine.verdict import Verdict, verdict
from pytest_spurconform.profiles import registry

RECORDINGS = Path(__file__).with_name("recordings")
MUTANTS = [mutant for mutant in registry.get("operator").all_mutants() if not mutant.does_nothing]
CORRECT = [*RECORDINGS.glob("reference-operator/*"), *RECORDINGS.glob("false-alarms/*")]


def verdicts_in(file):
    cases, expected = stored.read(file)
    return {case: verdict(case, expected) for case in cases}


@pytest.mark.parametrize("file", sorted(CORRECT), ids=lambda file: f"{file.parent.name}/{file.name}")
def test_a_correct_build_passes(file):
    answers = list(verdicts_in(file).values())

    assert all(isinstance(answer, Verdict) and answer.outcome == "passed" for answer in answers), answers


def test_each_requirement_has_a_recording_of_the_reference():
    recorded = {file.name.removesuffix(stored.SUFFIX) for file in RECORDINGS.glob("reference-operator/*")}

    assert recorded == {id for mutant in MUTANTS for id in mutant.caught_by}


@pytest.mark.parametrize(
    ("mutant", "id"), [(mutant.name, id) for mutant in MUTANTS for id in mutant.caught_by]
)
def test_a_mutant_fails_for_its_stated_reason(mutant, id):
    answers = verdicts_in(RECORDINGS / mutant / f"{id}{stored.SUFFIX}")

    decided = {case: answer for case, answer in answers.items() if isinstance(answer, Verdict)}
    said = [
        f"{findings.circumstance(one.case.plan)}: {findings.observed(one.verdict.symptoms)}"
        for one in findings.by_cause(decided)
    ]
    assert said
    assert re.search(registry.mutants()[mutant][1].caught_by[id], " ".join(" ".join(said).split()))
