"""There is one Blocked condition, and an uninstalled dependency has first claim to it."""

from pytest_spurconform import requirement

from . import SILENT_BARRIER


@requirement("NW-22", source=SILENT_BARRIER)
def test_other_reason_survives_a_hold(nodewright):
    """Blocked with reason DependencyUninstalled stays as it is during a hold, and after it."""
    node, pod = nodewright.add_held_node()
    nodewright.apply(uninstalled_dependency=True)
    blocked = nodewright.expect_dependency_blocked()

    nodewright.expect_cordoned(node)
    nodewright.expect_unchanged(blocked)

    nodewright.finish(pod)
    nodewright.expect_started(node)
    nodewright.expect_unchanged(blocked)


@requirement("NW-23", source=SILENT_BARRIER)
def test_deferred_hold_causes_no_event_storm(nodewright):
    """While another reason has the condition, the resource's Warning is not repeated."""
    node, _ = nodewright.add_held_node()
    nodewright.apply(uninstalled_dependency=True)
    nodewright.expect_dependency_blocked()

    nodewright.expect_warning(node)  # or a build that never warns would pass

    nodewright.expect_no_repeats()


@requirement("NW-24", source=SILENT_BARRIER)
def test_hold_takes_over_the_condition(nodewright):
    """When the other reason goes, the hold takes over the condition, with one Warning."""
    node, _ = nodewright.add_held_node()
    nodewright.apply(uninstalled_dependency=True)
    nodewright.expect_dependency_blocked()
    nodewright.expect_cordoned(node)
    earlier = nodewright.warnings()

    nodewright.remove_dependent_package()

    nodewright.expect_message(f"names {node}", lambda blocked: blocked.names(node))
    nodewright.expect_warning(beyond=earlier)
    nodewright.expect_no_repeats(earlier=earlier)
