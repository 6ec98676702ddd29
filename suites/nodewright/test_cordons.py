"""A cordon comes before the drain, and only its last owner lifts it."""

from pytest_spurconform import Judge, Nodes, NodeWright, requirement

from . import UPSTREAM


@requirement("NW-41", source="NVIDIA/nodewright#275", edition=2)
def test_shared_cordon_outlasts_one_owner(nodewright: NodeWright, judge: Judge) -> None:
    """A resource that completes on a node does not lift the cordon that another resource has there."""
    node, _ = nodewright.add_held_node()
    nodewright.apply()
    nodewright.progress.wait_until_cordoned(node)
    with judge.prerequisite("NW-32"):
        nodewright.disable()  # or the second resource could wait its turn

    second = nodewright.apply_another()

    nodewright.progress.wait_until_stages_done(node, second)
    nodewright.cordons.expect_never_lifted(node, "the first resource")


@requirement("NW-42", source=f"{UPSTREAM}/blob/046c18c8/operator/RELEASE_NOTES.md", edition=2)
def test_foreign_cordon_is_left_alone(nodewright: NodeWright, nodes: Nodes) -> None:
    """A node that someone else had cordoned is still cordoned when it completes."""
    node = nodes.create()
    nodewright.cordons.place(node)

    nodewright.apply()

    nodewright.progress.wait_until_stages_done(node)
    nodewright.cordons.expect_never_lifted(node, "its administrator")


@requirement("NW-43", source="NVIDIA/nodewright#533", edition=2)
def test_cordon_is_stored_before_the_drain(nodewright: NodeWright, nodes: Nodes) -> None:
    """No pod is evicted before the cordon is stored, so that its replacement cannot land on the same node."""
    node = nodes.create()
    pod = nodewright.workloads.add(node, protected=False)

    with nodewright.drain.hold_evictions():
        nodewright.apply()
        nodewright.drain.wait_for_eviction(pod)

        nodewright.cordons.expect_stored(node, "when the first eviction is sent")
