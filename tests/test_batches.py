"""Which runs share a batch, and when a batch ends. None of it needs a cluster."""

import time
from unittest.mock import MagicMock

import pytest
from histories import api
from runs import PLAIN, SCENARIO, expecting, plan, recording

from pytest_spurconform.engine.batch import Batch
from pytest_spurconform.engine.recording import Job
from pytest_spurconform.engine.stage import Stage
from pytest_spurconform.history.history import History
from pytest_spurconform.profiles.operator import runner as runner_module

CALLS = [
    api("create", "pods", "a-copy", time=1),
    api("create", "secrets", "b-copy", time=1),
    api("list", "nodes", time=1),
    api("update", "leases", "lock", time=1),
]


@pytest.fixture
def runner(monkeypatch):
    monkeypatch.setattr(runner_module, "SampleFiles", MagicMock())
    stage = Stage(MagicMock(), expecting(recording(PLAIN, CALLS, scope="copy")), str)
    runner = runner_module.CopyRunner(stage, MagicMock(), MagicMock(), MagicMock())
    runner.copies_at_once = 8
    return runner


def failing(call):
    shape = {key: call.facts[key] for key in ("verb", "group", "resource", "subresource")}
    return Job(scenario=SCENARIO, plan=plan(call=shape))


def test_failed_calls_share_a_batch_only_where_none_can_hit_or_mend_a_neighbour(runner):
    assert [runner.company(failing(call)) for call in CALLS] == ["calm", "calm", None, None]

    runner.wakes_for_neighbours = True
    assert runner.company(failing(CALLS[0])) is None


@pytest.mark.parametrize(("changes", "looks"), [(0, 1), (1, 2)])
def test_batch_looks_again_if_its_last_look_met_new_work(changes, looks):
    trial = MagicMock(history=History())
    stage = Stage(MagicMock(), expecting(), str, still=0.05)
    batch = Batch(stage, trial, [PLAIN, PLAIN])
    batch.runs[0].let_react = lambda: setattr(batch.runs[1], "changed_at", 0)

    def catch_up():
        if stage.observer.catch_up.call_count <= changes:
            batch.runs[1].changed_at = time.monotonic() + 60

    stage.observer.catch_up.side_effect = catch_up
    batch.conclude()

    assert stage.observer.catch_up.call_count == looks
