"""What the log must tell, and what it must not repeat."""

from pytest_spurconform import Nodes, NodeWright, Objects, requirement

from . import SILENT_BARRIER


@requirement("NW-29", source=SILENT_BARRIER, edition=2)
def test_cut_node_list_is_logged_whole(nodewright: NodeWright) -> None:
    """When the condition has too many nodes to name, the log names them all."""
    held = [nodewright.add_held_node()[0] for _ in range(11)]

    nodewright.apply()

    nodewright.condition.wait_until_blocked()
    nodewright.log.expect_listed(held)


@requirement("NW-30", source=SILENT_BARRIER, feature="quiet-log", edition=2)
def test_steady_hold_does_not_fill_the_log(nodewright: NodeWright) -> None:
    """Long lists of held nodes and of their pods are not logged again on every pass."""
    held = [nodewright.add_held_node()[0] for _ in range(11)]
    pods = [nodewright.workloads.add(held[0])["metadata"]["name"] for _ in range(10)]

    nodewright.apply()

    nodewright.progress.wait_until_cordoned(*held)
    nodewright.log.expect_quiet_about(held + pods)


@requirement("NW-31", source=SILENT_BARRIER, edition=2)
def test_broken_dependency_is_not_swallowed(nodewright: NodeWright, nodes: Nodes, objects: Objects) -> None:
    """A dependency on a package that does not exist is refused, reported or logged."""
    nodes.create()
    missing = f"{objects.name('missing')}-package"

    refusal = nodewright.try_to_apply({"tuning": nodewright.package(missing, interrupt=True)})

    nodewright.expect_told_of(missing, refusal)
