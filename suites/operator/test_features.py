"""What a target may claim beyond the core."""

from pytest_spurconform import Operator, requirement
from pytest_spurconform.profiles.operator import cases, lifecycles
from pytest_spurconform.profiles.operator.cases import tries
from pytest_spurconform.profiles.operator.driver import ANYTHING, CRASHES

VERSIONS = "https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definition-versioning/"
CONDITIONS = "https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle/#pod-conditions"


@requirement("OP-17", source="ROCm/spur#809", feature="repairs-children", edition=2)
@tries(lifecycles.repairs)
def test_children_are_put_back(spur_operator: Operator) -> None:
    """A child that is deleted or changed is put back, with no restart, and also after a gap in the watches."""
    spur_operator.expect(
        "each child is put back",
        "step",
        *CRASHES,
        usually={"step": "it does not watch that kind, or only checks that the child exists."},
    )


@requirement("OP-18", source="agent-substrate/substrate#3414", feature="ready-after-sync", edition=2)
@tries(cases.start_without_lists, rides=False)
def test_not_ready_before_the_first_lists(spur_operator: Operator) -> None:
    """It is not ready while its first lists are held."""
    spur_operator.expect(
        "it is not ready", "step", usually={"step": "the probe is a mere ping. Have it wait for the caches."}
    )


@requirement("OP-19", source="NVIDIA/nodewright#582", feature="pauses", edition=2)
@tries(cases.pause, rides=False)
def test_pause_starts_nothing_and_strands_nothing(spur_operator: Operator) -> None:
    """Paused in mid-work, it starts nothing, and strands nothing afterwards."""
    stranded = "what the pause wrote is not cleared, or its end starts no pass."
    spur_operator.expect(
        "it starts nothing, and things then end as they do with no pause",
        *ANYTHING,
        usually={
            "touched": "the pause is checked on only some paths. Check it first.",
            "missing": stranded,
            "field": stranded,
        },
    )


@requirement("OP-20", source=VERSIONS, feature="upgrades", edition=2)
@tries(cases.upgrade, rides=False)
def test_upgrade_keeps_the_samples(spur_operator: Operator) -> None:
    """An upgrade from an older build, with its CRDs and RBAC, keeps every sample ready and replaces no child."""
    spur_operator.expect(
        "the samples stay ready, and no child is replaced",
        "step",
        "touched",
        usually={"touched": "a child's name or selector has changed. Adopt the old one as it is."},
    )


@requirement("OP-29", source=CONDITIONS, feature="status-follows-pods", edition=3)
@tries(lifecycles.unready_pods)
def test_status_follows_the_pods(spur_operator: Operator) -> None:
    """It does not go on saying ready while none of its pods is, and says so again when they are."""
    spur_operator.expect(
        "the status follows the pods",
        "step",
        usually={
            "step": "readiness is set once, or a change of a pod's or a workload's status starts no pass."
        },
    )


@requirement("OP-31", source="grafana/agent#655", feature="follows-references", edition=3)
@tries(lifecycles.changed_references, rides=False)
def test_changed_reference_reaches_the_children(spur_operator: Operator) -> None:
    """A change to a Secret or ConfigMap that a sample names reaches what was made from it."""
    spur_operator.expect(
        "things end as if it had had the new value from the start",
        "field",
        "missing",
        "extra",
        *CRASHES,
        usually={
            "field": "the object is read and not watched. Watch it, and map it to the resources that name it."
        },
    )
