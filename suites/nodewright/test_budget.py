"""The interruption budget says how many nodes may be out of service at once."""

from pytest_spurconform import Deployment, Nodes, NodeWright, requirement

from . import UPSTREAM


@requirement("NW-38", source=f"{UPSTREAM}/commit/b0345407", edition=2)
def test_held_node_keeps_its_slot(nodewright: NodeWright) -> None:
    """A held node counts against the budget, so that no further node is cordoned."""
    first, _ = nodewright.add_held_node()
    nodewright.apply(budget=1)
    nodewright.wait_until_slot_taken(first)

    for _ in range(3):
        nodewright.add_held_node()

    nodewright.cordons.expect_only_one()


@requirement("NW-39", source=f"{UPSTREAM}/blob/71ca22b8/README.md", edition=2)
def test_upgrade_keeps_to_the_budget(nodewright: NodeWright, nodes: Nodes, deployment: Deployment) -> None:
    """A package's new version is rolled out within the budget, as its first was."""
    both = [nodes.create(), nodes.create()]
    nodewright.apply(budget=1)
    nodewright.progress.wait_until_complete(*both)
    for node in both:
        nodewright.workloads.add(node)
    installed_at = deployment.now()

    nodewright.upgrade()

    nodewright.cordons.expect_only_one(since=installed_at)


@requirement("NW-40", source="NVIDIA/nodewright#585", edition=2)
def test_ignored_node_gives_up_its_slot(nodewright: NodeWright, nodes: Nodes) -> None:
    """A node that is labelled to be ignored gives up its slot, and the rollout goes on."""
    held, _ = nodewright.add_held_node()
    nodewright.apply(budget=1)
    nodewright.wait_until_slot_taken(held)
    waiting = nodes.create()

    nodewright.ignore(held)

    nodewright.progress.expect_started(waiting)
