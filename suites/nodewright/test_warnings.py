"""The Warning events of a hold."""

from pytest_spurconform import requirement

from . import SILENT_BARRIER


@requirement("NW-7", source=SILENT_BARRIER)
def test_pods_of_one_name_are_told_apart(nodewright, nodes, objects):
    """Pods of one name in two namespaces are both reported, and each holds the node."""
    node = nodes.create()
    pods = [
        nodewright.add_pod(node, "worker-0", namespace=objects.new_namespace(team))
        for team in ("team-a", "team-b")
    ]
    nodewright.apply()

    nodewright.expect_pods_named(node, pods)

    nodewright.finish(pods[0])
    nodewright.expect_undisturbed(node)


@requirement("NW-12", source=SILENT_BARRIER)
def test_resource_gets_a_warning(nodewright):
    """The resource gets a Warning when a hold begins."""
    nodewright.add_held_node()

    nodewright.apply()

    nodewright.expect_warning()


@requirement("NW-13", source=SILENT_BARRIER)
def test_resource_is_warned_once_for_each_hold(nodewright, nodes):
    """The resource's Warning comes when it becomes Blocked, not for each pass or each further node."""
    (_, first_pod), _ = nodewright.add_held_node(), nodes.create()
    nodewright.apply()
    nodewright.expect_warning()
    nodewright.expect_no_repeats()
    so_far = nodewright.warnings()

    second, second_pod = nodewright.add_held_node()
    nodewright.expect_message(f"names {second}", lambda blocked: blocked.names(second))
    nodewright.expect_at_most(so_far)

    nodewright.finish(first_pod)
    nodewright.finish(second_pod)
    nodewright.expect_cleared()
    nodewright.add_held_node()
    nodewright.expect_warning(beyond=so_far)


@requirement("NW-14", source=SILENT_BARRIER)
def test_held_node_gets_a_warning(nodewright, nodes):
    """A held Node gets a Warning that names its protected pods; a free Node gets none."""
    (held, pod), free = nodewright.add_held_node(), nodes.create()

    nodewright.apply()

    nodewright.expect_pods_named(held, [pod])
    nodewright.expect_started(free)
    nodewright.expect_at_most(0, free)


@requirement("NW-15", source=SILENT_BARRIER, feature="node-warning-once")
def test_node_is_warned_once(nodewright):
    """A held Node's Warning is not repeated while the same pods hold it."""
    node, _ = nodewright.add_held_node()

    nodewright.apply()

    nodewright.expect_warning(node)
    nodewright.expect_no_repeats(node)


@requirement("NW-17", source=SILENT_BARRIER)
def test_long_pod_list_is_cut(nodewright, nodes, judge):
    """The Node's Warning names at most 10 pods, in sorted order."""
    node = nodes.create()
    pods = [nodewright.add_pod(node) for _ in range(11)]

    nodewright.apply()

    named = nodewright.expect_pods_named(node, pods, every=False)
    judge.expect_that("it names at most 10 pods", len(named) <= 10, f"it names {len(named)} pods")
    judge.expect_that("they are sorted", named == sorted(named), f"their order is {named}")
