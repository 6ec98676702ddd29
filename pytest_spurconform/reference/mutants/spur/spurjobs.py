"""Faults in how a SpurJob is submitted, tied to its job, and cleaned up."""

import contextlib
from typing import Any

import grpc

from pytest_spurconform.reference.common.kube import ApiError, Json
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.operator.spur import jobs
from pytest_spurconform.reference.operator.spur.jobs import Jobs, job_spec
from pytest_spurconform.reference.operator.spur.names import JOB_ID, SPURJOBS

_cancel = Jobs.cancel
_delete_pods = Jobs.delete_pods
_record_id = Jobs.record_id

leaves_pods = Mutant(
    "leaves-pods", "Lets a SpurJob go without deleting its pods.", {"SPUR-12": "Pod .* left"}
)


@leaves_pods.replaces(Jobs, "delete_pods")
async def _leave_them(self: Jobs, namespace: str, job_id: int) -> None:
    pass


leaves_services = Mutant(
    "leaves-services", "Lets a SpurJob go without deleting its Service.", {"SPUR-12": "^Service .* left"}
)
leaves_services.replaces(Jobs, "delete_service")(_leave_them)


retries_rejected_jobs = Mutant(
    "retries-rejected-jobs", "Submits a rejected SpurJob for ever, as Spur did.", {"SPUR-33": "it has no job"}
)


@retries_rejected_jobs.replaces(jobs, "is_rejection")
def _none_is_final(code: str) -> bool:
    return False


rejection_unexplained = Mutant(
    "rejection-unexplained", "Fails a rejected SpurJob with no message.", {"SPUR-33": "message is ''"}
)


@rejection_unexplained.replaces(jobs, "rejected_status")
def _state_only(why: str) -> Json:
    return {"state": "Failed"}


any_error_is_rejection = Mutant(
    "any-error-is-rejection", "Fails a SpurJob at any error of its submission.", {"SPUR-41": "'Failed'"}
)


@any_error_is_rejection.replaces(jobs, "is_rejection")
def _all_are_final(code: str) -> bool:
    return True


clears_all_finalizers = Mutant(
    "clears-all-finalizers", "Removes every finalizer with its own, as Spur did.", {"SPUR-34": r"are \[\]"}
)


@clears_all_finalizers.replaces(jobs, "finalizers_after_clean_up")
def _none_left(finalizers: list[str]) -> list[str]:
    return []


trusts_cached_status = Mutant(
    "trusts-cached-status",
    "Submits any SpurJob whose cached status names no job, as Spur did.",
    {"SPUR-35": r"has \d+ jobs"},
)


@trusts_cached_status.replaces(Jobs, "submit_once")
async def _without_looking(self: Jobs, spurjob: Json) -> Any:
    return await self._controller.SubmitJob(spec=job_spec(spurjob))


ignores_failed_cancel = Mutant(
    "ignores-failed-cancel",
    "Lets a SpurJob go although its cancel failed, as Spur did.",
    {"SPUR-36": "SpurJob is gone"},
)


@ignores_failed_cancel.replaces(Jobs, "cancel")
async def _cancel_at_best(self: Jobs, job_id: int) -> None:
    with contextlib.suppress(grpc.aio.AioRpcError):
        await _cancel(self, job_id)


gives_up_cancelling = Mutant(
    "gives-up-cancelling",
    "Tries a cancel twice, and then keeps the SpurJob for ever.",
    {"SPUR-36": "RUNNING"},
)
_cancels: list[int] = []


@gives_up_cancelling.replaces(Jobs, "cancel")
async def _two_tries(self: Jobs, job_id: int) -> None:
    _cancels.append(job_id)
    if _cancels.count(job_id) > 2:
        raise RuntimeError(f"job {job_id} cannot be cancelled")
    await _cancel(self, job_id)


ignores_failed_deletion = Mutant(
    "ignores-failed-deletion",
    "Lets a SpurJob go although deleting its Pods failed, as Spur does.",
    {"SPUR-40": "still there"},
)


@ignores_failed_deletion.replaces(Jobs, "delete_pods")
async def _delete_at_best(self: Jobs, namespace: str, job_id: int) -> None:
    with contextlib.suppress(ApiError):
        await _delete_pods(self, namespace, job_id)


submits_twice = Mutant(
    "submits-twice",
    "Submits a job again when it has no answer to its first try.",
    dict.fromkeys(["SPUR-41", "SPUR-42"], "has 2 jobs"),
)
_answers: dict[str, Any] = {}


@submits_twice.replaces(Jobs, "submit_once")
async def _trust_memory(self: Jobs, spurjob: Json) -> Any:
    uid = spurjob["metadata"]["uid"]
    if uid not in _answers or not await self._submitted(spurjob):
        _answers[uid] = await self._controller.SubmitJob(spec=job_spec(spurjob))
    return _answers[uid]


keeps_first_label = Mutant(
    "keeps-first-label",
    "Submits again after a crash, and keeps the first job's id in the label, as Spur does.",
    {"SPUR-42": "no pod; its label names job"},
)
keeps_first_label.replaces(Jobs, "submit_once")(_trust_memory)


@keeps_first_label.replaces(Jobs, "record_id")
async def _label_once(self: Jobs, spurjob: Json, job_id: int) -> None:
    if JOB_ID in spurjob["metadata"].get("labels", {}):
        await self.write_status(spurjob, {"spurJobId": job_id})
    else:
        await _record_id(self, spurjob, job_id)


waits_for_lost_jobs = Mutant(
    "waits-for-lost-jobs",
    "Takes NOT_FOUND for a job as a passing error, as Spur does.",
    {"SPUR-43": "unknown to the controller"},
)


@waits_for_lost_jobs.replaces(Jobs, "start_over")
async def _poll_again(self: Jobs, spurjob: Json, job_id: int) -> None:
    pass


# No requirement names this fault. It is there for the sweep to find.
status_before_label = Mutant(
    "status-before-label", "Writes a job's id to the status first, so a crash leaves it with no label.", {}
)


@status_before_label.replaces(Jobs, "record_id")
async def _status_first(self: Jobs, spurjob: Json, job_id: int) -> None:
    await self._kube.patch(SPURJOBS, spurjob, {"status": {"spurJobId": job_id}}, "status")
    await self._kube.patch(SPURJOBS, spurjob, {"metadata": {"labels": {JOB_ID: str(job_id)}}})
