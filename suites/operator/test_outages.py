"""The operator's process, its connection or its Lease is lost."""

from pytest_spurconform import Operator, requirement

ELECTION = "https://kubernetes.io/docs/concepts/architecture/leases/#leader-election"
PATTERN = "https://kubernetes.io/docs/concepts/extend-kubernetes/operator/"
NO_LEASE = "the operator elects no leader by a Lease"
NO_CHANGE = "the samples are of no kind whose changes the suite can follow"


@requirement("OP-4", source=PATTERN, edition=2)
def test_restart_at_rest_changes_nothing(spur_operator: Operator) -> None:
    """A restart at rest replaces no child and rolls no pod."""
    children = spur_operator.children_of(spur_operator.ready_samples())

    spur_operator.restart()

    children.expect_none_replaced(
        usually="a random value, a time or a map's order is made up anew by each process. "
        "Derive it from the resource, or read it back."
    )


@requirement("OP-5", source="ROCm/spur#809", edition=2)
def test_changes_made_while_it_was_down(spur_operator: Operator) -> None:
    """Edits and deletions made while it was down reach the same end."""
    faults = spur_operator.faults
    faults.expect_same_end(
        faults.at_each_change("down"),
        unless=NO_CHANGE,
        usually="it acts on events and not on state. Reconcile all that the first list holds, "
        "and use a finalizer or an owner for what a deletion must remove.",
    )


@requirement("OP-6", source="kubernetes/kubernetes#56261", edition=2)
def test_changes_made_while_it_was_cut_off(spur_operator: Operator) -> None:
    """Edits and deletions made during a broken connection, or a gap in its watches, reach the same end."""
    faults = spur_operator.faults
    faults.expect_same_end(
        faults.at_each_change("gap", "cut"),
        unless="the operator watches nothing",
        usually="a watch that has ended is not opened again, or a new list is not compared with the cache. "
        "After a 410, list again and reconcile what came, changed and went.",
    )


@requirement("OP-7", source="kubernetes-sigs/kueue#3612", edition=2)
def test_changes_made_around_a_change_of_leader(spur_operator: Operator) -> None:
    """Edits and deletions made before, during and after a change of leader, graceful or not, reach the same end."""
    faults = spur_operator.faults
    faults.expect_same_end(
        faults.at_each_change("vacancy", "desertion"),
        faults.before_the_deletion("failover"),
        unless=NO_LEASE,
        usually="a follower drops what it sees. A new leader must reconcile everything.",
    )


@requirement("OP-8", source=ELECTION, edition=2)
def test_only_the_leader_writes(spur_operator: Operator) -> None:
    """Only the leader writes, and one that cannot renew its Lease stops before the next one starts."""
    faults = spur_operator.faults
    faults.expect_same_end(
        faults.before_the_creation("usurp"),
        unless=NO_LEASE,
        usually="work goes on outside the election. Stop it, or exit, as soon as a renewal has failed for too long.",
    )


@requirement("OP-15", source="kubernetes/kubernetes#59848", edition=2)
def test_stale_view_costs_a_new_sample_nothing(spur_operator: Operator) -> None:
    """After a sample is deleted and made again, a stale view costs the new one nothing."""
    faults = spur_operator.faults
    faults.expect_same_end(
        faults.stale_views(),
        unless="the operator never accepts a stale list of its samples",
        usually="it deletes by name, for a resource that is long gone. Check the child's owner by uid, "
        "and delete with a precondition.",
    )
