"""What the barrier holds back, and what it lets through."""

import pytest

from pytest_spurconform import requirement

from . import SILENT_BARRIER


@requirement("NW-1", source=SILENT_BARRIER)
def test_barrier_holds(nodewright, nodes):
    """A protected pod holds back the drain and every stage on its node."""
    (node, _), witness = nodewright.add_held_node(), nodes.create()
    nodewright.add_pod(node, protected=False)
    nodewright.add_pod(witness, protected=False)

    nodewright.apply()

    nodewright.expect_started(witness)  # so the operator has had time for a whole drain
    nodewright.expect_cordoned(node)
    nodewright.expect_undisturbed(node)


@requirement("NW-2", source=SILENT_BARRIER)
def test_held_node_stays_cordoned(nodewright):
    """A held node stays cordoned, also while the resource is paused."""
    node, _ = nodewright.add_held_node()

    nodewright.apply()
    nodewright.expect_cordon_kept(node)

    nodewright.pause()
    nodewright.expect_cordon_kept(node)


@requirement("NW-3", source=SILENT_BARRIER)
def test_only_pending_and_running_pods_hold(nodewright, nodes):
    """Pending and Running pods hold a node; Succeeded, Failed and Unknown ones do not."""
    held = {phase: nodes.create() for phase in ("Pending", "Running")}
    free = {phase: nodes.create() for phase in ("Succeeded", "Failed", "Unknown")}
    for phase, node in (held | free).items():
        nodewright.add_pod(node, phase.lower(), phase=phase)

    nodewright.apply()

    nodewright.expect_started(*free.values())
    nodewright.expect_cordoned(*held.values())
    nodewright.expect_undisturbed(*held.values())


@requirement("NW-4", source=SILENT_BARRIER)
@pytest.mark.parametrize(
    "spec", [{"protects": False}, {"interrupt": False}], ids=["no-selector", "no-interrupt"]
)
def test_barrier_needs_a_selector_and_an_interrupt(nodewright, judge, spec):
    """With an empty selector, or with no interrupt, nothing is held or reported."""
    node, _ = nodewright.add_held_node()

    nodewright.apply(**spec)

    nodewright.expect_complete(node, give_up=nodewright.ever_blocked)
    judge.expect_that("it was never Blocked", not nodewright.ever_blocked(), nodewright.ever_blocked())


@requirement("NW-26", source=SILENT_BARRIER, feature="drain-config")
def test_drain_timeout_starts_at_the_release(nodewright, judge):
    """The wait at the barrier has no limit: the drain's timeout counts from the release."""
    timeout = judge.timings["drain-timeout"]
    node, pod = nodewright.add_held_node()
    nodewright.add_pod(node, protected=False, lingers=True)
    nodewright.apply(drain_timeout=timeout)
    nodewright.expect_cordoned(node)

    nodewright.expect_no_drain_clock(node, timeout * 2, lambda: nodewright.drain_timeout_warning(node))
    nodewright.expect_undisturbed(node)

    # A build that ignores the timeout altogether would have come this far.
    nodewright.finish(pod)
    nodewright.expect_drain_to_time_out(node, timeout)
