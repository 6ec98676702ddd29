import pytest

from pytest_spurconform import Nodes, Spur

pytestmark = [pytest.mark.spur_scenario, pytest.mark.spur_profile("spur")]


def test_nodes_come_change_and_go(spur: Spur, nodes: Nodes) -> None:
    steady = nodes.create(cpus=4)
    changing = nodes.create(cpus=8)
    spur.expect_cpus(steady, 4)
    spur.expect_cpus(changing, 8)

    nodes.resize(changing, cpus=16, memory="32Gi")
    spur.expect_cpus(changing, 16)

    nodes.delete(changing)
    spur.expect_out_of_service(changing)
    spur.expect_cpus(steady, 4)


@pytest.fixture
def node(spur: Spur, nodes: Nodes) -> None:
    nodes.phase_of = lambda pod: "Succeeded"
    spur.wait_until_idle(nodes.create())


def test_job_runs_once_and_leaves_nothing(spur: Spur, node: None) -> None:
    job = spur.jobs.apply()
    spur.jobs.expect_pod(job)
    spur.jobs.expect_completed(job)
    spur.jobs.expect_no_job_under_way(job)  # the deletion may cancel a second copy, and so hide it

    spur.jobs.expect_deletion_leaves_nothing(job)
    spur.jobs.expect_no_job_under_way(job)
