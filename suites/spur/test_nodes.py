from pytest_spurconform import Judge, Nodes, Spur, requirement

from . import FORGOTTEN_NODE


@requirement("SPUR-1", source=FORGOTTEN_NODE)
def test_labelled_nodes_are_registered(spur: Spur, nodes: Nodes, judge: Judge) -> None:
    """Labelled Nodes, and only those, are registered as idle with their resources."""
    unlabelled = nodes.create(labels={})
    node = nodes.create(cpus="3800m", memory="16Gi")

    record = spur.expect_idle(node)

    has_its_resources = (record.cpus, record.memory_mb) == (3, 16384)
    judge.expect_that("3800m and 16Gi are 3 CPUs and 16384 MiB", has_its_resources, record)
    spur.expect_no_registration(unlabelled, rounds=1, witness=node)


@requirement("SPUR-2", source=FORGOTTEN_NODE, judges=["operator"])
def test_removed_node_returns_without_operator_restart(spur: Spur, nodes: Nodes, judge: Judge) -> None:
    """A node that the controller has forgotten is registered again."""
    node = nodes.create(cpus=8, memory="2Gi")
    spur.wait_until_idle(node)

    with spur.no_full_resync():
        spur.remove_node(node)
        back = spur.expect_registered_again(node)

    judge.expect_that("it still has 8 CPUs and 2048 MiB", (back.cpus, back.memory_mb) == (8, 2048), back)


@requirement("SPUR-3", source=FORGOTTEN_NODE, judges=["operator"])
def test_nodes_return_after_the_controller_loses_its_state(spur: Spur, nodes: Nodes) -> None:
    """After the controller loses its state, every node returns and a new job completes."""
    both = [nodes.create(), nodes.create()]
    spur.wait_until_idle(*both)

    with spur.no_full_resync():
        spur.wipe_controller()
        for node in both:
            spur.expect_registered_again(node)

    job = spur.jobs.apply()
    nodes.set_phase(spur.jobs.expect_pod(job), "Succeeded")
    spur.jobs.expect_completed(job)


@requirement("SPUR-4", source=FORGOTTEN_NODE, judges=["operator"])
def test_removed_node_returns_with_its_latest_resources(spur: Spur, nodes: Nodes, judge: Judge) -> None:
    """A forgotten node returns with its latest resources, not its first."""
    node = nodes.create(cpus=4, memory="8Gi")
    spur.wait_until_idle(node)
    nodes.resize(node, cpus=16, memory="32Gi")
    spur.expect_cpus(node, 16)

    with judge.prerequisite("SPUR-2"), spur.no_full_resync():
        spur.remove_node(node)
        back = spur.expect_registered_again(node)

    has_the_latest = (back.cpus, back.memory_mb) == (16, 32768)
    judge.expect_that("it returns with 16 CPUs and 32768 MiB", has_the_latest, back)


@requirement("SPUR-5", source=FORGOTTEN_NODE, judges=["operator"])
def test_deleted_node_stays_away(spur: Spur, nodes: Nodes) -> None:
    """A Node deleted from Kubernetes is not brought back after its removal from the controller."""
    node = nodes.create()
    sibling = nodes.create()
    spur.wait_until_idle(node, sibling)
    nodes.delete(node)
    spur.expect_out_of_service(node)

    spur.remove_node(node)

    spur.expect_no_registration(node, rounds=2, witness=sibling)


@requirement("SPUR-6", source=FORGOTTEN_NODE, judges=["operator"])
def test_other_heartbeat_errors_cause_no_registration(spur: Spur, nodes: Nodes, judge: Judge) -> None:
    """A heartbeat that fails for another reason than NOT_FOUND causes no registration."""
    node = nodes.create()
    spur.wait_until_idle(node)
    before = spur.registrations(node)

    errors = spur.beats.fail(node, "UNAVAILABLE", "INTERNAL")
    spur.beats.expect_accepted(node, after=errors, rounds=2)  # so a whole round has followed each error

    later = spur.registrations(node)[len(before) :]
    judge.expect_that("no registration follows", not later, "; ".join(map(str, later)))
