import pytest

from pytest_spurconform import Trial
from pytest_spurconform.plugin.state import SESSION
from pytest_spurconform.profiles.operator import stories, working
from pytest_spurconform.profiles.operator.instances import Instances
from pytest_spurconform.profiles.operator.samples import SampleFiles

pytestmark = [pytest.mark.spur_scenario, pytest.mark.spur_profile("operator")]


@pytest.fixture
def samples(spur_trial: Trial, pytestconfig: pytest.Config) -> Instances:
    target = pytestconfig.stash[SESSION].config.target
    spec = target.profiles["operator"]
    working.start(spur_trial)
    return Instances(spur_trial, SampleFiles.of(spec), spec, target.ignored_fields)


def test_samples_are_made_and_edited(samples: Instances) -> None:
    stories.LIFE.play(samples)


def test_samples_are_deleted_and_made_again(samples: Instances) -> None:
    stories.SECOND_LIFE.play(samples)
