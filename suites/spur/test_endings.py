import pytest

from pytest_spurconform import Judge, Nodes, Spur, requirement

STUCK_JOBS = "ROCm/spur#115"


@requirement("SPUR-29", source=STUCK_JOBS, judges=["operator"], edition=2)
@pytest.mark.parametrize("reason", ["ImagePullBackOff", "UnexpectedAdmissionError"])
def test_pod_that_cannot_start_fails_the_job(spur: Spur, nodes: Nodes, reason: str) -> None:
    """A job fails if its Pod's image cannot be pulled, or the kubelet refuses the Pod."""
    nodes.phase_of = lambda pod: "Pending"
    spur.add_node()
    job = spur.jobs.start()
    [pod] = spur.pods.of(job)

    spur.pods.keep_from_starting(pod, reason)

    spur.jobs.expect_state(job, "Failed")


@requirement("SPUR-30", source="ROCm/spur#310", edition=2)
@pytest.mark.parametrize(("reason", "state"), [("OOMKilled", "OutOfMemory"), ("Error", "Failed")])
def test_out_of_memory_is_told_from_other_kills(spur: Spur, reason: str, state: str) -> None:
    """A job that is killed for its memory ends `OutOfMemory`, and one killed otherwise ends `Failed`."""
    spur.add_node()
    job = spur.jobs.start()
    [pod] = spur.pods.of(job)

    spur.pods.end(pod, 137, reason)

    spur.jobs.expect_state(job, state)


@requirement("SPUR-31", source="ROCm/spur#234", edition=2)
def test_job_ends_with_its_last_pod(spur: Spur) -> None:
    """A job on two nodes is `Completing` when one Pod has ended, and `Completed` when both have."""
    spur.add_nodes(2)
    job = spur.jobs.start(nodes=2)
    first, last = spur.pods.of(job)

    spur.pods.end(first)
    spur.jobs.expect_state(job, "Completing")

    spur.pods.end(last)
    spur.jobs.expect_completed(job)


@requirement("SPUR-32", source=STUCK_JOBS, edition=2)
def test_cancelled_job_frees_its_node(spur: Spur) -> None:
    """Cancelling a running job deletes its Pod and leaves its node idle."""
    node = spur.add_node()
    job = spur.jobs.start()
    [pod] = spur.pods.of(job)
    spur.wait_for_node(node, "busy", lambda record: record.state != "IDLE")

    spur.jobs.cancel(job)

    spur.pods.expect_gone(pod)
    spur.expect_idle(node)


@requirement("SPUR-33", source="ROCm/spur#611", judges=["operator"], edition=2)
def test_rejected_spurjob_fails_with_the_reason(spur: Spur, judge: Judge) -> None:
    """A SpurJob that the controller rejects is `Failed`, with the controller's message."""
    job, why = spur.launches.apply_job_for_unknown_partition()

    message = spur.jobs.expect_state(job, "Failed").get("message") or ""

    judge.expect_that(f"its message has {why!r}", why in message, f"its message is {message!r}")
