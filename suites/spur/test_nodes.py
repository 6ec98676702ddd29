from pytest_spurconform import requirement

FORGOTTEN_NODE = "ROCm/spur#809"


@requirement("SPUR-1", source=FORGOTTEN_NODE)
def test_labelled_nodes_are_registered(spur, nodes, judge):
    """Labelled Nodes, and only those, are registered as idle with their resources."""
    # Made first: once the operator has acted on the later Node, it has had its chance with this one.
    unlabelled = nodes.create(labels={})
    node = nodes.create(cpus="3800m", memory="16Gi")

    record = spur.expect_idle(node)

    judge.expect_that(
        "3800m and 16Gi are 3 CPUs and 16384 MiB", (record.cpus, record.memory_mb) == (3, 16384), record
    )
    judge.expect_that(
        f"{unlabelled} is not registered", not spur.registrations(unlabelled), "it was registered"
    )


@requirement("SPUR-2", source=FORGOTTEN_NODE, judges=["operator"])
def test_removed_node_returns_without_operator_restart(spur, nodes, judge):
    """A node that the controller has forgotten is registered again."""
    node = nodes.create(cpus=8, memory="2Gi")
    spur.wait_until_idle(node)

    with spur.no_full_resync():
        spur.remove_node(node)
        back = spur.expect_registered_again(node)

    judge.expect_that("it still has 8 CPUs and 2048 MiB", (back.cpus, back.memory_mb) == (8, 2048), back)


@requirement("SPUR-3", source=FORGOTTEN_NODE, judges=["operator"])
def test_nodes_return_after_the_controller_loses_its_state(spur, nodes):
    """After the controller loses its state, every node returns and a new job completes."""
    both = nodes.create(), nodes.create()
    spur.wait_until_idle(*both)

    with spur.no_full_resync():
        spur.wipe_controller()
        for node in both:
            spur.expect_registered_again(node)

    job = spur.apply_job()
    nodes.set_phase(spur.expect_pod(job), "Succeeded")
    spur.expect_completed(job)


@requirement("SPUR-4", source=FORGOTTEN_NODE, judges=["operator"])
def test_removed_node_returns_with_its_latest_resources(spur, nodes, judge):
    """A forgotten node returns with its latest resources, not its first."""
    node = nodes.create(cpus=4, memory="8Gi")
    spur.wait_until_idle(node)
    nodes.resize(node, cpus=16, memory="32Gi")
    spur.wait_for_node(node, "registered with 16 CPUs", lambda record: record.cpus == 16)

    with spur.no_full_resync():
        spur.remove_node(node)
        back = spur.expect_registered_again(node)

    judge.expect_that(
        "it returns with 16 CPUs and 32768 MiB", (back.cpus, back.memory_mb) == (16, 32768), back
    )


@requirement("SPUR-5", source=FORGOTTEN_NODE, judges=["operator"])
def test_deleted_node_stays_away(spur, nodes):
    """A Node deleted from Kubernetes is not brought back after its removal from the controller."""
    node, sibling = nodes.create(), nodes.create()
    spur.wait_until_idle(node, sibling)
    nodes.delete(node)
    spur.wait_for_node(node, "DOWN", lambda record: record.state == "DOWN")

    spur.remove_node(node)

    spur.expect_no_registration(node, rounds=2, witness=sibling)


@requirement("SPUR-6", source=FORGOTTEN_NODE, judges=["operator"])
def test_other_heartbeat_errors_cause_no_registration(spur, nodes, judge):
    """A heartbeat that fails for another reason than NOT_FOUND causes no registration."""
    node = nodes.create()
    spur.wait_until_idle(node)
    before = spur.registrations(node)

    errors = spur.fail_heartbeats(node, "UNAVAILABLE", "INTERNAL")
    spur.expect_heartbeat_accepted(node, after=errors, rounds=3)

    later = spur.registrations(node)[len(before) :]
    judge.expect_that("no registration follows", not later, "; ".join(map(str, later)))
