from collections import deque
from types import SimpleNamespace

import pytest

from pytest_spurconform._base.options import Options
from pytest_spurconform._base.shards import Shard
from pytest_spurconform.cli.selfcheck import _Checker
from pytest_spurconform.report.model import Evidence, Moment, Result
from pytest_spurconform.run.config import RunConfig


def pass_one_judgement(name, ids):
    step = Moment(seconds=0, lane="test", kind="step", text="it starts", sources=["suite:1", "driver:10"])
    evidence = Evidence(timeline=[step])
    return [Result(id=ids[0], profile="scheduler", level="core", outcome="passed", evidence=evidence)]


@pytest.mark.parametrize(
    ("selection", "covers_drivers"),
    [({}, True), ({"only": ["SCH-1"]}, False), ({"shard": Shard(1, 2)}, False)],
)
def test_driver_needs_a_mutant_only_where_all_its_requirements_run(selection, covers_drivers, capsys):
    checker = _Checker(RunConfig(Options(profile=["scheduler"], **selection)))

    checker.work_off("scheduler", deque([None]), SimpleNamespace(results=pass_one_judgement))
    checker.conclude()

    printed = capsys.readouterr().out
    assert "suite:1" in printed
    assert ("driver:10" in printed) == covers_drivers
