"""What clusters, tools and people do to the samples and their children."""

from pytest_spurconform import Operator, requirement
from pytest_spurconform.profiles.operator import lifecycles, scenarios
from pytest_spurconform.profiles.operator.cases import tries, with_no_fault
from pytest_spurconform.profiles.operator.driver import CRASHES

EVENTUAL = "https://kubernetes.io/docs/concepts/architecture/controller/#desired-vs-current"
WEBHOOKS = "https://kubernetes.io/docs/concepts/cluster-administration/admission-webhooks-good-practices/"


@requirement("OP-26", source="educates/educates-training-platform#1154", edition=3)
@tries(with_no_fault(scenarios.OLD_CHILDREN, after=scenarios.DELETION))
def test_made_again_among_its_old_children(spur_operator: Operator) -> None:
    """A resource that is made again while its old children are still there ends like a fresh one."""
    mistaken = (
        "an old child is taken for the new one's, or for a lasting error. Check its owner, and try again."
    )
    spur_operator.expect(
        "it ends like a fresh one",
        "step",
        "missing",
        "extra",
        "field",
        *CRASHES,
        usually={"step": mistaken, "missing": mistaken},
    )


@requirement("OP-27", source="ClickHouse/clickhouse-operator#309", edition=3)
@tries(lifecycles.deletions)
def test_every_deletion_finishes(spur_operator: Operator) -> None:
    """Deletion finishes however and whenever it comes: foreground, orphaning, early, in mid-edit, with the namespace."""
    spur_operator.expect(
        "the deletion finishes",
        "step",
        "fought",
        *CRASHES,
        usually={
            "fought": "a resource with a deletionTimestamp is reconciled like any other. Make nothing for it."
        },
    )


@requirement("OP-28", source="humio/humio-operator#512", edition=3)
@tries(lifecycles.lost_pods)
def test_lost_pod_comes_back(spur_operator: Operator) -> None:
    """A pod that the operator runs itself comes back after an eviction, a failure or the loss of its Node."""
    spur_operator.expect(
        "the pod is replaced",
        "step",
        *CRASHES,
        usually={
            "step": "it only checks that the pod exists. Replace one whose phase is Failed, and watch pods."
        },
    )


@requirement("OP-30", source=EVENTUAL, edition=3)
@tries(lifecycles.late_dependencies)
def test_dependency_may_come_last(spur_operator: Operator) -> None:
    """What a sample depends on may come after it, as under GitOps."""
    given_up = "NotFound is taken for a lasting error. Try again, or watch that kind."
    spur_operator.expect(
        "it becomes ready once all is there",
        "step",
        "missing",
        *CRASHES,
        usually={"step": given_up, "missing": given_up},
    )


@requirement("OP-33", source=WEBHOOKS, edition=3)
@tries(with_no_fault(scenarios.FOREIGN_LABELS, scenarios.STRIPPED, scenarios.WEBHOOK))
def test_no_loop_against_another_writer(spur_operator: Operator) -> None:
    """It does not loop or crash over another writer: a webhook that adds to its children, or a tool that labels them."""
    spur_operator.expect(
        "things settle",
        "restless",
        *CRASHES,
        usually={
            "restless": "it compares whole objects. Compare only the fields that it sets, or use server-side apply."
        },
    )
