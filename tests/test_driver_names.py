from unittest.mock import MagicMock

from pytest_spurconform import Spur

RELEASED = """
    add_node_with_dead_agent apply_job apply_job_with_late_label ask ask_agent cancel_direct_jobs close connect
    controller deployment disconnect expect_completed expect_cpus expect_deletion_leaves_nothing
    expect_heartbeat_accepted expect_idle expect_in_controller_log expect_launch_failure expect_launched
    expect_no_job_under_way expect_no_registration expect_out_of_service expect_pod expect_registered_again
    fail_heartbeats heartbeats job job_id_of judge launch_unknown_job no_full_resync nodes objects operator output_of
    pods_ever refuse_launches registered registrations remove_all_nodes remove_node submit_directly timings
    wait_for_declined_launch wait_for_leader wait_for_node wait_until_idle wipe_controller
"""


def test_the_spur_fixture_keeps_every_released_name():
    spur = Spur(MagicMock())

    assert [name for name in RELEASED.split() if not hasattr(spur, name)] == []
