from typing import Literal

import pytest

from pytest_spurconform import Judge, Nodes, Spur, requirement

WRONG_REASON = "ROCm/spur#809"
REJECTED = "agent rejected launch"
UNREACHABLE = "agent unreachable"


@pytest.fixture
def node(spur: Spur) -> str:
    return spur.add_node()


@requirement("SPUR-7", source=WRONG_REASON, judges=["operator"])
def test_agent_refuses_a_job_that_no_spurjob_carries(spur: Spur, node: str, judge: Judge) -> None:
    """The agent answers NOT_FOUND, naming the label, for a job that no SpurJob carries."""
    answer, label = spur.launches.launch_unknown_job(node)

    is_refusal = answer.code == "NOT_FOUND" and label in answer.message
    judge.expect_that(f"NOT_FOUND, with a message that names {label}", is_refusal, answer)


@requirement("SPUR-8", source=WRONG_REASON, judges=["controller"])
@pytest.mark.parametrize("code", ["NOT_FOUND", "FAILED_PRECONDITION"])
def test_refusal_is_reported_as_a_rejection(
    spur: Spur, node: str, code: Literal["NOT_FOUND", "FAILED_PRECONDITION"]
) -> None:
    """An agent's refusal reads `agent rejected launch`, and its message is in the controller's log."""
    message = f"the agent of {node} declines"

    job_id = spur.launches.submit_and_refuse(node, code, message)

    spur.launches.expect_reason(job_id, REJECTED)
    spur.launches.expect_in_controller_log(message)


@requirement("SPUR-9", source=WRONG_REASON)
def test_direct_job_is_rejected_not_unreachable(spur: Spur, node: str) -> None:
    """A job submitted straight to the controller stays pending as rejected, with no Pod."""
    job_id = spur.launches.submit_directly(node)
    spur.launches.wait_until_answered(job_id)

    spur.launches.expect_reason(job_id, REJECTED)
    spur.launches.expect_stays_pending(job_id)


@requirement("SPUR-10", source="ROCm/spur#717", judges=["controller"])
def test_dead_agent_is_reported_as_unreachable(spur: Spur) -> None:
    """An agent that really is down reads `agent unreachable`, not a rejection."""
    job_id = spur.launches.submit_directly(spur.add_node_with_dead_agent())

    spur.launches.expect_reason(job_id, UNREACHABLE, but_not=REJECTED)


@requirement("SPUR-11", source=WRONG_REASON, judges=["operator"])
def test_launch_waits_for_a_late_label(spur: Spur, node: str) -> None:
    """A launch that arrives before the job-id label waits for it and succeeds."""
    job, launch = spur.launches.apply_job_with_late_label()

    spur.launches.expect_launched(launch)
    spur.jobs.expect_pod(job)


@requirement("SPUR-12", source="https://github.com/ROCm/spur/tree/main/tests/k8s/e2e")
def test_spurjob_runs_completes_and_leaves_nothing(spur: Spur, nodes: Nodes, judge: Judge) -> None:
    """A SpurJob's Pod runs in its namespace, the job completes, and deleting it leaves nothing."""
    nodes.phase_of = lambda pod: "Succeeded"
    worker = nodes.borrow_worker()
    spur.wait_until_idle(worker, nodes.create())

    job = spur.jobs.apply(nodes=2)  # only a job on several nodes has a Service to leave behind
    pod = spur.jobs.expect_pod(job, on=worker)

    wanted = job["metadata"]["namespace"]
    found = pod["metadata"]["namespace"]
    judge.expect_that(f"the Pod is in namespace {wanted}", found == wanted, f"it is in {found}")
    spur.jobs.expect_completed(job)
    greeting = f"job {spur.jobs.job_id_of(job)} ran on {worker}"
    output = spur.jobs.output_of(pod)
    judge.expect_that(f"the Pod ran and printed {greeting!r}", greeting in output, f"it printed {output!r}")
    spur.jobs.expect_deletion_leaves_nothing(job)
