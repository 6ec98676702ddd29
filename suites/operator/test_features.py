"""What a target may claim beyond the core."""

from pytest_spurconform import Operator, requirement

VERSIONS = "https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definition-versioning/"


@requirement("OP-17", source="ROCm/spur#809", feature="repairs-children", edition=2)
def test_children_are_put_back(spur_operator: Operator) -> None:
    """A child that is deleted or changed is put back, with no restart."""
    children = spur_operator.children_of(spur_operator.ready_samples())

    with spur_operator.no_restart():
        children.expect_each_back_after_a_change(
            usually="it only checks that the child exists. Compare it, too."
        )
        children.expect_each_back_after_deletion(
            usually="it does not watch that kind. Watch all that it owns."
        )


@requirement("OP-18", source="agent-substrate/substrate#3414", feature="ready-after-sync", edition=2)
def test_not_ready_before_the_first_lists(spur_operator: Operator) -> None:
    """It is not ready while its first lists are held."""
    spur_operator.expect_unready_without_lists(
        usually="the probe is a mere ping. Have it wait for the caches."
    )


@requirement("OP-19", source="NVIDIA/nodewright#582", feature="pauses", edition=2)
def test_pause_starts_nothing_and_strands_nothing(spur_operator: Operator) -> None:
    """Paused in mid-work, it starts nothing, and strands nothing afterwards."""
    samples = spur_operator.paused_in_mid_work()
    children = spur_operator.children_of(samples)

    for edit in samples.edits:
        samples.apply(edit)
    if not samples.edits:
        children.delete_one()
    children.expect_no_work(usually="the pause is checked on only some paths. Check it first.")

    spur_operator.resume(samples)
    children.expect_the_usual_end(usually="what the pause wrote is not cleared, or its end starts no pass.")


@requirement("OP-20", source=VERSIONS, feature="upgrades", edition=2)
def test_upgrade_keeps_the_samples(spur_operator: Operator) -> None:
    """An upgrade from an older build, with its CRDs and RBAC, keeps every sample ready and replaces no child."""
    samples = spur_operator.ready_samples_of_the_older_build()
    children = spur_operator.children_of(samples)

    spur_operator.upgrade()

    children.expect_none_replaced(
        pods_may_roll=True, usually="a child's name or selector has changed. Adopt the old one as it is."
    )
    samples.expect_ready("the samples are ready after the upgrade", needs_a_write=False)
