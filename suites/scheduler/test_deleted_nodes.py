import pytest

from pytest_spurconform import Judge, Scheduler, requirement

STALE_NODE = "kubernetes/kubernetes#56261"
WITHOUT_RELIST = "recovers-without-relist"


@pytest.fixture
def two_nodes(scheduler: Scheduler, judge: Judge) -> tuple[str, str]:
    with judge.prerequisite("SCH-1"):
        return scheduler.add_favourite_and_spare()


@requirement("SCH-1", source=STALE_NODE)
def test_deleted_node_gets_no_pods(scheduler: Scheduler) -> None:
    """A Node whose deletion the scheduler saw gets no more pods."""
    ghost, survivor = scheduler.add_favourite_and_spare()

    scheduler.delete_node(ghost)
    scheduler.expect_caught_up(survivor)

    scheduler.expect_bound(scheduler.create_pod(prefers=ghost), to=survivor)


@requirement("SCH-2", source=STALE_NODE)
def test_relist_removes_a_node_deleted_unseen(scheduler: Scheduler, two_nodes: tuple[str, str]) -> None:
    """A Node whose deletion the scheduler missed gets no more pods after a relist."""
    ghost, survivor = two_nodes

    scheduler.delete_node_in_a_gap(ghost, then_change=survivor)

    scheduler.expect_bound(scheduler.create_pod(prefers=ghost), to=survivor)


@requirement("SCH-3", source=STALE_NODE)
def test_pod_that_fits_only_a_deleted_node_is_unschedulable(
    scheduler: Scheduler, judge: Judge, two_nodes: tuple[str, str]
) -> None:
    """After that relist, a pod that fits only the deleted Node is Unschedulable."""
    ghost, survivor = two_nodes

    with judge.prerequisite("SCH-2"):
        scheduler.delete_node_in_a_gap(ghost, then_change=survivor)

    scheduler.expect_unschedulable(scheduler.create_pod(fits_only=ghost), witness=survivor)


@requirement("SCH-4", source=STALE_NODE)
def test_name_of_a_deleted_node_can_be_used_again(
    scheduler: Scheduler, judge: Judge, two_nodes: tuple[str, str]
) -> None:
    """After that relist, a new Node with the deleted one's name gets pods."""
    ghost, survivor = two_nodes
    with judge.prerequisite("SCH-2"):
        scheduler.delete_node_in_a_gap(ghost, then_change=survivor)

    namesake = scheduler.add_node(ghost)

    scheduler.expect_bound(scheduler.create_pod(fits_only=namesake), to=namesake)


# An API server says `nodes`; the upstream fix looked for `node`.
@pytest.mark.parametrize("kind", ["nodes", "node"])
@requirement("SCH-5", source=STALE_NODE)
def test_one_refused_binding_loses_neither_node_nor_pod(scheduler: Scheduler, kind: str) -> None:
    """One NotFound on a binding loses neither the Node nor the pod."""
    node = scheduler.add_node()
    scheduler.wait_until_caught_up(node)

    refused = scheduler.create_pod_refused_once(node, kind=kind)

    scheduler.expect_bound(refused, to=node)
    scheduler.expect_bound(scheduler.create_pod(fits_only=node), to=node)


@requirement("SCH-6", source=STALE_NODE, feature=WITHOUT_RELIST)
def test_node_deleted_unseen_gets_no_pods_without_a_relist(
    scheduler: Scheduler, two_nodes: tuple[str, str]
) -> None:
    """A Node whose deletion the scheduler missed gets no pods, with no relist to help."""
    ghost, survivor = two_nodes

    with scheduler.no_help_from_the_watch(ghost):
        scheduler.delete_node_unseen(ghost, then_change=survivor)
        scheduler.expect_bound(scheduler.create_pod(prefers=ghost), to=survivor)


@requirement("SCH-7", source=STALE_NODE, feature=WITHOUT_RELIST)
def test_one_not_found_does_not_evict_a_node(scheduler: Scheduler) -> None:
    """One NotFound on a GET of a Node that exists does not evict it."""
    node = scheduler.add_node()
    scheduler.wait_until_caught_up(node)

    with scheduler.no_help_from_the_watch(node), scheduler.one_false_not_found(node):
        scheduler.expect_bound(scheduler.create_pod(fits_only=node), to=node)
        scheduler.expect_bound(scheduler.create_pod(fits_only=node), to=node)


@requirement("SCH-8", source=STALE_NODE, feature="evicts-after-not-found", edition=2)
def test_repeated_not_found_evicts_a_node(scheduler: Scheduler, two_nodes: tuple[str, str]) -> None:
    """A Node whose deletion the scheduler missed is evicted when "node not found" keeps coming back."""
    ghost, survivor = two_nodes

    with scheduler.no_help_from_the_watch(ghost):
        scheduler.delete_node_unseen(ghost, then_change=survivor)
        scheduler.expect_unschedulable(scheduler.create_pod_always_refused(ghost), witness=survivor)
        scheduler.expect_bound(scheduler.create_pod(prefers=ghost), to=survivor)
