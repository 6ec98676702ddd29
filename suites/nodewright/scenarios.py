from typing import Any

import pytest

from pytest_spurconform import NodeWright

pytestmark = [pytest.mark.spur_scenario, pytest.mark.spur_profile("nodewright")]
HeldNode = tuple[str, dict[str, Any]]


@pytest.fixture
def held(nodewright: NodeWright) -> HeldNode:
    # Made before the faults begin: no operator can protect a pod that its watch has not yet shown it.
    node, pod = nodewright.add_held_node()
    nodewright.workloads.add(node, protected=False)
    return node, pod


def test_node_is_held_then_drained_and_completed(nodewright: NodeWright, held: HeldNode) -> None:
    node, pod = held
    nodewright.apply()
    nodewright.progress.expect_cordoned(node)
    nodewright.progress.expect_undisturbed(node)

    nodewright.workloads.finish(pod)

    nodewright.progress.expect_rollout_complete(node)
