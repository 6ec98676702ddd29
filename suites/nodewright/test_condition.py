"""How the Blocked condition reports a hold."""

from pytest_spurconform import requirement

from . import SILENT_BARRIER


@requirement("NW-5", source=SILENT_BARRIER)
def test_hold_is_reported(nodewright):
    """A hold shows as Blocked=True with reason NonInterruptPodsRunning."""
    nodewright.add_held_node()

    nodewright.apply()

    nodewright.expect_blocked()
    nodewright.expect_ready(False)


@requirement("NW-6", source=SILENT_BARRIER)
def test_message_names_the_node(nodewright):
    """The condition's message names the held node."""
    node, _ = nodewright.add_held_node()

    nodewright.apply()

    nodewright.expect_message(f"names {node}", lambda blocked: blocked.names(node))


@requirement("NW-9", source=SILENT_BARRIER)
def test_steady_hold_does_not_flap(nodewright):
    """During a steady hold the condition never changes, and the resource is not written."""
    node, _ = nodewright.add_held_node()
    nodewright.apply()
    nodewright.expect_cordoned(node)

    nodewright.expect_unchanged(nodewright.expect_blocked())
    nodewright.expect_no_writes()


@requirement("NW-10", source=SILENT_BARRIER)
def test_free_node_does_not_clear_the_condition(nodewright, nodes, judge):
    """A free node completes beside a held one, and the condition goes on naming only the held one."""
    (held, _), free = nodewright.add_held_node(), nodes.create()
    nodewright.apply(budget=2)
    blocked = nodewright.expect_blocked()

    nodewright.expect_complete(free)

    nodewright.expect_unchanged(blocked)
    judge.expect_that(f"the message names only {held}", blocked.names(held, free) == [held], blocked)


@requirement("NW-11", source=SILENT_BARRIER)
def test_two_held_nodes_share_one_message(nodewright):
    """Two held nodes share one sorted, stable message, and releasing one removes only its name."""
    pods = dict(nodewright.add_held_node() for _ in range(2))
    first, second = sorted(pods)
    nodewright.apply(budget=2)

    both = nodewright.expect_message(
        f"names {first} and then {second}", lambda blocked: blocked.names(*pods) == [first, second]
    )
    nodewright.expect_unchanged(both)

    nodewright.finish(pods[second])
    nodewright.expect_message(f"names only {first}", lambda blocked: blocked.names(*pods) == [first])


@requirement("NW-16", source=SILENT_BARRIER)
def test_long_node_list_is_cut(nodewright):
    """The message names up to 10 held nodes; beyond that it keeps their count and stops growing."""
    pods = dict(nodewright.add_held_node() for _ in range(11))
    nodewright.apply()

    nodewright.expect_message(
        "counts 11 nodes and names at most 10",
        lambda blocked: blocked.names("11") and len(blocked.names(*pods)) <= 10,
    )

    nodewright.finish(pods.popitem()[1])
    nodewright.expect_message("names all 10 nodes", lambda blocked: len(blocked.names(*pods)) == 10)


@requirement("NW-28", source=SILENT_BARRIER)
def test_crd_describes_the_barrier(nodewright):
    """The installed CRD says which pods hold a node, and gives the reason that the build reports."""
    nodewright.expect_barrier_described()
    nodewright.add_held_node()

    nodewright.apply()

    nodewright.expect_barrier_described(nodewright.expect_blocked(reason=None).reason)
