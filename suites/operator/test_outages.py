"""The operator's process, its connection or its Lease is lost."""

from pytest_spurconform import Operator, requirement
from pytest_spurconform.profiles.operator import cases, scenarios
from pytest_spurconform.profiles.operator.cases import at_each_change, tries, with_no_fault
from pytest_spurconform.profiles.operator.driver import ANYTHING

from . import SAME_END

ELECTION = "https://kubernetes.io/docs/concepts/architecture/leases/#leader-election"
PATTERN = "https://kubernetes.io/docs/concepts/extend-kubernetes/operator/"


@requirement("OP-4", source=PATTERN, edition=2)
@tries(with_no_fault(scenarios.RESTART), rides=False)
def test_restart_at_rest_changes_nothing(spur_operator: Operator) -> None:
    """A restart with nothing to do replaces no child and rolls no pod."""
    spur_operator.expect(
        "no child is replaced or rolled",
        "touched",
        "step",
        usually={
            "touched": "a random value, a time or a map's order is made up anew by each process. "
            "Derive it from the resource, or read it back."
        },
    )


@requirement("OP-5", source="ROCm/spur#809", edition=2)
@tries(
    at_each_change("down", unless="the samples are of no kind whose changes the suite can follow"),
    rides=False,
)
def test_changes_made_while_it_was_down(spur_operator: Operator) -> None:
    """Edits and deletions made while it was down reach the same end."""
    spur_operator.expect(
        SAME_END,
        *ANYTHING,
        usually={"extra": "it cleans up when it hears of a deletion. Use a finalizer or an owner."},
    )


@requirement("OP-6", source="kubernetes/kubernetes#56261", edition=2)
@tries(at_each_change("gap", "cut", unless="the operator watches nothing"), rides=False)
def test_changes_made_while_it_was_cut_off(spur_operator: Operator) -> None:
    """Edits and deletions made during a broken connection, or a gap in its watches, reach the same end."""
    blind = "a watch that has ended is not opened again, or a new list is not compared with the cache."
    spur_operator.expect(SAME_END, *ANYTHING, usually={"step": blind, "extra": blind})


@requirement("OP-7", source="kubernetes-sigs/kueue#3612", edition=2)
@tries(cases.changes_of_leader, rides=False)
def test_changes_made_around_a_change_of_leader(spur_operator: Operator) -> None:
    """Edits and deletions made before, during and after a change of leader, graceful or not, reach the same end."""
    spur_operator.expect(
        SAME_END,
        *ANYTHING,
        usually={"step": "a follower drops what it sees. A new leader must reconcile everything."},
    )


@requirement("OP-8", source=ELECTION, edition=2)
@tries(cases.lost_lease, rides=False)
def test_only_the_leader_writes(spur_operator: Operator) -> None:
    """Only the leader writes, and one that cannot renew its Lease stops before the next one starts."""
    spur_operator.expect(
        SAME_END,
        *ANYTHING,
        usually={
            "not leading": "work goes on outside the election. Stop it, or exit, as soon as a renewal has failed "
            "for too long."
        },
    )


@requirement("OP-15", source="kubernetes/kubernetes#59848", edition=2)
@tries(cases.stale_views, rides=False)
def test_stale_view_costs_a_new_sample_nothing(spur_operator: Operator) -> None:
    """After a sample is deleted and made again, a stale view costs the new one nothing."""
    by_name = (
        "it deletes by name, for a resource that is long gone. Check the child's owner by uid, "
        "and delete with a precondition."
    )
    spur_operator.expect(SAME_END, *ANYTHING, usually={"remade": by_name, "missing": by_name})


@requirement("OP-32", source=ELECTION, edition=3)
@tries(with_no_fault(scenarios.OUTAGE), rides=False)
def test_works_again_after_an_outage(spur_operator: Operator) -> None:
    """After an outage of the API server that outlasts its Lease, it works again, by itself or by exiting."""
    spur_operator.expect(
        "it works again",
        "step",
        usually={
            "step": "it stops its work when the Lease is lost, and neither exits nor stands for election again."
        },
    )
