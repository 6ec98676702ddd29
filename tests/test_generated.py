"""Which generated edits are held against a build."""

from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from histories import api, seen
from runs import PLAIN, expecting, recording

from pytest_spurconform import specs
from pytest_spurconform.engine.recording import Job
from pytest_spurconform.engine.verdict import Verdict
from pytest_spurconform.history.records import Output
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.profiles.operator import generated
from pytest_spurconform.profiles.operator.generated_spec import Spec

SAMPLE = seen().object
EDITS = [
    Spec(SAMPLE, specs.Candidate((specs.Change(("spec", key), "new"),), "edit")) for key in ("image", "env")
]
STALE = Symptom("field", "Pod own", "it keeps its spec", field="Pod.spec.containers")


def with_a_pod(job, value, *more):
    pod = seen("Pod", "own", spec={"containers": [{"name": "main", "image": value}]})
    return recording(job, [api("create", "pods", "own"), pod, *more])


def examiner_of(edits, ignored):
    plain = with_a_pod(PLAIN, "old")
    fresh = [with_a_pod(Job(scenario=edits[0].before), "old")]
    fresh += [with_a_pod(Job(scenario=edit.after), "new") for edit in edits]
    verdicts = {
        edit.there_and_back.name: Verdict("failed", symptoms=[STALE])
        if edit in ignored
        else Verdict("passed")
        for edit in edits
    }
    return MagicMock(
        expected=expecting(plain, *fresh),
        baselines=lambda _: [plain],
        files=SimpleNamespace(objects=[SAMPLE]),
        case=lambda scenario, **_: scenario.name,
        decide=lambda _: verdicts,
        **{"runner.stage.still": 1},
    )


@pytest.mark.parametrize(
    ("edits", "ignored", "excused"),
    [(EDITS, EDITS, EDITS), (EDITS, EDITS[:1], []), (EDITS[:1], EDITS[:1], [])],
)
def test_pod_may_keep_its_spec_only_if_it_does_so_after_every_edit(edits, ignored, excused):
    assert generated._left_to_the_next_pod(examiner_of(edits, ignored), edits) == excused


@pytest.mark.parametrize(("warned_at", "is_turned_down"), [(4, True), (1, False)])
def test_spec_whose_last_answer_is_a_warning_is_no_baseline(warned_at, is_turned_down):
    warning = seen("Event", "event", time=warned_at, reason="TLSError")
    warning.object["type"] = "Warning"
    run = with_a_pod(PLAIN, "old", warning, seen("ConfigMap", time=4))

    assert generated._is_turned_down(examiner_of(EDITS, []), run) == is_turned_down


@pytest.mark.parametrize(
    ("line", "times", "is_turned_down"),
    [
        ("ERROR pass 7f3a: the secret has no name", 6, True),
        ("ERROR pass 7f3a: the secret has no name", 2, False),
        ("ERROR the object has been modified", 6, False),
        ("INFO no error so far", 6, False),
    ],
)
def test_spec_over_which_it_keeps_logging_one_error_is_no_baseline(line, times, is_turned_down):
    run = with_a_pod(PLAIN, "old", Output(time=2, component="operator", text=f"{line}\n" * times))

    assert generated._is_turned_down(examiner_of(EDITS, []), run) == is_turned_down
