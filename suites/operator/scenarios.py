"""What a sweep puts its faults into. Each test gives its scenario as data, so that many copies can run at once."""

import pytest

from pytest_spurconform.engine.scenario import Scenario
from pytest_spurconform.profiles.operator import scenarios
from pytest_spurconform.profiles.operator.examiner import Examiner

pytestmark = [pytest.mark.spur_scenario(is_data=True), pytest.mark.spur_profile("operator")]
when_named = pytest.mark.spur_scenario(is_data=True, by_default=False)


def test_samples_are_made_and_edited(examiner: Examiner) -> Scenario:
    return examiner.life


def test_samples_are_deleted_and_made_again(examiner: Examiner) -> Scenario:
    return scenarios.SECOND_LIFE


@when_named
def test_samples_are_deleted(examiner: Examiner) -> Scenario:
    return scenarios.DELETION


@when_named
def test_samples_are_deleted_in_the_foreground(examiner: Examiner) -> Scenario:
    return scenarios.FOREGROUND


@when_named
def test_samples_are_deleted_without_their_children(examiner: Examiner) -> Scenario:
    return scenarios.ORPHANING


@when_named
def test_samples_are_made_again_among_their_old_children(examiner: Examiner) -> Scenario:
    return scenarios.OLD_CHILDREN


@when_named
def test_pods_turn_unready(examiner: Examiner) -> Scenario:
    return scenarios.UNREADY_PODS


@when_named
def test_another_writer_labels_everything(examiner: Examiner) -> Scenario:
    return scenarios.FOREIGN_LABELS
