"""Replica control and the `leadership` fixture, as a user's own tests would use them."""

import pytest

pytestmark = pytest.mark.cluster

REPLICAS = """
import time

import pytest

from pytest_spurconform import HarnessError

kueue = pytest.mark.spur_profile("kueue")


def pods(component):
    found = component.context.kube.pods.list(component.namespace)
    return {pod["metadata"]["name"] for pod in found if "deletionTimestamp" not in pod["metadata"]}


@kueue
def test_stop_ends_the_chosen_replica_though_another_is_not_ready(components, leadership):
    operator = components["operator"]
    election, old = leadership(operator), operator.replica
    election.wait_for_leader()
    with operator.api.hold(verb="list") as listing:
        operator.start(2, wait=False)
        listing.wait_until_fired(within=components.timings["startup"])
        unready = operator.replicas[1]
        old.stop()
        assert election.holder == ""
    operator.wait_until_ready()
    assert pods(operator) == {unready.name}
    with pytest.raises(HarnessError, match="has already left"):
        old.kill()


@kueue
def test_killed_leader_says_no_goodbye(components, leadership):
    operator = components["operator"]
    election = leadership(operator, "kueue")
    old, holder = election.wait_for_leader(), election.holder
    follower = election.add_follower()
    assert election.followers == [follower]

    with election.keep_following(follower):
        old.kill()
        killed = time.monotonic()
        assert (election.leader, election.holder) == (None, holder)

    assert election.expect_leader() is follower
    assert old.api.calls(since=killed) == []
    assert pods(operator) == {follower.name}
    assert "leading as" in old.log()


@kueue
def test_leader_that_cannot_renew_steps_down(components, leadership, judge):
    election = leadership(components["operator"])
    old, follower = election.wait_for_leader(), election.add_follower()
    with old.api.fail(500, resource="leases"):
        judge.expect("the follower leads", lambda: election.leader is follower)
        judge.expect("the old leader steps down", lambda: "stepping down" in old.log())
    assert election.hand_over() is old


@kueue
def test_roll_replaces_the_pod_and_stop_leaves_none(components, leadership):
    operator = components["operator"]
    old = operator.replica
    operator.roll({"COLOUR": "green"})
    operator.wait("the rollout", lambda: old.is_leaving)
    operator.wait_until_ready()
    assert {"name": "COLOUR", "value": "green"} in operator.replica.pod["spec"]["containers"][0]["env"]
    election = leadership(operator)
    assert election.wait_for_leader() is operator.replica

    operator.stop()
    assert (pods(operator), election.holder) == (set(), "")


@kueue
def test_next_test_has_no_trace_of_the_roll(components):
    assert "COLOUR" not in str(components["operator"].replica.pod)


@pytest.mark.spur_profile("spur")
def test_controller_state_survives_restart_but_not_wipe(spur):
    first, node = spur.controller.replica, "dead-and-known-only-to-the-controller"
    spur.client.ask("RegisterAgent", hostname=node, resources={"cpus": 1}, address=first.ip, port=17999).required()

    for restarts, graceful in enumerate([False, True], start=1):
        spur.controller.restart(graceful=graceful)
        spur.client.wait_for_leader()
        assert (spur.controller.replica, first.restarts, first.crashes) == (first, restarts, 0)
        assert node in spur.registered()

    spur.controller.wipe()
    spur.client.wait_for_leader()
    assert spur.controller.replica is not first
    assert node not in spur.registered()
"""

STATEFUL_SET = """
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sleeper}
spec:
  replicas: 2
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: sleeper}}
  template:
    metadata: {labels: {app: sleeper}}
    spec: {containers: [{name: sleeper, args: ["600"]}]}
"""

STATEFUL_TARGET = """
extends: reference
profiles: {custom: {components: {sleeper: {command: [sleep], manifests: [sleeper.yaml]}}}}
"""

STATEFUL = """
def test_stateful_set_keeps_its_names(components):
    sleeper = components["sleeper"]
    first, last = sorted(sleeper.replicas, key=str)
    with pytest.raises(HarnessError, match="only its last pod, sleeper-1"):
        first.stop()

    last.kill()
    first.stop(replace=True)
    sleeper.wait_until_ready()

    assert pods(sleeper) == {"sleeper-0"}
    assert sleeper.replica is not first
"""


def test_replicas_stop_die_restart_and_roll(pytester):
    pytester.makefile(".yaml", sleeper=STATEFUL_SET, target=STATEFUL_TARGET)
    pytester.makepyfile(test_own=REPLICAS + STATEFUL)

    result = pytester.runpytest_subprocess(
        "--spur-target=target.yaml", "--spur-cluster=local", "-m", "not conformance"
    )

    result.assert_outcomes(passed=7)
