import pytest

from pytest_spurconform import Scheduler

pytestmark = [pytest.mark.spur_scenario, pytest.mark.spur_profile("scheduler")]


def test_pods_go_to_the_nodes_that_exist(scheduler: Scheduler) -> None:
    survivor = scheduler.add_node()
    doomed = scheduler.add_node()
    scheduler.expect_bound(scheduler.create_pod(fits_only=doomed), to=doomed)

    scheduler.delete_node(doomed)
    scheduler.expect_caught_up(survivor)

    scheduler.expect_bound(scheduler.create_pod(prefers=doomed), to=survivor)
