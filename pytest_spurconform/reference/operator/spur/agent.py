"""The SlurmAgent service, which answers for every node by creating Pods."""

import asyncio
import re
import time
from typing import Any

from pytest_spurconform.reference.common.backoff import Backoff
from pytest_spurconform.reference.common.kube import PODS, SERVICES, ApiError, Json, Kube
from pytest_spurconform.reference.common.rpc import Refusal
from pytest_spurconform.reference.operator.spur.names import (
    JOB_ID,
    MANAGED_BY,
    MANAGER,
    SPURJOBS,
    service_name,
)


def refusal_of_unknown_job(job_id: int) -> Refusal:
    """The agent was reached and has an answer, so this must not look like a timeout."""
    return Refusal("NOT_FOUND", f"found no SpurJob labelled {JOB_ID}={job_id}")


class Agent:
    def __init__(self, kube: Kube, lookup_seconds: float) -> None:
        self._kube = kube
        self._lookup_seconds = lookup_seconds

    def patience(self) -> float:
        """The label is written after SubmitJob returns, so a launch can come before it."""
        return self._lookup_seconds

    async def launch_job(self, request: Any) -> Json:
        spurjob = await self._spurjob_of(request.job_id)
        assigned = spurjob.get("status", {}).get("assignedNodes")
        if assigned and request.target_node not in assigned:
            raise Refusal("PERMISSION_DENIED", f"{request.target_node} is not among the job's nodes")
        namespace = spurjob["metadata"]["namespace"]
        try:
            if len(request.peer_nodes) > 1:
                await self._kube.create(SERVICES, _headless_service(request.job_id, namespace))
            await self.create_pod(request, namespace)
        except ApiError as error:
            return {"success": False, "error": str(error)}
        return {"success": True}

    async def create_pod(self, request: Any, namespace: str) -> None:
        await self._kube.create(PODS, _pod(request, namespace))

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
            if len(found) > 1:
                raise Refusal("FAILED_PRECONDITION", f"{len(found)} SpurJobs are labelled {JOB_ID}={job_id}")
            if found and "deletionTimestamp" not in found[0]["metadata"]:
                return found[0]
            if is_last_look:
                raise refusal_of_unknown_job(job_id)
            await asyncio.sleep(backoff.next())


def environment_of(request: Any) -> Json:
    spec = request.spec
    identity = {"JOB_ID": request.job_id, "JOB_NAME": spec.name, "NNODES": max(spec.num_nodes, 1)}
    env = dict(spec.environment)
    for name, value in identity.items():
        env[f"SPUR_{name}"] = value
        env[f"SLURM_{name}"] = value
    env["SPUR_NODE_RANK"] = request.task_offset // max(spec.tasks_per_node, 1)
    env["SPUR_TARGET_NODE"] = request.target_node
    return env


def _headless_service(job_id: int, namespace: str) -> Json:
    """The pods of a job on several nodes find each other by it."""
    labels = {JOB_ID: str(job_id), MANAGED_BY: MANAGER}
    return {
        "metadata": {"name": service_name(job_id), "namespace": namespace, "labels": labels},
        "spec": {"clusterIP": "None", "selector": labels},
    }


def _pod(request: Any, namespace: str) -> Json:
    spec = request.spec
    node = request.target_node
    size = {"cpu": str(request.allocated.cpus or 1)}
    if request.allocated.memory_mb:
        size["memory"] = f"{request.allocated.memory_mb}Mi"
    container = {
        "name": "spur-job",
        "image": spec.container_image,
        "command": list(spec.argv) or ["sh", "-c", spec.script or "sleep infinity"],
        "env": [{"name": name, "value": str(value)} for name, value in environment_of(request).items()],
        "resources": {"requests": size, "limits": size},
    }
    labels = {JOB_ID: str(request.job_id), MANAGED_BY: MANAGER}
    labels |= {"spur.amd.com/job-name": spec.name, "spur.amd.com/target-node": node}
    name = f"spur-job-{request.job_id}-{re.sub('[^a-z0-9]', '-', node.lower())}"
    return {
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "spec": {"nodeName": node, "restartPolicy": "Never", "containers": [container]},
    }
