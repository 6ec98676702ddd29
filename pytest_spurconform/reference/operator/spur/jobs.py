"""Reconciles SpurJobs: submits them, reports their pods' endings, mirrors their state and cleans up."""

import asyncio
from typing import Any

import grpc

from pytest_spurconform import protocol
from pytest_spurconform.reference.common import rpc
from pytest_spurconform.reference.common.informer import Informer, Key
from pytest_spurconform.reference.common.kube import PODS, SERVICES, Json, Kube, key_of, quantity
from pytest_spurconform.reference.common.work_queue import WorkQueue
from pytest_spurconform.reference.operator.spur.names import (
    FINALIZER,
    JOB_ID,
    MANAGED_BY,
    MANAGER,
    SPURJOBS,
    service_name,
)
from pytest_spurconform.reference.operator.spur.pods import ending_of

_UNDER_WAY = ("Pending", "Running", "Completing", "Suspended", "Requeued", "Preempted")


def is_rejection(code: str) -> bool:
    """The controller would refuse the same spec again. Any other error may pass."""
    return code == "INVALID_ARGUMENT"


def rejected_status(why: str) -> Json:
    return {"state": "Failed", "message": f"rejected by spurctld: {why}"}


def finalizers_after_clean_up(finalizers: list[str]) -> list[str]:
    return [name for name in finalizers if name != FINALIZER]


class Jobs:
    def __init__(self, kube: Kube, controller: protocol.Stub, poll_seconds: float) -> None:
        self._kube = kube
        self._controller = controller
        self._poll_seconds = poll_seconds
        self._queue: WorkQueue[Key] = WorkQueue(self._reconcile)
        self.spurjobs = Informer(kube, SPURJOBS, lambda spurjob: self._queue.add(key_of(spurjob)))
        self.pods = Informer(kube, PODS, self._pod_changed, labels=f"{MANAGED_BY}={MANAGER}")

    async def run(self) -> None:
        await asyncio.gather(self.spurjobs.run(), self.pods.run(), self._queue.run(self.pods.synced))

    async def delete_pods(self, namespace: str, job_id: int) -> None:
        """The pods have no owner, so no garbage collector would."""
        for pod in await self._kube.list(PODS, namespace, labelSelector=f"{JOB_ID}={job_id}"):
            await self._kube.delete(PODS, pod)

    async def delete_service(self, namespace: str, job_id: int) -> None:
        await self._kube.delete(
            SERVICES, {"metadata": {"namespace": namespace, "name": service_name(job_id)}}
        )

    async def _delete_objects(self, spurjob: Json, job_id: int) -> None:
        namespace = spurjob["metadata"]["namespace"]
        await self.delete_pods(namespace, job_id)
        if spurjob["spec"].get("numNodes", 1) > 1:
            await self.delete_service(namespace, job_id)

    def _pod_changed(self, pod: Json) -> None:
        for key, spurjob in self.spurjobs.objects.items():
            if _belongs(pod, spurjob):
                self._queue.add(key)

    async def _reconcile(self, key: Key) -> float | None:
        spurjob = self.spurjobs.objects.get(key)
        if spurjob is None:
            return None
        finalizers = spurjob["metadata"].get("finalizers", [])
        if "deletionTimestamp" in spurjob["metadata"]:
            if FINALIZER in finalizers:
                await self._clean_up(spurjob)
                await self._kube.set_finalizers(SPURJOBS, spurjob, finalizers_after_clean_up(finalizers))
            return None
        if FINALIZER not in finalizers:
            await self._kube.set_finalizers(SPURJOBS, spurjob, [*finalizers, FINALIZER])
            return None
        status = spurjob.get("status", {})
        if status.get("state", "Pending") not in _UNDER_WAY:
            return None
        if "spurJobId" not in status:
            await self._submit(spurjob)
        else:
            await self._follow(spurjob, status["spurJobId"])
        return self._poll_seconds

    async def _submitted(self, spurjob: Json) -> Any:
        """The job made for this SpurJob, found by its uid, so that a crash or a lost reply makes no second."""
        jobs = (await self._controller.GetJobs(name=spurjob["spec"]["name"])).jobs
        return next((job for job in jobs if job.comment == spurjob["metadata"]["uid"]), None)

    async def _submit(self, spurjob: Json) -> None:
        try:
            job = await self.submit_once(spurjob)
        except grpc.aio.AioRpcError as error:
            if not is_rejection(rpc.code_of(error)):
                raise
            await self.write_status(spurjob, rejected_status(error.details() or ""))
        else:
            await self.record_id(spurjob, job.job_id)

    async def submit_once(self, spurjob: Json) -> Any:
        return await self._submitted(spurjob) or await self._controller.SubmitJob(spec=job_spec(spurjob))

    async def record_id(self, spurjob: Json, job_id: int) -> None:
        """The status goes last: it is what says that there is no more to do."""
        await self._kube.patch(SPURJOBS, spurjob, {"metadata": {"labels": {JOB_ID: str(job_id)}}})
        await self.write_status(spurjob, {"spurJobId": job_id})

    async def write_status(self, spurjob: Json, status: Json | None) -> None:
        await self._kube.patch(SPURJOBS, spurjob, {"status": status}, "status")

    async def start_over(self, spurjob: Json, job_id: int) -> None:
        """The controller has lost the job. With no status, the SpurJob is submitted again."""
        await self._delete_objects(spurjob, job_id)
        await self._kube.patch(SPURJOBS, spurjob, {"metadata": {"labels": {JOB_ID: None}}})
        await self.write_status(spurjob, None)

    async def report(self, job_id: int, node: str, ending: Json) -> None:
        await self._controller.ReportJobStatus(job_id=job_id, reporting_node=node, **ending)

    async def cancel(self, job_id: int) -> None:
        """An error keeps the finalizer, without which nothing would be left to name the job."""
        await self._controller.CancelJob(job_id=job_id)

    async def _job(self, spurjob: Json, job_id: int) -> Any:
        try:
            job = await self._controller.GetJob(job_id=job_id)
        except grpc.aio.AioRpcError as error:
            if rpc.code_of(error) != "NOT_FOUND":
                raise
            return None
        # A controller that lost its state gives old ids to new jobs.
        return job if job.comment == spurjob["metadata"]["uid"] else None

    async def _follow(self, spurjob: Json, job_id: int) -> None:
        job = await self._job(spurjob, job_id)
        if job is None:
            await self.start_over(spurjob, job_id)
            return
        if _state_of(job) in ("Running", "Completing"):
            for pod in [pod for pod in self.pods.objects.values() if _belongs(pod, spurjob)]:
                if ending := ending_of(pod):
                    await self.report(job_id, pod["spec"]["nodeName"], ending)
        status = {"state": _state_of(job), "assignedNodes": list(filter(None, job.nodelist.split(",")))}
        if not status.items() <= spurjob["status"].items():
            await self.write_status(spurjob, status)

    async def _clean_up(self, spurjob: Json) -> None:
        job = await self._submitted(spurjob)
        if job and _state_of(job) in _UNDER_WAY:
            await self.cancel(job.job_id)
        if job_id := spurjob["metadata"].get("labels", {}).get(JOB_ID):
            await self._delete_objects(spurjob, job_id)


def _belongs(pod: Json, spurjob: Json) -> bool:
    same_job = pod["metadata"]["labels"].get(JOB_ID) == spurjob["metadata"].get("labels", {}).get(JOB_ID)
    return bool(same_job and key_of(pod)[0] == key_of(spurjob)[0])


def _state_of(job: Any) -> str:
    """As a SpurJob's status spells it: JOB_NODE_FAIL is NodeFail."""
    name = protocol.load("slurm").enum_name("JobState", job.state)
    return name.removeprefix("JOB_").title().replace("_", "")


def job_spec(spurjob: Json) -> Json:
    spec = spurjob["spec"]
    nodes = spec.get("numNodes", 1)
    tasks = spec.get("tasksPerNode", 1)
    return {
        "name": spec["name"],
        "partition": spec.get("partition", ""),
        "user": spurjob["metadata"].get("annotations", {}).get("spur.amd.com/user", "k8s"),
        "comment": spurjob["metadata"]["uid"],
        "container_image": spec["image"],
        "argv": [*spec.get("command", []), *spec.get("args", [])],
        "environment": spec.get("env", {}),
        "host_network": spec.get("hostNetwork", False),
        "host_ipc": spec.get("hostIpc", False),
        "num_nodes": nodes,
        "num_tasks": nodes * tasks,
        "tasks_per_node": tasks,
        "cpus_per_task": spec.get("cpusPerTask", 1),
        "memory_per_node_mb": int(quantity(spec.get("memoryPerNode") or 0) / 2**20),
    }
