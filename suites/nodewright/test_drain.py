"""Pods that are slow to leave, or may not."""

from pytest_spurconform import Nodes, NodeWright, requirement

DISRUPTION_BUDGET = "NVIDIA/nodewright#541"


@requirement("NW-44", source="NVIDIA/nodewright#534", edition=2)
def test_drain_waits_for_terminating_pods(nodewright: NodeWright, nodes: Nodes) -> None:
    """No stage starts until the evicted pods are gone."""
    node = nodes.create()
    pod = nodewright.workloads.add(node, protected=False, lingers=True)
    nodewright.apply()
    nodewright.drain.wait_for_eviction(pod)

    nodewright.stages.expect_none(node, "while an evicted pod terminates")

    nodewright.workloads.remove_lingering()
    nodewright.progress.expect_started(node)


@requirement("NW-45", source=DISRUPTION_BUDGET, edition=2)
def test_refused_eviction_holds_only_its_node(nodewright: NodeWright, nodes: Nodes) -> None:
    """A node whose eviction a disruption budget refuses waits under its cordon, and others go on under theirs."""
    guarded = nodes.create()
    free = nodes.create()
    pod = nodewright.workloads.add(guarded, protected=False)
    budget = nodewright.drain.forbid_eviction(pod)
    nodewright.apply()
    nodewright.drain.wait_for_refusal(pod)

    nodewright.progress.expect_cordoned(guarded, free)
    nodewright.progress.expect_started(free)

    nodewright.drain.allow_eviction(budget)
    nodewright.progress.expect_complete(guarded)


@requirement("NW-46", source=DISRUPTION_BUDGET, edition=2)
def test_refused_eviction_is_reported(nodewright: NodeWright, nodes: Nodes) -> None:
    """A refused eviction shows as DrainBlocked, which names the pod and clears when that is gone."""
    pod = nodewright.workloads.add(nodes.create(), protected=False)
    nodewright.drain.forbid_eviction(pod)
    nodewright.apply()
    nodewright.drain.wait_for_refusal(pod)

    nodewright.drain.expect_refusal_reported(pod)

    nodewright.workloads.delete(pod)
    nodewright.drain.expect_report_cleared()
