"""However a hold ends, its report ends with it."""

import pytest

from pytest_spurconform import Judge, Nodes, NodeWright, requirement

from . import SILENT_BARRIER


@requirement("NW-8", source=SILENT_BARRIER)
@pytest.mark.parametrize("ending", ["finish", "delete"])
def test_release_clears_the_condition(nodewright: NodeWright, ending: str) -> None:
    """When the last protected pod ends or is deleted, the condition clears and the node completes."""
    node, pod = nodewright.add_held_node()
    nodewright.workloads.add(node, protected=False)
    nodewright.apply()
    nodewright.condition.wait_until_blocked()

    getattr(nodewright.workloads, ending)(pod)

    nodewright.progress.expect_rollout_complete(node)
    nodewright.condition.expect_cleared()


@requirement("NW-18", source=SILENT_BARRIER)
def test_pause_does_not_strand_the_condition(nodewright: NodeWright, judge: Judge) -> None:
    """A hold that ends during a pause starts nothing, and leaves no condition behind after it."""
    node, pod = nodewright.add_held_node()
    nodewright.apply()
    nodewright.condition.wait_until_blocked()

    with judge.prerequisite("NW-2"):
        nodewright.pause()
    nodewright.workloads.finish(pod)
    nodewright.touch()
    nodewright.progress.expect_undisturbed(node)
    nodewright.resume()

    nodewright.progress.expect_rollout_complete(node)
    nodewright.condition.expect_cleared()


@requirement("NW-19", source=SILENT_BARRIER, feature="clears-while-paused")
def test_condition_clears_during_a_pause(nodewright: NodeWright, judge: Judge) -> None:
    """A hold that ends during a pause is cleared by the next pass, with the resource still paused."""
    _, pod = nodewright.add_held_node()
    nodewright.apply()
    nodewright.condition.wait_until_blocked()
    with judge.prerequisite("NW-2"):
        nodewright.pause()

    nodewright.workloads.finish(pod)
    nodewright.touch()

    nodewright.condition.expect_cleared()


@requirement("NW-20", source=SILENT_BARRIER)
def test_deleted_node_does_not_strand_the_condition(nodewright: NodeWright, nodes: Nodes) -> None:
    """Deleting the held Node clears the condition, and the rest completes."""
    held, _ = nodewright.add_held_node()
    other = nodes.create()
    nodewright.apply()
    nodewright.condition.wait_until_blocked()

    nodes.delete(held)

    nodewright.condition.expect_cleared()
    nodewright.progress.expect_rollout_complete(other)


@requirement("NW-21", source=SILENT_BARRIER)
def test_deselected_node_does_not_strand_the_condition(nodewright: NodeWright, nodes: Nodes) -> None:
    """Taking the held node out of the selection clears the condition, and the rest completes."""
    held, _ = nodewright.add_held_node()
    other = nodes.create()
    nodewright.apply()
    nodewright.condition.wait_until_blocked()

    nodewright.deselect(held)

    nodewright.condition.expect_cleared()
    nodewright.progress.expect_rollout_complete(other)


@requirement("NW-32", source=SILENT_BARRIER, edition=2)
def test_disabling_does_not_strand_the_condition(nodewright: NodeWright) -> None:
    """A hold that ends while the resource is disabled starts nothing, and leaves no condition behind after it."""
    node, pod = nodewright.add_held_node()
    nodewright.apply()
    nodewright.progress.wait_until_cordoned(node)

    nodewright.disable()
    nodewright.workloads.finish(pod)
    nodewright.touch()
    nodewright.progress.expect_undisturbed(node)
    nodewright.enable()

    nodewright.progress.expect_rollout_complete(node)
    nodewright.condition.expect_cleared()


@requirement("NW-33", source=SILENT_BARRIER, feature="clears-legacy-condition", edition=2)
def test_legacy_condition_is_not_left_behind(nodewright: NodeWright) -> None:
    """A Blocked condition under its old, prefixed type does not outlast the hold."""
    _, pod = nodewright.add_held_node()
    nodewright.apply()
    nodewright.condition.wait_until_blocked()
    nodewright.condition.plant_legacy_copy()

    nodewright.workloads.finish(pod)

    nodewright.condition.expect_legacy_copy_cleared()
