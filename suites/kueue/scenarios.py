import pytest

from pytest_spurconform import Kueue

pytestmark = [pytest.mark.spur_scenario, pytest.mark.spur_profile("kueue")]


@pytest.fixture
def two_replicas(kueue: Kueue) -> None:
    kueue.election.add_follower()


def test_topology_aware_workloads_are_admitted(kueue: Kueue, two_replicas: None) -> None:
    queue = kueue.create_queue()

    kueue.expect_admitted(kueue.submit(queue))
    kueue.expect_admitted(kueue.submit(queue))
