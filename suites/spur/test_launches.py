import pytest

from pytest_spurconform import requirement

WRONG_REASON = "ROCm/spur#809"
REJECTED, UNREACHABLE = "agent rejected launch", "agent unreachable"


@pytest.fixture
def node(spur, nodes):
    name = nodes.create()
    spur.wait_until_idle(name)
    return name


@requirement("SPUR-7", source=WRONG_REASON, judges=["operator"])
def test_agent_refuses_a_job_that_no_spurjob_carries(spur, node, judge):
    """The agent answers NOT_FOUND, naming the label, for a job that no SpurJob carries."""
    answer, label = spur.launch_unknown_job(node)

    is_refusal = answer.code == "NOT_FOUND" and label in answer.message
    judge.expect_that(f"NOT_FOUND, with a message that names {label}", is_refusal, answer)


@requirement("SPUR-8", source=WRONG_REASON, judges=["controller"])
@pytest.mark.parametrize("code", ["NOT_FOUND", "FAILED_PRECONDITION"])
def test_refusal_is_reported_as_a_rejection(spur, node, judge, code):
    """An agent's refusal reads `agent rejected launch`, and its message is in the controller's log."""
    message = f"the agent of {node} declines"
    spur.refuse_launches(code, message)

    job = spur.expect_launch_failure(spur.submit_directly(node))

    judge.expect_that(f"the reason says {REJECTED!r}", REJECTED in job.reason, job)
    spur.expect_in_controller_log(message)


@requirement("SPUR-9", source=WRONG_REASON)
def test_direct_job_is_rejected_not_unreachable(spur, node, judge):
    """A job submitted straight to the controller stays pending as rejected, with no Pod."""
    job_id = spur.submit_directly(node)
    spur.wait_for_declined_launch(job_id)

    job = spur.expect_launch_failure(job_id)

    is_rejected = job.state == "PENDING" and REJECTED in job.reason
    judge.expect_that(f"the job is PENDING and its reason says {REJECTED!r}", is_rejected, job)
    judge.expect_that("the job has no Pod", not spur.pods_ever(job_id), "a Pod was created")


@requirement("SPUR-10", source="ROCm/spur#717", judges=["controller"])
def test_dead_agent_is_reported_as_unreachable(spur, judge):
    """An agent that really is down reads `agent unreachable`, not a rejection."""
    job = spur.expect_launch_failure(spur.submit_directly(spur.add_node_with_dead_agent()))

    is_unreachable = UNREACHABLE in job.reason and REJECTED not in job.reason
    judge.expect_that(f"the reason says {UNREACHABLE!r} and not {REJECTED!r}", is_unreachable, job)


@requirement("SPUR-11", source=WRONG_REASON, judges=["operator"])
def test_launch_waits_for_a_late_label(spur, node):
    """A launch that arrives before the job-id label waits for it and succeeds."""
    job, launch = spur.apply_job_with_late_label()

    spur.expect_launched(launch)
    spur.expect_pod(job)


@requirement("SPUR-12", source="https://github.com/ROCm/spur/tree/main/tests/k8s/e2e")
def test_spurjob_runs_completes_and_leaves_nothing(spur, nodes, judge):
    """A SpurJob's Pod runs in its namespace, the job completes, and deleting it leaves nothing."""
    worker = nodes.borrow_worker()
    spur.wait_until_idle(worker)

    job = spur.apply_job()
    pod = spur.expect_pod(job)
    spur.expect_completed(job)

    wanted, found = job["metadata"]["namespace"], pod["metadata"]["namespace"]
    judge.expect_that(f"the Pod is in namespace {wanted}", found == wanted, f"it is in {found}")
    greeting, output = f"job {spur.job_id_of(job)} ran on {worker}", spur.output_of(pod)
    judge.expect_that(f"the Pod ran and printed {greeting!r}", greeting in output, f"it printed {output!r}")
    spur.expect_deletion_leaves_nothing(job)
