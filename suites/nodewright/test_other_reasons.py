"""There is one Blocked condition, and an uninstalled dependency has first claim to it."""

from pytest_spurconform import Deployment, Judge, NodeWright, requirement

from . import SILENT_BARRIER


@requirement("NW-22", source=SILENT_BARRIER)
def test_other_reason_survives_a_hold(nodewright: NodeWright, judge: Judge) -> None:
    """Blocked with reason DependencyUninstalled stays as it is during a hold, and after it."""
    node, pod = nodewright.add_held_node()
    nodewright.apply(uninstalled_dependency=True)
    blocked = nodewright.condition.expect_dependency_blocked()

    nodewright.progress.wait_until_cordoned(node)
    nodewright.condition.expect_unchanged(blocked)

    nodewright.workloads.finish(pod)
    with judge.prerequisite("NW-8"):
        nodewright.progress.expect_started(node)
    nodewright.condition.expect_unchanged(blocked)


@requirement("NW-23", source=SILENT_BARRIER)
def test_deferred_hold_causes_no_event_storm(nodewright: NodeWright) -> None:
    """While another reason has the condition, the resource's Warning is not repeated."""
    node, _ = nodewright.add_held_node()
    nodewright.apply(uninstalled_dependency=True)
    nodewright.condition.wait_until_dependency_blocked()

    nodewright.events.wait_for_warning(node)  # or a build that never warns would pass

    nodewright.events.expect_no_repeats()


@requirement("NW-24", source=SILENT_BARRIER)
def test_hold_takes_over_the_condition(nodewright: NodeWright, deployment: Deployment) -> None:
    """When the other reason goes, the hold takes over the condition, with one Warning."""
    node, _ = nodewright.add_held_node()
    nodewright.apply(uninstalled_dependency=True)
    nodewright.condition.wait_until_dependency_blocked()
    nodewright.progress.wait_until_cordoned(node)
    nodewright.activity.let_settle()
    earlier = nodewright.events.warnings()
    removed_at = deployment.now()

    nodewright.remove_dependent_package()

    nodewright.expect_takeover()
    nodewright.condition.wait_until_named(node)
    nodewright.expect_one_warning(earlier=earlier, since=removed_at)
