"""How the Blocked condition reports a hold."""

from pytest_spurconform import Judge, Nodes, NodeWright, Objects, requirement

from . import SILENT_BARRIER


@requirement("NW-5", source=SILENT_BARRIER)
def test_hold_is_reported(nodewright: NodeWright) -> None:
    """A hold shows as Blocked=True with reason NonInterruptPodsRunning."""
    nodewright.add_held_node()

    nodewright.apply()

    nodewright.condition.expect_blocked()
    nodewright.progress.expect_ready(False)


@requirement("NW-6", source=SILENT_BARRIER)
def test_message_names_the_node(nodewright: NodeWright) -> None:
    """The condition's message names the held node."""
    node, _ = nodewright.add_held_node()

    nodewright.apply()

    nodewright.condition.expect_message(f"names {node}", lambda blocked: blocked.names(node))


@requirement("NW-9", source=SILENT_BARRIER)
def test_steady_hold_does_not_flap(nodewright: NodeWright) -> None:
    """During a steady hold the condition never changes, and the resource is not written."""
    node, _ = nodewright.add_held_node()
    nodewright.apply()
    nodewright.progress.wait_until_cordoned(node)
    blocked = nodewright.condition.wait_until_blocked()

    nodewright.condition.expect_unchanged(blocked)
    nodewright.condition.expect_no_writes()


@requirement("NW-10", source=SILENT_BARRIER)
def test_free_node_does_not_clear_the_condition(nodewright: NodeWright, nodes: Nodes, judge: Judge) -> None:
    """A free node completes beside a held one, and the condition goes on naming only the held one."""
    held, _ = nodewright.add_held_node()
    free = nodes.create()
    nodewright.apply(budget=2)
    blocked = nodewright.condition.wait_until_named(held)

    nodewright.progress.expect_complete(free)

    nodewright.condition.expect_unchanged(blocked)
    judge.expect_that(f"the message names only {held}", blocked.names(held, free) == [held], blocked)


@requirement("NW-11", source=SILENT_BARRIER)
def test_two_held_nodes_share_one_message(
    nodewright: NodeWright, nodes: Nodes, objects: Objects, judge: Judge
) -> None:
    """Two held nodes share one sorted, stable message, and releasing one removes only its name."""
    first, second = sorted(objects.name("node") for _ in range(2))
    # Neither the order of creation nor that of the pods' names is the sorted one.
    second_pod = nodewright.workloads.add(nodes.create(second), "worker-0")
    nodewright.workloads.add(nodes.create(first), "worker-1")
    nodewright.apply(budget=2)
    nodewright.condition.wait_until_named(first, second)

    both = nodewright.condition.expect_message(
        "names both", lambda blocked: len(blocked.names(first, second)) == 2
    )
    judge.expect_that(f"{first} comes before {second}", both.names(first, second) == [first, second], both)
    nodewright.condition.expect_unchanged(both)

    nodewright.workloads.finish(second_pod)
    nodewright.condition.expect_message(
        f"names only {first}", lambda blocked: blocked.names(first, second) == [first]
    )


@requirement("NW-16", source=SILENT_BARRIER)
def test_long_node_list_is_cut(nodewright: NodeWright) -> None:
    """The message names up to 10 held nodes; beyond that it keeps their count and stops growing."""
    pods = dict(nodewright.add_held_node() for _ in range(11))
    nodewright.apply()

    nodewright.condition.expect_message(
        "counts 11 nodes and names at most 10",
        lambda blocked: blocked.names("11") and len(blocked.names(*pods)) <= 10,
    )

    nodewright.workloads.finish(pods.popitem()[1])
    nodewright.condition.expect_message("names all 10 nodes", lambda blocked: len(blocked.names(*pods)) == 10)


@requirement("NW-28", source=SILENT_BARRIER)
def test_crd_describes_the_barrier(nodewright: NodeWright, judge: Judge) -> None:
    """The installed CRD says which pods hold a node, and gives the reason that the build reports."""
    nodewright.add_held_node()
    nodewright.apply()
    blocked = nodewright.condition.observe()

    # A wrong description is a fault of its own, also in a build that reports nothing.
    nodewright.crd.expect_barrier_described(blocked.reason if blocked else "NonInterruptPodsRunning")
    with judge.prerequisite("NW-5"):
        judge.expect_that("the hold is reported", blocked, nodewright.condition.describe())


@requirement("NW-37", source=SILENT_BARRIER, feature="chart-crd", edition=2)
def test_chart_has_the_crd_of_its_build(nodewright: NodeWright) -> None:
    """The chart's CRD has the schema of its source, and describes the barrier as that does."""
    nodewright.crd.require_a_copy()
    node, _ = nodewright.add_held_node()
    nodewright.apply()
    nodewright.progress.wait_until_cordoned(node)
    nodewright.activity.let_settle()

    # A stale copy is a fault of its own, also in a build that reports nothing.
    blocked = nodewright.condition.ever_blocked()
    nodewright.crd.expect_copies_current(blocked.reason if blocked else None)
