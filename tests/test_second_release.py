"""What release 0.2.0 wrote still opens, whole. Nothing under release-0.2.0/ may be edited."""

from pathlib import Path

import pytest
import yaml

from pytest_spurconform import cli
from pytest_spurconform.engine import saved_plans
from pytest_spurconform.sweep import model

SWEEP = Path(__file__).parent / "release-0.2.0" / "sweep"


@pytest.mark.parametrize("file", sorted(SWEEP.glob("plans/*.yaml")), ids=lambda file: file.stem)
def test_plan_keeps_its_id_its_words_and_every_key(file):
    plan = saved_plans.read(file)

    assert (plan.id, plan.as_yaml()) == (file.stem, file.read_text())
    assert plan.fault == "none" or str(plan) in (SWEEP / "sweep.yaml").read_text().replace("''", "'")


def test_sweep_report_keeps_every_key(tmp_path):
    old = yaml.safe_load((SWEEP / "sweep.yaml").read_text())

    read = yaml.safe_load(model.read_report(SWEEP / "sweep.yaml").as_yaml())

    assert {key: read[key] for key in old} == old
    assert cli.main(["report", str(SWEEP), f"--output={tmp_path}"]) == 0
    assert len(model.read_report(tmp_path / "sweep.yaml").findings) == len(old["findings"])
