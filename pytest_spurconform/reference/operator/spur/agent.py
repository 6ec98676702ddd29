"""The SlurmAgent service, which answers for every node by creating Pods."""

import asyncio
import time
from typing import Any

from pytest_spurconform.reference.common.backoff import Backoff
from pytest_spurconform.reference.common.kube import PODS, SERVICES, ApiError, Json, Kube
from pytest_spurconform.reference.common.rpc import Refusal
from pytest_spurconform.reference.operator.spur.names import JOB_ID, MANAGED_BY, MANAGER, SPURJOBS
from pytest_spurconform.reference.operator.spur.pods import headless_service, pod_for


def refusal_of_unknown_job(job_id: int) -> Refusal:
    """The agent was reached and has an answer, so this must not look like a timeout."""
    return Refusal("NOT_FOUND", f"found no SpurJob labelled {JOB_ID}={job_id}")


def require_one_owner(spurjobs: list[Json], job_id: int) -> None:
    """A guess could put the Pod into someone else's namespace."""
    if len(spurjobs) > 1:
        raise Refusal("FAILED_PRECONDITION", f"{len(spurjobs)} SpurJobs are labelled {JOB_ID}={job_id}")


def require_assigned(spurjob: Json, node: str) -> None:
    assigned = spurjob.get("status", {}).get("assignedNodes")
    if assigned and node not in assigned:
        raise Refusal("PERMISSION_DENIED", f"{node} is not among the job's nodes")


class Agent:
    def __init__(self, kube: Kube, lookup_seconds: float) -> None:
        self._kube = kube
        self._lookup_seconds = lookup_seconds

    def patience(self) -> float:
        """The label is written after SubmitJob returns, so a launch can come before it."""
        return self._lookup_seconds

    async def launch_job(self, request: Any) -> Json:
        spurjob = await self._spurjob_of(request.job_id)
        require_assigned(spurjob, request.target_node)
        namespace = spurjob["metadata"]["namespace"]
        try:
            if len(request.peer_nodes) > 1:
                await self._kube.create(SERVICES, headless_service(request.job_id, namespace))
            await self.create_pod(request, namespace)
        except ApiError as error:
            return {"success": False, "error": str(error)}
        return {"success": True}

    async def create_pod(self, request: Any, namespace: str) -> None:
        """One that is there already comes from an earlier try of this launch."""
        await self._kube.create(PODS, pod_for(request, namespace))

    async def start_job(self, request: Any) -> None:
        """A Pod starts by itself."""

    async def cancel_job(self, request: Any) -> None:
        try:
            selector = f"{JOB_ID}={request.job_id},{MANAGED_BY}={MANAGER}"
            for pod in await self._kube.list(PODS, labelSelector=selector):
                await self._kube.delete(PODS, pod)
        except ApiError as error:
            raise Refusal("INTERNAL", str(error)) from error

    async def _spurjob_of(self, job_id: int) -> Json:
        give_up = time.monotonic() + self.patience()
        backoff = Backoff(0.02, 0.2)
        while True:
            is_last_look = time.monotonic() >= give_up
            try:
                found = await self._kube.list(SPURJOBS, labelSelector=f"{JOB_ID}={job_id}")
            except ApiError as error:
                raise Refusal("INTERNAL", str(error)) from error
            require_one_owner(found, job_id)
            if found and "deletionTimestamp" not in found[0]["metadata"]:
                return found[0]
            if is_last_look:
                raise refusal_of_unknown_job(job_id)
            await asyncio.sleep(backoff.next())
