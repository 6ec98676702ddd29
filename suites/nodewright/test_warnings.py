"""The Warning events of a hold."""

from pytest_spurconform import Judge, Nodes, NodeWright, Objects, requirement

from . import SILENT_BARRIER

# More of them than the Warnings that "once" allows.
INTERRUPTING = {name: NodeWright.package(interrupt=True) for name in ("bios", "driver", "kernel", "tuning")}


@requirement("NW-7", source=SILENT_BARRIER)
def test_pods_of_one_name_are_told_apart(nodewright: NodeWright, nodes: Nodes, objects: Objects) -> None:
    """Pods of one name in two namespaces are both reported, and each holds the node."""
    namespaces = [objects.new_namespace(team) for team in ("team-a", "team-b")]
    first = nodes.create()
    second = nodes.create()
    on_first = [nodewright.workloads.add(first, "worker-0", namespace=namespace) for namespace in namespaces]
    on_second = [
        nodewright.workloads.add(second, "worker-1", namespace=namespace) for namespace in namespaces
    ]
    nodewright.apply()

    for node, pods in ((first, on_first), (second, on_second)):
        nodewright.events.expect_pods_named(node, pods)

    # Each namespace is left to hold one of the nodes alone.
    nodewright.workloads.finish(on_first[0])
    nodewright.workloads.finish(on_second[1])
    nodewright.progress.expect_undisturbed(first, second)


@requirement("NW-12", source=SILENT_BARRIER)
def test_resource_gets_a_warning(nodewright: NodeWright) -> None:
    """The resource gets a Warning when a hold begins."""
    nodewright.add_held_node()

    nodewright.apply()

    nodewright.events.expect_warning()


@requirement("NW-13", source=SILENT_BARRIER)
def test_resource_is_warned_once_for_each_hold(nodewright: NodeWright, nodes: Nodes, judge: Judge) -> None:
    """The resource's Warning comes when it becomes Blocked, not for each pass or each further node."""
    _, first_pod = nodewright.add_held_node()
    nodes.create()
    nodewright.apply()
    nodewright.events.wait_for_warning()
    nodewright.events.expect_no_repeats()
    so_far = nodewright.events.warnings()

    second, second_pod = nodewright.add_held_node()
    with judge.prerequisite("NW-11"):
        nodewright.condition.expect_message(f"names {second}", lambda blocked: blocked.names(second))
    nodewright.events.expect_at_most(so_far)

    nodewright.workloads.finish(first_pod)
    nodewright.workloads.finish(second_pod)
    with judge.prerequisite("NW-8"):
        nodewright.condition.expect_cleared()
    nodewright.add_held_node()
    nodewright.events.expect_warning(beyond=so_far)


@requirement("NW-14", source=SILENT_BARRIER)
def test_held_node_gets_a_warning(nodewright: NodeWright, nodes: Nodes) -> None:
    """A held Node gets a Warning that names its protected pods; a free Node gets none."""
    held, pod = nodewright.add_held_node()
    free = nodes.create()

    nodewright.apply()

    nodewright.events.expect_warning(held)
    nodewright.events.expect_pods_named(held, [pod])
    nodewright.progress.wait_until_started(free)
    nodewright.events.expect_at_most(0, free)


@requirement("NW-15", source=SILENT_BARRIER, feature="node-warning-once")
def test_node_is_warned_once(nodewright: NodeWright) -> None:
    """A held Node's Warning is not repeated while the same pods hold it."""
    node, _ = nodewright.add_held_node()

    nodewright.apply()

    nodewright.events.wait_for_warning(node)
    nodewright.events.expect_no_repeats(node)


@requirement("NW-17", source=SILENT_BARRIER)
def test_long_pod_list_is_cut(nodewright: NodeWright, nodes: Nodes, objects: Objects, judge: Judge) -> None:
    """The Node's Warning names at most 10 pods, in sorted order."""
    node = nodes.create()
    namespaces = [objects.new_namespace(team) for team in ("team-a", "team-b")]
    # Neither the order of creation nor that of the bare names is the sorted one, forwards or backwards.
    pods = [
        nodewright.workloads.add(node, f"worker-{letter}", namespace=namespaces[index % 2])
        for index, letter in enumerate("kjihgfedcba")
    ]

    nodewright.apply()

    with judge.prerequisite("NW-14"):
        named = nodewright.events.expect_pods_named(node, pods, every=False)
    judge.expect_that("it names at most 10 pods", len(named) <= 10, f"it names {len(named)} pods")
    judge.expect_that("they are sorted", named == sorted(named), f"their order is {named}")


@requirement("NW-34", source=SILENT_BARRIER, edition=2)
def test_resource_is_not_warned_for_each_package(nodewright: NodeWright) -> None:
    """Several interrupting packages make one hold, with one Warning on the resource."""
    nodewright.add_held_node()

    nodewright.apply(packages=INTERRUPTING)

    nodewright.events.wait_for_warning()
    nodewright.events.expect_no_repeats()


@requirement("NW-35", source=SILENT_BARRIER, feature="node-warning-once", edition=2)
def test_node_is_not_warned_for_each_package(nodewright: NodeWright) -> None:
    """A held Node's Warning is not repeated for each interrupting package."""
    node, _ = nodewright.add_held_node()

    nodewright.apply(packages=INTERRUPTING)

    nodewright.events.wait_for_warning(node)
    nodewright.events.expect_no_repeats(node)


@requirement("NW-36", source=SILENT_BARRIER, edition=2)
def test_pods_are_sorted_before_the_list_is_cut(
    nodewright: NodeWright, nodes: Nodes, objects: Objects, judge: Judge
) -> None:
    """A cut list has the first pods by namespace and name, not the first that the operator came upon."""
    node = nodes.create()
    # The first namespace's pods come last, both by age and by their bare names.
    teams = {"team-c": "abcd", "team-b": "efgh", "team-a": "ijkl"}
    pods = {}
    for team, letters in teams.items():
        namespace = objects.new_namespace(team)
        for name in (f"worker-{letter}" for letter in letters):
            pods[f"{namespace}/{name}"] = nodewright.workloads.add(node, name, namespace=namespace)

    nodewright.apply()

    with judge.prerequisite("NW-14"):
        named = nodewright.events.expect_pods_named(node, pods.values(), every=False)
    skipped = [name for name in sorted(pods)[: len(named)] if name not in named]
    judge.expect_that("it names the first in sorted order", not skipped, f"it skips {', '.join(skipped)}")
