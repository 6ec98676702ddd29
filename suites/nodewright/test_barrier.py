"""What the barrier holds back, and what it lets through."""

from typing import Any

import pytest

from pytest_spurconform import Judge, Nodes, NodeWright, requirement

from . import SILENT_BARRIER


@requirement("NW-1", source=SILENT_BARRIER)
def test_barrier_holds(nodewright: NodeWright, nodes: Nodes) -> None:
    """A protected pod holds back the drain and every stage on its node."""
    node, _ = nodewright.add_held_node()
    witness = nodes.create()
    nodewright.workloads.add(node, protected=False)
    nodewright.workloads.add(witness, protected=False)

    nodewright.apply()

    nodewright.progress.wait_until_started(witness)  # so the operator has had time for a whole drain
    nodewright.progress.wait_until_cordoned(node)
    nodewright.progress.expect_undisturbed(node)


@requirement("NW-2", source=SILENT_BARRIER)
def test_held_node_stays_cordoned(nodewright: NodeWright) -> None:
    """A held node stays cordoned, also while the resource is paused."""
    node, _ = nodewright.add_held_node()

    nodewright.apply()
    nodewright.progress.expect_cordon_kept(node)

    nodewright.pause()
    nodewright.progress.expect_cordon_kept(node)


@requirement("NW-3", source=SILENT_BARRIER)
def test_only_pending_and_running_pods_hold(nodewright: NodeWright, nodes: Nodes) -> None:
    """Pending and Running pods hold a node; Succeeded, Failed and Unknown ones do not."""
    held = {phase: nodes.create() for phase in ("Pending", "Running")}
    free = {phase: nodes.create() for phase in ("Succeeded", "Failed", "Unknown")}
    for phase, node in (held | free).items():
        nodewright.workloads.add(node, phase.lower(), phase=phase)

    nodewright.apply()

    nodewright.progress.expect_started(*free.values())
    nodewright.progress.wait_until_cordoned(*held.values())
    nodewright.progress.expect_undisturbed(*held.values())


@requirement("NW-4", source=SILENT_BARRIER)
@pytest.mark.parametrize(
    "spec", [{"protects": False}, {"interrupt": False}], ids=["no-selector", "no-interrupt"]
)
def test_barrier_needs_a_selector_and_an_interrupt(nodewright: NodeWright, spec: dict[str, Any]) -> None:
    """With an empty selector, or with no interrupt, nothing is held or reported."""
    node, _ = nodewright.add_held_node()

    nodewright.apply(**spec)

    nodewright.progress.expect_complete(node, give_up=nodewright.condition.ever_blocked)
    nodewright.expect_nothing_reported(node)


@requirement("NW-26", source=SILENT_BARRIER, feature="drain-config")
def test_drain_timeout_starts_at_the_release(nodewright: NodeWright, judge: Judge) -> None:
    """The wait at the barrier has no limit: the drain's timeout counts from the release."""
    timeout = judge.timings["drain-timeout"]
    node, pod = nodewright.add_held_node()
    nodewright.workloads.add(node, protected=False, lingers=True)
    nodewright.apply(drain_timeout=timeout)
    nodewright.progress.wait_until_cordoned(node)

    nodewright.progress.expect_no_drain_clock(
        node, timeout * 2, lambda: nodewright.events.drain_timeout_warning(node)
    )
    nodewright.progress.expect_undisturbed(node)

    # A build that ignores the timeout altogether would have come this far.
    nodewright.workloads.finish(pod)
    nodewright.progress.expect_drain_to_time_out(node, timeout)
