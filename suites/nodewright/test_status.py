"""The status follows the nodes that are selected now."""

import pytest

from pytest_spurconform import Nodes, NodeWright, requirement

from . import UPSTREAM


@requirement("NW-52", source=f"{UPSTREAM}/commit/7dd6bea6", edition=2)
@pytest.mark.parametrize("leaving", ["deleted", "deselected"])
def test_status_forgets_a_node_that_left(nodewright: NodeWright, nodes: Nodes, leaving: str) -> None:
    """A node that is deleted, or no longer selected, is dropped from the status."""
    node = nodes.create()
    staying = nodes.create()
    nodewright.apply(interrupt=False)
    nodewright.progress.wait_until_complete(node, staying)

    leave = nodes.delete if leaving == "deleted" else nodewright.deselect
    leave(node)

    nodewright.progress.expect_forgotten(node)
