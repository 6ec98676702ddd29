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

_UNDER_WAY = ("Pending", "Running", "Completing", "Suspended", "Requeued", "Preempted")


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
                await self._set_finalizers(spurjob, [name for name in finalizers if name != FINALIZER])
            return None
        if FINALIZER not in finalizers:
            await self._set_finalizers(spurjob, [*finalizers, FINALIZER])
            return None
        status = spurjob.get("status", {})
        if status.get("state", "Pending") not in _UNDER_WAY:
            return None
        if "spurJobId" not in status:
            await self.record_id(spurjob, (await self.submit_once(spurjob)).job_id)
        else:
            await self._follow(spurjob, status["spurJobId"])
        return self._poll_seconds

    async def _set_finalizers(self, spurjob: Json, finalizers: list[str]) -> None:
        await self._kube.patch(SPURJOBS, spurjob, {"metadata": {"finalizers": finalizers}}, if_unchanged=True)

    async def _submitted(self, spurjob: Json) -> Any:
        """The job made for this SpurJob, found by its uid, so that a crash or a lost reply makes no second."""
        jobs = (await self._controller.GetJobs(name=spurjob["spec"]["name"])).jobs
        return next((job for job in jobs if job.comment == spurjob["metadata"]["uid"]), None)

    async def submit_once(self, spurjob: Json) -> Any:
        return await self._submitted(spurjob) or await self._controller.SubmitJob(spec=job_spec(spurjob))

    async def record_id(self, spurjob: Json, job_id: int) -> None:
        """The status goes last: it is what says that there is no more to do."""
        await self._kube.patch(SPURJOBS, spurjob, {"metadata": {"labels": {JOB_ID: str(job_id)}}})
        await self._kube.patch(SPURJOBS, spurjob, {"status": {"spurJobId": job_id}}, "status")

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
            await self._delete_objects(spurjob, job_id)
            await self._kube.patch(SPURJOBS, spurjob, {"metadata": {"labels": {JOB_ID: None}}})
            await self._kube.patch(SPURJOBS, spurjob, {"status": None}, "status")  # so it is submitted again
            return
        if _state_of(job) in ("Running", "Completing"):
            for pod in [pod for pod in self.pods.objects.values() if _belongs(pod, spurjob)]:
                code = exit_code_of(pod)
                if code is not None:
                    state = "JOB_FAILED" if code else "JOB_COMPLETED"
                    await self._controller.ReportJobStatus(
                        job_id=job_id, state=state, exit_code=code, reporting_node=pod["spec"]["nodeName"]
                    )
        status = {"state": _state_of(job), "assignedNodes": list(filter(None, job.nodelist.split(",")))}
        if not status.items() <= spurjob["status"].items():
            await self._kube.patch(SPURJOBS, spurjob, {"status": status}, "status")

    async def _clean_up(self, spurjob: Json) -> None:
        job = await self._submitted(spurjob)
        if job and _state_of(job) in _UNDER_WAY:
            await self._controller.CancelJob(job_id=job.job_id)
        if job_id := spurjob["metadata"].get("labels", {}).get(JOB_ID):
            await self._delete_objects(spurjob, job_id)


def _belongs(pod: Json, spurjob: Json) -> bool:
    same_job = pod["metadata"]["labels"].get(JOB_ID) == spurjob["metadata"].get("labels", {}).get(JOB_ID)
    return bool(same_job and key_of(pod)[0] == key_of(spurjob)[0])


def _state_of(job: Any) -> str:
    return (
        protocol.load("slurm").enum_name("JobState", job.state).removeprefix("JOB_").title().replace("_", "")
    )


def exit_code_of(pod: Json) -> int | None:
    states = [status["state"] for status in pod["status"].get("containerStatuses", [])]
    if pod["status"]["phase"] == "Failed":
        return next((state["terminated"]["exitCode"] for state in states if "terminated" in state), 1) or 1
    if any(
        state.get("waiting", {}).get("reason") in ("ErrImagePull", "ImagePullBackOff") for state in states
    ):
        return 1
    return 0 if pod["status"]["phase"] == "Succeeded" else None


def job_spec(spurjob: Json) -> Json:
    spec = spurjob["spec"]
    nodes = spec.get("numNodes", 1)
    tasks = spec.get("tasksPerNode", 1)
    return {
        "name": spec["name"],
        "user": spurjob["metadata"].get("annotations", {}).get("spur.amd.com/user", "k8s"),
        "comment": spurjob["metadata"]["uid"],
        "container_image": spec["image"],
        "argv": [*spec.get("command", []), *spec.get("args", [])],
        "environment": spec.get("env", {}),
        "num_nodes": nodes,
        "num_tasks": nodes * tasks,
        "tasks_per_node": tasks,
        "cpus_per_task": spec.get("cpusPerTask", 1),
        "memory_per_node_mb": int(quantity(spec.get("memoryPerNode") or 0) / 2**20),
    }
