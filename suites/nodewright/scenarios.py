import pytest

pytestmark = [pytest.mark.spur_scenario, pytest.mark.spur_profile("nodewright")]


@pytest.fixture
def held(nodewright):
    # Made before the faults begin: no operator can protect a pod that its watch has not yet shown it.
    node, pod = nodewright.add_held_node()
    nodewright.add_pod(node, protected=False)
    return node, pod


def test_node_is_held_then_drained_and_completed(nodewright, held):
    node, pod = held
    nodewright.apply()
    nodewright.expect_cordoned(node)
    nodewright.expect_undisturbed(node)

    nodewright.finish(pod)

    nodewright.expect_complete(node)
    nodewright.expect_ready()
