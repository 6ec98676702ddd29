"""Each stage runs, once and in its turn."""

from pytest_spurconform import Nodes, NodeWright, Objects, requirement

from . import UPSTREAM


@requirement("NW-47", source=f"{UPSTREAM}/commit/03fbfe34", edition=2)
def test_lost_interrupt_is_started_again(nodewright: NodeWright, nodes: Nodes) -> None:
    """An interrupt whose Pod or Job is removed before it ends is started again."""
    nodes.create()
    nodewright.stages.stall_interrupts()
    nodewright.apply()
    pod = nodewright.stages.wait_for_interrupt()

    nodewright.stages.lose(pod)

    nodewright.stages.expect_interrupt_again(pod)


@requirement("NW-48", source=f"{UPSTREAM}/commit/e460a656", edition=2)
def test_lagging_cache_does_not_double_a_stage(nodewright: NodeWright, nodes: Nodes) -> None:
    """A stage is not started a second time while the operator's watch has yet to show the first."""
    node = nodes.create()
    nodewright.stages.stall("tuning")

    with nodewright.stages.lag_behind() as lag:
        nodewright.apply(interrupt=False)
        nodewright.progress.wait_until_started(node)
        nodewright.touch()

        nodewright.stages.expect_only_one(node, lag)


@requirement("NW-49", source=f"{UPSTREAM}/commit/d2d5fc94", edition=2)
def test_package_waits_for_all_its_dependencies(nodewright: NodeWright, nodes: Nodes) -> None:
    """A package starts when the last of its dependencies is installed, not the first."""
    node = nodes.create()
    needed = {"driver": nodewright.package(), "firmware": nodewright.package()}
    nodewright.stages.stall(*needed)
    nodewright.apply(packages=needed | {"app": nodewright.package(*needed)})
    first = nodewright.stages.wait_until_any_started(node, *needed)
    [last] = needed.keys() - {first}

    nodewright.stages.let_run(first)
    nodewright.stages.wait_until_installed(node, first)
    nodewright.stages.expect_none(node, f"before {last} is installed", "app")

    nodewright.stages.let_run(last)
    nodewright.stages.wait_until_installed(node, last)
    nodewright.stages.expect_started(node, "app")


@requirement("NW-50", source="NVIDIA/nodewright#387", edition=2)
def test_late_package_is_not_stranded(nodewright: NodeWright, nodes: Nodes) -> None:
    """A package with no dependencies runs, however many others are already installed."""
    node = nodes.create()
    package = nodewright.package
    nodewright.apply(
        packages={"kernel": package(), "driver": package("kernel"), "toolkit": package("driver")}
    )
    nodewright.progress.wait_until_complete(node, prerequisite="NW-49")

    nodewright.add_package("monitor")

    nodewright.stages.expect_started(node, "monitor")


@requirement("NW-51", source=f"{UPSTREAM}/commit/7894d92e", edition=2)
def test_long_node_name_is_no_obstacle(nodewright: NodeWright, nodes: Nodes, objects: Objects) -> None:
    """A node completes although its name leaves no room in the names that are made from it."""
    node = nodes.create(objects.name("node").ljust(63, "x"))

    nodewright.apply()

    nodewright.progress.expect_started(node)
    nodewright.progress.expect_complete(node)
