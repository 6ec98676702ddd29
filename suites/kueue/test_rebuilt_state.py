from pytest_spurconform import Kueue, requirement


@requirement("KQ-7", source="kubernetes-sigs/kueue#5276", edition=2)
def test_new_leader_counts_the_room_in_use(kueue: Kueue) -> None:
    """A new leader does not give away the room in a topology that earlier Workloads hold."""
    follower = kueue.election.add_follower()
    queue = kueue.create_queue(room=3)
    holder = kueue.wait_until_admitted(kueue.submit(queue))
    kueue.let_follower_see(follower, holder)

    kueue.change_leader()

    kueue.expect_passed_over(kueue.submit(queue), "an earlier Workload holds the room that it needs")


@requirement("KQ-8", source="kubernetes-sigs/kueue#13606", edition=2)
def test_flavor_that_is_made_again_keeps_its_usage(kueue: Kueue) -> None:
    """After a flavor is deleted and made again, the room that earlier Workloads hold is not given away."""
    queue = kueue.create_queue(room=3)
    kueue.wait_until_admitted(kueue.submit(queue))

    kueue.recreate_flavor(queue)

    kueue.expect_passed_over(kueue.submit(queue), "an earlier Workload holds the room that it needs")


@requirement("KQ-9", source="kubernetes-sigs/kueue#5625", edition=2)
def test_deactivated_workload_is_not_admitted_after_a_restart(kueue: Kueue) -> None:
    """A Workload that was deactivated while it waited is not admitted after a restart."""
    holder, waiting = kueue.create_backlog()
    kueue.deactivate(waiting)
    kueue.delete(holder)

    kueue.change_leader()

    kueue.expect_passed_over(waiting, "it is deactivated")


@requirement("KQ-10", source="kubernetes-sigs/kueue#8186", edition=2)
def test_finished_workload_is_not_admitted_after_a_restart(kueue: Kueue) -> None:
    """A Workload that finished while it waited is not admitted after a restart."""
    holder, waiting = kueue.create_backlog()
    kueue.finish(waiting)
    kueue.delete(holder)

    kueue.change_leader()

    kueue.expect_passed_over(waiting, "it has finished")


@requirement("KQ-11", source="kubernetes-sigs/kueue#10518", edition=2)
def test_new_leader_frees_the_quota_of_a_deleted_workload(kueue: Kueue) -> None:
    """The quota of a Workload that was deleted while a replica followed is free once that replica leads."""
    follower = kueue.election.add_follower()
    queue = kueue.create_queue(topology=False, quota=3)
    holder = kueue.wait_until_admitted(kueue.submit(queue))
    kueue.let_follower_see(follower, holder)
    kueue.delete(holder)
    kueue.let_follower_see(follower, holder)

    kueue.change_leader()

    kueue.expect_admitted(kueue.submit(queue))
