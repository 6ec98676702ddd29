from pytest_spurconform import Judge, Kueue, requirement

DROPPED_FLAVOR = "kubernetes-sigs/kueue#3612"
DROPPED_POD = "kubernetes-sigs/kueue#4653"


@requirement("KQ-1", source=DROPPED_FLAVOR)
def test_follower_admits_after_the_leader_stops(kueue: Kueue) -> None:
    """After the leader stops, its follower admits Workloads to a flavor that it saw while following."""
    follower = kueue.election.add_follower()
    queue = kueue.create_queue()
    kueue.expect_admitted(kueue.submit(queue))
    kueue.let_follower_see(follower, queue.flavor)

    kueue.election.hand_over()

    kueue.expect_admitted(kueue.submit(queue))


@requirement("KQ-2", source=DROPPED_FLAVOR)
def test_admission_survives_a_rolling_restart(kueue: Kueue, judge: Judge) -> None:
    """After a rolling restart, Workloads are admitted to a flavor that is older than the new leader."""
    queue = kueue.create_queue()
    kueue.wait_until_admitted(kueue.submit(queue))
    old = kueue.election.wait_for_leader()

    kueue.operator.roll()
    new = kueue.wait_for_newcomer(old)
    with kueue.election.keep_following(new):  # one that wins the Lease at once would escape the bug
        kueue.let_follower_see(new, queue.flavor)
        kueue.operator.wait(f"the rollout to end {old}", lambda: old.is_leaving)
    judge.fault("the operator is restarted by a rolling update", f"{new} replaced the leader {old}")
    kueue.lease.wait_for_takeover()

    kueue.expect_admitted(kueue.submit(queue))


@requirement("KQ-3", source=DROPPED_FLAVOR)
def test_follower_admits_after_the_leader_is_killed(kueue: Kueue) -> None:
    """After the leader is killed and its Lease expires, its follower admits topology-aware Workloads."""
    follower = kueue.election.add_follower()
    queue = kueue.create_queue()
    kueue.wait_until_admitted(kueue.submit(queue))
    kueue.let_follower_see(follower, queue.flavor)

    kueue.election.depose(kill=True)
    kueue.lease.expect_takeover_after_expiry()

    kueue.expect_admitted(kueue.submit(queue))


@requirement("KQ-4", source=DROPPED_FLAVOR)
def test_replacement_of_a_sole_replica_admits(kueue: Kueue) -> None:
    """The replacement of a killed sole replica waits out its Lease, then admits topology-aware Workloads."""
    queue = kueue.create_queue()
    kueue.wait_until_admitted(kueue.submit(queue))

    with kueue.lease.kept_fresh():
        new = kueue.wait_for_newcomer(kueue.election.depose(kill=True))
        kueue.let_follower_see(new, queue.flavor)
    kueue.lease.expect_takeover_after_expiry()

    kueue.expect_admitted(kueue.submit(queue))


@requirement("KQ-5", source=DROPPED_POD, feature="ungates-after-failover")
def test_pod_created_while_nobody_leads_is_ungated(kueue: Kueue) -> None:
    """A gated pod that is created while nobody leads is ungated by the next leader."""
    follower = kueue.election.add_follower()
    workload = kueue.wait_until_admitted(kueue.submit(kueue.create_queue()))
    kueue.expect_ungated(kueue.create_gated_pod(workload))

    with kueue.election.vacant():
        pod = kueue.create_gated_pod(workload)
        kueue.let_follower_see(follower, pod)
    kueue.lease.wait_for_takeover()

    kueue.expect_ungated(pod)


@requirement("KQ-6", source=DROPPED_FLAVOR)
def test_follower_admits_nothing(kueue: Kueue) -> None:
    """While someone else holds the Lease nothing is admitted, and afterwards the waiting Workload is."""
    kueue.election.add_follower()
    queue = kueue.create_queue(topology=False)
    kueue.wait_until_admitted(kueue.submit(queue))

    with kueue.election.occupied():
        workload = kueue.submit(queue)
        kueue.expect_not_admitted(workload)
    kueue.lease.wait_for_takeover()

    kueue.expect_admitted(workload)
