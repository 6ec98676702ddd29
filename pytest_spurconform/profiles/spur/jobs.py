"""Jobs: those submitted straight to the controller, and SpurJobs with their pods."""

import functools
import time
from dataclasses import dataclass

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.runtime import JOB_COMMAND
from pytest_spurconform.faults.matching import GrpcCode
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import Call
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.kube.watch import Watch
from pytest_spurconform.profiles.spur.wire import SLURM, SpurWire
from pytest_spurconform.testing.rpc import Answer

API_VERSION = "spur.amd.com/v1alpha1"
JOB_ID = "spur.amd.com/job-id"
_UNUSED_JOB_ID = 4_000_000


@dataclass(frozen=True)
class JobRecord:
    state: str
    reason: str

    def __str__(self) -> str:
        return f"the job is {self.state} with reason {self.reason!r}"


class SpurJobs(SpurWire):
    @functools.cached_property
    def _direct_jobs(self) -> list[int]:
        return []

    @functools.cached_property
    def _spurjobs(self) -> Watch:
        return self.objects.watch(API_VERSION, "SpurJob")

    @functools.cached_property
    def _pods(self) -> Watch:
        return self.objects.watch("v1", "Pod", labels=JOB_ID)

    def job(self, job_id: int) -> JobRecord:
        if (answer := self.ask("GetJob", job_id=job_id)).code == "NOT_FOUND":
            return JobRecord("unknown to the controller", "")
        info = answer.required()
        return JobRecord(SLURM.enum_name("JobState", info.state).removeprefix("JOB_"), info.state_reason)

    def submit_directly(self, node: str) -> int:
        """Does what `sbatch` does, so no SpurJob stands behind the job."""
        self.pods_ever(0)  # the history starts before the job does
        spec = {
            "name": names.fresh("direct"),
            "user": "conformance",
            "script": "#!/bin/sh\ntrue\n",
            "nodelist": node,
        }
        self._direct_jobs.append(self.ask("SubmitJob", spec=spec | {"num_nodes": 1}).required().job_id)
        self.judge.note("test", "change", f"submits job {self._direct_jobs[-1]} straight to the controller")
        return self._direct_jobs[-1]

    def cancel_direct_jobs(self) -> None:
        while self._direct_jobs:  # each retry of one stalls the scheduler
            self.ask("CancelJob", job_id=self._direct_jobs.pop())

    def launch_unknown_job(self, node: str) -> tuple[Answer, str]:
        """The agent's answer for an id that no SpurJob carries, and the label that is missing."""
        spec = {"name": "unknown", "script": "true", "num_nodes": 1}
        answer = self.ask_agent("LaunchJob", job_id=_UNUSED_JOB_ID, spec=spec, target_node=node)
        label = f"{JOB_ID}={_UNUSED_JOB_ID}"
        self.judge.fault(f"LaunchJob names a job, and no SpurJob is labelled {label}", str(answer))
        return answer, label

    def refuse_launches(self, code: GrpcCode, message: str) -> Rule:
        return self.operator.grpc.fail("LaunchJob", code=code, message=message)

    def wait_for_declined_launch(self, job_id: int) -> Call:
        launch = self._launch_of(job_id, answered=True)
        self.judge.fault("a job with no SpurJob reaches the operator's agent", str(launch))
        return launch

    def expect_launch_failure(self, job_id: int) -> JobRecord:
        """The job as it is when its reason first tells of a failed launch."""
        return self.judge.expect(
            "the job's reason starts with JobLaunchFailure",
            lambda: job if (job := self.job(job_id)).reason.startswith("JobLaunchFailure") else None,
            observed=lambda: self.job(job_id),
        )

    def expect_in_controller_log(self, message: str) -> None:
        self.judge.expect(
            f"the controller logs the agent's message {message!r}",
            lambda: message in self.controller.log(),
            observed=lambda: "its log lacks that message",
        )

    def pods_ever(self, job_id: int) -> list[Json]:
        """The newest state of every pod that this job has had."""
        seen = [change.object for change in self._pods.history]
        return list(
            {name_of(pod): pod for pod in seen if pod["metadata"]["labels"][JOB_ID] == str(job_id)}.values()
        )

    def apply_job(self) -> Json:
        """Creates a SpurJob whose pod prints its job id and exits."""
        _ = self._spurjobs, self._pods
        # The controller refuses a report that overtakes the launch, which no real job is quick enough to do.
        self._early_reports = self.operator.grpc.hold("ReportJobStatus", must_fire=False)
        name = names.fresh("job")
        spec = {"name": name, "image": self.deployment.context.runtime.job_image(), "command": JOB_COMMAND}
        return self.objects.create(
            {"apiVersion": API_VERSION, "kind": "SpurJob", "metadata": {"name": name}, "spec": spec}
        )

    def apply_job_with_late_label(self) -> tuple[Json, Call]:
        """Keeps the job's id from the operator until the launch has been waiting for `late-label`."""
        delay = self.timings["late-label"]
        with self.operator.grpc.hold("SubmitJob", reply=True) as held:
            # The agent's `lookup` runs from the launch, so the test's own steps come before it.
            with self.operator.grpc.hold("LaunchJob", must_fire=False):
                spurjob = self.apply_job()
                launch = self._launch_of(held.wait_until_fired().reply.job_id, answered=False)
                began = time.monotonic()
            self.judge.observe(lambda: launch.ended, delay)
        self._require_label_in_time(spurjob, launch, began)
        return spurjob, launch

    def _require_label_in_time(self, spurjob: Json, launch: Call, began: float) -> None:
        """An agent that has looked for the whole of `lookup` is right to refuse."""
        lookup = self.timings["lookup"]

        def is_labelled() -> bool:
            current = self._spurjobs.get(name_of(spurjob), spurjob["metadata"]["namespace"]) or spurjob
            return JOB_ID in current["metadata"].get("labels", {})

        self.judge.wait_for("the job-id label, or the launch's end", lambda: launch.ended or is_labelled())
        if (launch.ended or time.monotonic()) - began < lookup.seconds:
            return
        self.judge.wait_for("the launch's end", lambda: launch.ended, lookup + self.timings["reaction"])
        if launch.code != "OK":
            raise HarnessError(
                f"the job-id label did not arrive within {lookup}, so the agent was free to refuse; "
                "keep the timing late-label well under lookup, or use a less busy machine"
            )

    def expect_launched(self, launch: Call) -> None:
        self.judge.expect(
            "the launch that was waiting for the label succeeds",
            lambda: launch.code == "OK" and launch.reply.success,
            self.timings["lookup"] + self.timings["reaction"],
            lambda: launch,
            give_up=lambda: launch.ended,
        )

    def expect_pod(self, spurjob: Json) -> Json:
        def launched() -> Json | None:
            job_id = self._status(spurjob).get("spurJobId")
            is_running = job_id and self.job(job_id).state != "PENDING"
            return next(iter(self.pods_ever(job_id)), None) if job_id and is_running else None

        pod = self.judge.expect(
            "the SpurJob runs and has a Pod",
            launched,
            self.timings["job"],
            lambda: self._describe_job(spurjob),
        )
        self._early_reports.release()
        return pod

    def expect_completed(self, spurjob: Json) -> None:
        self.judge.expect(
            "the SpurJob's state becomes Completed",
            lambda: self._status(spurjob).get("state") == "Completed",
            self.timings["job"],
            lambda: self._describe_job(spurjob),
        )

    def output_of(self, pod: Json) -> str:
        return self.deployment.context.runtime.log(pod, pod["spec"]["containers"][0]["name"])

    def job_id_of(self, spurjob: Json) -> int:
        return int(self._status(spurjob)["spurJobId"])

    def expect_deletion_leaves_nothing(self, spurjob: Json) -> None:
        kube, namespace = self.deployment.kube, spurjob["metadata"]["namespace"]

        def left() -> list[str]:
            kinds = (kube.resource(API_VERSION, "SpurJob"), kube.pods, kube.resource("v1", "Service"))
            return [f"{obj['kind']} {name_of(obj)}" for kind in kinds for obj in kind.list(namespace)]

        kube.delete(spurjob)
        self.judge.expect(
            "deleting the SpurJob leaves no SpurJob, Pod or Service",
            lambda: not left(),
            observed=lambda: f"{', '.join(left())} left",
        )

    def expect_no_job_under_way(self, spurjob: Json) -> None:
        def under_way() -> list[str]:
            jobs = self.ask("GetJobs", name=spurjob["spec"]["name"]).required().jobs
            states = [SLURM.enum_name("JobState", job.state).removeprefix("JOB_") for job in jobs]
            return [state for state in states if state in ("PENDING", "RUNNING", "COMPLETING")]

        self.judge.expect(
            "the controller is left with no job under way",
            lambda: not under_way(),
            observed=lambda: f"it still has a job of that SpurJob: {', '.join(under_way())}",
        )

    def _launch_of(self, job_id: int, *, answered: bool) -> Call:
        return self.judge.wait_for(
            f"LaunchJob for job {job_id}",
            lambda: [
                call
                for call in self.operator.grpc.calls("LaunchJob", job_id=job_id)
                if call.ended or not answered
            ],
            self.timings["lookup"] + self.timings["reaction"],
            lambda: self.job(job_id),
        )[0]

    def _status(self, spurjob: Json) -> Json:
        return (self._spurjobs.get(name_of(spurjob), spurjob["metadata"]["namespace"]) or {}).get(
            "status"
        ) or {}

    def _describe_job(self, spurjob: Json) -> str:
        job_id = (status := self._status(spurjob)).get("spurJobId")
        pods = [f"{name_of(pod)} is {pod['status']['phase']}" for pod in self.pods_ever(job_id or 0)]
        return f"its status is {status}; {self.job(job_id) if job_id else 'it has no job'}; {', '.join(pods) or 'no pod'}"
