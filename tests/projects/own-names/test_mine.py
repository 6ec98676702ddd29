import os


def test_my_fixtures_stay_mine_and_i_am_run_in_no_worker(nodes, spur):
    assert (nodes, spur) == (["mine"], "mine")
    assert "PYTEST_XDIST_WORKER" not in os.environ
