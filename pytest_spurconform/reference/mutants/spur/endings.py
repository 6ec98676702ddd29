"""Faults in how a job's end is noticed, reported and acted on."""

import asyncio
import contextlib
from typing import Any

import grpc

from pytest_spurconform.reference.common.informer import Informer
from pytest_spurconform.reference.common.kube import PODS, ApiError, Json
from pytest_spurconform.reference.controller.spur import service
from pytest_spurconform.reference.controller.spur.state import Job, Node, State
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.operator.spur import pods
from pytest_spurconform.reference.operator.spur.agent import Agent
from pytest_spurconform.reference.operator.spur.jobs import Jobs

_exit_code_of = pods.exit_code_of
_state_after_report = service.state_after_report
_after_broken_watch = Informer.after_broken_watch
_report = Jobs.report
_write_status = Jobs.write_status

success_is_failure = Mutant(
    "success-is-failure",
    "Reports every pod that has ended as failed.",
    dict.fromkeys(["SPUR-3", "SPUR-12", "SPUR-31"], "job is FAILED"),
)


@success_is_failure.replaces(pods, "exit_code_of")
def _never_zero(pod: Json) -> int | None:
    return None if _exit_code_of(pod) is None else 1


waits_for_stuck_pods = Mutant(
    "waits-for-stuck-pods",
    "Reports nothing of a Pod that is Pending, as Spur did.",
    {"SPUR-29": "RUNNING .* is Pending"},
)


@waits_for_stuck_pods.replaces(pods, "exit_code_of")
def _only_final_phases(pod: Json) -> int | None:
    return None if pod["status"]["phase"] == "Pending" else _exit_code_of(pod)


oom_is_plain_failure = Mutant(
    "oom-is-plain-failure",
    "Reports `OOMKilled` as any other failure, as Spur did.",
    {"SPUR-30": "job is FAILED"},
)


@oom_is_plain_failure.replaces(pods, "ran_out_of_memory")
def _never(pod: Json) -> bool:
    return False


every_kill_is_oom = Mutant(
    "every-kill-is-oom", "Takes exit code 137 for a lack of memory.", {"SPUR-30": "job is OUT_OF_MEMORY"}
)


@every_kill_is_oom.replaces(pods, "ran_out_of_memory")
def _by_exit_code(pod: Json) -> bool:
    return _exit_code_of(pod) == 137


ends_on_first_report = Mutant(
    "ends-on-first-report",
    "Ends a job when its first Pod does, as Spur did.",
    {"SPUR-31": "COMPLETED .* is Running"},
)


@ends_on_first_report.replaces(service, "state_after_report")
def _at_once(job: Job) -> str:
    return _state_after_report(job).replace("JOB_COMPLETING", "JOB_COMPLETED")


cancel_leaves_pods = Mutant(
    "cancel-leaves-pods", "Lets the Pod of a cancelled job run on.", {"SPUR-32": "still there"}
)


@cancel_leaves_pods.replaces(Agent, "cancel_job")
async def _acknowledge(self: Agent, request: Any) -> None:
    pass


cancel_keeps_allocation = Mutant(
    "cancel-keeps-allocation", "Keeps a cancelled job's CPUs allocated, as Spur did.", {"SPUR-32": "is MIXED"}
)


@cancel_keeps_allocation.replaces(State, "jobs_on")
def _cancelled_ones_too(self: State, node: Node) -> list[Job]:
    placed = [job for job in self.jobs.values() if node.name in job.nodes]
    return [job for job in placed if not job.has_ended or job.state == "JOB_CANCELLED"]


pod_watch_ends = Mutant(
    "pod-watch-ends",
    "Never resumes a broken watch of Pods, as Spur does.",
    {"SPUR-37": "RUNNING .* is Succeeded"},
)


@pod_watch_ends.replaces(Informer, "after_broken_watch")
async def _stop_for_good(self: Informer, error: ApiError) -> None:
    if self.resource == PODS:
        await asyncio.Future()
    await _after_broken_watch(self, error)


reports_ending_once = Mutant(
    "reports-ending-once", "Drops a report that fails, as Spur does.", {"SPUR-38": "RUNNING .* is Succeeded"}
)
_reported: set[tuple[int, str]] = set()


@reports_ending_once.replaces(Jobs, "report")
async def _fire_and_forget(self: Jobs, job_id: int, node: str, ending: Json) -> None:
    if (job_id, node) not in _reported:
        _reported.add((job_id, node))
        with contextlib.suppress(grpc.aio.AioRpcError):
            await _report(self, job_id, node, ending)


writes_last_state_once = Mutant(
    "writes-last-state-once",
    "Tries just once to write that a job has completed, as Spur does.",
    {"SPUR-39": "'Running'.* job is COMPLETED"},
)
_completed: set[str] = set()


@writes_last_state_once.replaces(Jobs, "write_status")
async def _one_try(self: Jobs, spurjob: Json, status: Json | None) -> None:
    uid = spurjob["metadata"]["uid"]
    if uid in _completed:
        return
    if status and status.get("state") == "Completed":
        # As a lagging cache would make it do. A fault that hits this write instead lets the mutant pass.
        await _write_status(self, spurjob, spurjob["status"])
        _completed.add(uid)
    await _write_status(self, spurjob, status)
