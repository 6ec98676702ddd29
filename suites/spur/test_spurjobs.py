from typing import Literal

import pytest

from pytest_spurconform import Judge, Spur, requirement

JOB_CONTROLLER = "https://github.com/ROCm/spur/blob/4cc3da8/crates/spur-k8s/src/job_controller.rs"
RETRIES = "retries-failed-calls"


@pytest.fixture(autouse=True)
def node(spur: Spur) -> str:
    return spur.add_node()


@requirement("SPUR-34", source="ROCm/spur#75", judges=["operator"], edition=2)
def test_foreign_finalizer_is_kept(spur: Spur, judge: Judge) -> None:
    """The operator leaves another controller's finalizer on a SpurJob."""
    foreign = "spurconform.io/keep"
    job = spur.jobs.start(finalizers=[foreign])

    spur.jobs.delete(job)

    left = spur.jobs.finalizers_left(job)
    judge.expect_that(f"the SpurJob still has {foreign}", foreign in left, f"its finalizers are {left}")


@requirement("SPUR-35", source="ROCm/spur#93", judges=["operator"], edition=2)
def test_stale_cache_causes_no_second_job(spur: Spur) -> None:
    """A SpurJob is submitted once, although the operator's cache lags behind its own writes."""
    with spur.mishaps.stale_after_submission():
        job = spur.jobs.apply()

    spur.jobs.expect_no_second_job(job)


@requirement("SPUR-36", source="ROCm/spur#808", judges=["operator"], edition=2)
def test_failed_cancel_is_tried_again(spur: Spur) -> None:
    """A deleted SpurJob stays while the controller is unavailable, and its job is then cancelled."""
    job = spur.jobs.start()

    with spur.mishaps.failing_cancels(job) as failures:
        spur.jobs.expect_kept_for_another_try(job, failures, within=spur.mishaps.time_to_recover())

    spur.jobs.expect_no_job_under_way(job, within=spur.mishaps.time_to_recover())


@requirement(
    "SPUR-37", source=JOB_CONTROLLER, judges=["operator"], feature="survives-broken-watches", edition=2
)
@pytest.mark.parametrize("how", ["cut", "expired"])
def test_job_completes_after_a_broken_pod_watch(spur: Spur, how: Literal["cut", "expired"]) -> None:
    """A job completes although the watch of Pods was cut, or expired, as its Pod ended."""
    job = spur.jobs.start()
    [pod] = spur.pods.of(job)

    with spur.mishaps.broken_watch("pods", how):
        spur.pods.end(pod)

    spur.jobs.expect_completed(job, within=spur.mishaps.time_to_recover("job"))


@requirement("SPUR-38", source=JOB_CONTROLLER, judges=["operator"], feature=RETRIES, edition=2)
def test_failed_report_is_tried_again(spur: Spur) -> None:
    """A job completes although the first report of its end finds the controller unavailable."""
    job = spur.jobs.start()
    [pod] = spur.pods.of(job)

    with spur.mishaps.failed_call("ReportJobStatus"):
        spur.pods.end(pod)

    spur.jobs.expect_completed(job, within=spur.mishaps.time_to_recover("job"))


@requirement("SPUR-39", source=JOB_CONTROLLER, judges=["operator"], feature=RETRIES, edition=2)
def test_failed_status_write_is_tried_again(spur: Spur) -> None:
    """A SpurJob becomes `Completed` although the first write of that state fails."""
    job = spur.jobs.start()
    [pod] = spur.pods.of(job)

    with spur.mishaps.failed_status_write("Completed"):
        spur.pods.end(pod)

    spur.jobs.expect_completed(job, within=spur.mishaps.time_to_recover())


@requirement("SPUR-40", source=JOB_CONTROLLER, judges=["operator"], feature=RETRIES, edition=2)
def test_failed_pod_deletion_is_tried_again(spur: Spur, judge: Judge) -> None:
    """A deleted SpurJob leaves no Pod, although listing or deleting its Pods fails once."""
    job = spur.jobs.start()
    [pod] = spur.pods.of(job)
    spur.pods.end(pod)  # cancelling a running job would have the agent delete the Pod too
    with judge.prerequisite("SPUR-12"):
        spur.jobs.expect_completed(job)

    with spur.mishaps.failed_pod_clean_up():
        spur.jobs.delete(job)

    spur.pods.expect_gone(pod, within=spur.mishaps.time_to_recover(failures=2))


@requirement("SPUR-41", source=JOB_CONTROLLER, judges=["operator"], feature="submits-once", edition=2)
def test_lost_reply_causes_no_second_job(spur: Spur) -> None:
    """A SpurJob runs as one job, although the reply to its submission is lost."""
    with spur.mishaps.lost_reply("SubmitJob"):
        job = spur.jobs.apply()

    spur.jobs.expect_pod(job, within=spur.mishaps.time_to_recover("job"))
    spur.jobs.expect_one_job_under_way(job)


@requirement("SPUR-42", source=JOB_CONTROLLER, judges=["operator"], feature="submits-once", edition=2)
def test_job_runs_after_a_crash_before_its_status(spur: Spur) -> None:
    """A SpurJob runs as one job, although the operator crashes before it first writes the status."""
    with spur.mishaps.crash_before_status_write():
        job = spur.jobs.apply()

    spur.jobs.expect_pod(job)
    spur.jobs.expect_one_job_under_way(job)


@requirement("SPUR-43", source=JOB_CONTROLLER, judges=["operator"], feature="notices-lost-jobs", edition=2)
def test_lost_job_is_noticed(spur: Spur) -> None:
    """A SpurJob whose job the controller has lost ends, or is submitted again."""
    job = spur.jobs.start()

    spur.wipe_controller()

    spur.jobs.expect_ended_or_submitted_again(job, within=spur.mishaps.time_to_recover())
