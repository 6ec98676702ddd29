"""However a hold ends, its report ends with it."""

import pytest

from pytest_spurconform import requirement

from . import SILENT_BARRIER


@requirement("NW-8", source=SILENT_BARRIER)
@pytest.mark.parametrize("ending", ["finish", "delete"])
def test_release_clears_the_condition(nodewright, ending):
    """When the last protected pod ends or is deleted, the condition clears and the node completes."""
    node, pod = nodewright.add_held_node()
    nodewright.add_pod(node, protected=False)
    nodewright.apply()
    nodewright.expect_blocked()

    getattr(nodewright, ending)(pod)

    nodewright.expect_complete(node)
    nodewright.expect_ready()
    nodewright.expect_cleared()


@requirement("NW-18", source=SILENT_BARRIER)
def test_pause_does_not_strand_the_condition(nodewright):
    """A hold that ends during a pause starts nothing, and leaves no condition behind after it."""
    node, pod = nodewright.add_held_node()
    nodewright.apply()
    nodewright.expect_blocked()

    nodewright.pause()
    nodewright.finish(pod)
    nodewright.touch()
    nodewright.expect_undisturbed(node)
    nodewright.resume()

    nodewright.expect_complete(node)
    nodewright.expect_ready()
    nodewright.expect_cleared()


@requirement("NW-19", source=SILENT_BARRIER, feature="clears-while-paused")
def test_condition_clears_during_a_pause(nodewright):
    """A hold that ends during a pause is cleared by the next pass, with the resource still paused."""
    _, pod = nodewright.add_held_node()
    nodewright.apply()
    nodewright.expect_blocked()
    nodewright.pause()

    nodewright.finish(pod)
    nodewright.touch()

    nodewright.expect_cleared()


@requirement("NW-20", source=SILENT_BARRIER)
def test_deleted_node_does_not_strand_the_condition(nodewright, nodes):
    """Deleting the held Node clears the condition, and the rest completes."""
    (held, _), other = nodewright.add_held_node(), nodes.create()
    nodewright.apply()
    nodewright.expect_blocked()

    nodes.delete(held)

    nodewright.expect_cleared()
    nodewright.expect_complete(other)
    nodewright.expect_ready()


@requirement("NW-21", source=SILENT_BARRIER)
def test_deselected_node_does_not_strand_the_condition(nodewright, nodes):
    """Taking the held node out of the selection clears the condition, and the rest completes."""
    (held, _), other = nodewright.add_held_node(), nodes.create()
    nodewright.apply()
    nodewright.expect_blocked()

    nodewright.deselect(held)

    nodewright.expect_cleared()
    nodewright.expect_complete(other)
    nodewright.expect_ready()
