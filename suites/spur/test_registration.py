from dataclasses import replace

import pytest

from pytest_spurconform import Judge, Nodes, Spur, requirement

from . import FORGOTTEN_NODE

NODE_WATCHER = "https://github.com/ROCm/spur/blob/4cc3da8/crates/spur-k8s/src/node_watcher.rs"


@requirement("SPUR-13", source=FORGOTTEN_NODE, judges=["operator"], edition=2)
def test_nodes_of_the_first_list_are_registered(spur: Spur, nodes: Nodes) -> None:
    """Nodes that are there before the operator starts are registered."""
    with spur.operator_stopped():
        both = [nodes.create(), nodes.create()]

    for node in both:
        spur.expect_idle(node)


@requirement("SPUR-14", source=FORGOTTEN_NODE, edition=2)
def test_resized_node_is_registered_again(spur: Spur, nodes: Nodes) -> None:
    """A change of a Node's CPUs, or of its memory alone, reaches the controller."""
    node = spur.add_node()

    nodes.resize(node, cpus=16, memory="8Gi")
    spur.registry.expect(node, cpus=16, memory_mb=8192)

    nodes.resize(node, cpus=16, memory="2Gi")
    spur.registry.expect(node, cpus=16, memory_mb=2048)


@requirement("SPUR-15", source=FORGOTTEN_NODE, judges=["operator"], edition=2)
def test_recovery_is_logged(spur: Spur, judge: Judge) -> None:
    """The operator logs that it has registered a forgotten node again."""
    node = spur.add_node()
    before = spur.registry.logged_registrations(node)

    with judge.prerequisite("SPUR-2"), spur.no_full_resync():
        spur.remove_node(node)
        spur.expect_registered_again(node)

    judge.expect(
        f"a new line of the operator's log names {node} and speaks of registering",
        lambda: len(spur.registry.logged_registrations(node)) > len(before),
        observed=lambda: "its log has no such line",
    )


@requirement("SPUR-16", source=FORGOTTEN_NODE, judges=["operator"], edition=2)
def test_newer_node_returns_after_a_restore(spur: Spur) -> None:
    """A controller restored from older state gets back the node that joined since."""
    spur.add_node()
    backup = spur.registered()
    newer = spur.add_node()

    with spur.no_full_resync():
        spur.restore_controller(backup)
        spur.expect_registered_again(newer)


@requirement("SPUR-17", source="ROCm/spur#101", judges=["operator"], edition=2)
def test_node_follows_its_not_ready_taint(spur: Spur) -> None:
    """A Node with the not-ready taint is down, and is idle again once the taint goes."""
    node = spur.add_node()

    spur.registry.set_ready(node, False)
    spur.registry.expect(node, state="DOWN")

    spur.registry.set_ready(node, True)
    spur.registry.expect(node, state="IDLE")


@requirement("SPUR-18", source="ROCm/spur#70", judges=["controller"], edition=2)
@pytest.mark.parametrize("use", ["busy", "drained"])
def test_registering_again_keeps_a_nodes_state(spur: Spur, judge: Judge, use: str) -> None:
    """A busy or drained node that is registered again does not become idle."""
    node = spur.add_node()
    if use == "busy":
        spur.jobs.start()
    else:
        spur.registry.drain(node)
    spur.wait_for_node(node, use, lambda record: record.state != "IDLE")
    before = spur.registered()[node]

    for registration in (before, replace(before, cpus=before.cpus * 2)):
        spur.registry.register(registration)
        after = spur.registered()[node]
        judge.expect_that(f"{node} is still {before.state}", after.state == before.state, after)


@requirement("SPUR-19", source="ROCm/spur#854", judges=["operator"], edition=2)
def test_failed_registration_is_tried_again(spur: Spur, nodes: Nodes) -> None:
    """A Node whose first registration finds the controller unavailable is registered later."""
    with spur.mishaps.failed_call("RegisterAgent", asked_by="SPUR-1"):
        node = nodes.create()

    spur.expect_idle(node, within=spur.mishaps.time_to_recover())


@requirement(
    "SPUR-20", source=NODE_WATCHER, judges=["operator"], feature="survives-broken-watches", edition=2
)
def test_node_deleted_unseen_goes_out_of_service(spur: Spur, nodes: Nodes) -> None:
    """A Node whose deletion an expired watch has missed goes out of service."""
    node = spur.add_node()

    with spur.mishaps.broken_watch("nodes", "expired"):
        nodes.delete(node)

    spur.expect_out_of_service(node)
