from unittest.mock import MagicMock

import pytest

from pytest_spurconform import NodeWright, Spur

SPUR = """
    add_node_with_dead_agent apply_job apply_job_with_late_label ask ask_agent cancel_direct_jobs close connect
    controller deployment disconnect expect_completed expect_cpus expect_deletion_leaves_nothing
    expect_heartbeat_accepted expect_idle expect_in_controller_log expect_launch_failure expect_launched
    expect_no_job_under_way expect_no_registration expect_out_of_service expect_pod expect_registered_again
    fail_heartbeats heartbeats job job_id_of judge launch_unknown_job no_full_resync nodes objects operator output_of
    pods_ever refuse_launches registered registrations remove_all_nodes remove_node submit_directly timings
    wait_for_declined_launch wait_for_leader wait_for_node wait_until_idle wipe_controller
"""
NODEWRIGHT = """
    add_held_node add_pod apply close delete deployment deselect drain_timeout_warning ever_blocked
    expect_at_most expect_barrier_described expect_blocked expect_cleared expect_complete expect_cordon_kept
    expect_cordoned expect_dependency_blocked expect_drain_to_time_out expect_message expect_no_drain_clock
    expect_no_repeats expect_no_writes expect_pods_named expect_ready expect_started expect_throughout
    expect_unchanged expect_undisturbed expect_warning finish group history judge kube name nodes objects
    operator pause pods remove_dependent_package resource resume spec_schema timings touch warnings
"""


@pytest.mark.parametrize(
    ("kind", "released"), [(Spur, SPUR), (NodeWright, NODEWRIGHT)], ids=["spur", "nodewright"]
)
def test_driver_keeps_every_released_name(kind, released):
    driver = kind(MagicMock())

    assert [name for name in released.split() if not hasattr(driver, name)] == []
