"""SpurJobs and their pods."""

from pytest_spurconform._base import names
from pytest_spurconform.cluster.runtime import JOB_COMMAND
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.profiles.spur.wire import SpurClient
from pytest_spurconform.testing.trial import Trial

API_VERSION = "spur.amd.com/v1alpha1"
JOB_ID = "spur.amd.com/job-id"
_UNDER_WAY = ("PENDING", "RUNNING", "COMPLETING")


class SpurJobs:
    def __init__(self, trial: Trial, client: SpurClient) -> None:
        self._client = client
        self._judge = trial.judge
        self._objects = trial.objects
        self._kube = trial.deployment.kube
        self._runtime = trial.deployment.context.runtime
        self._operator = trial.deployment["operator"]
        self._spurjobs = trial.objects.watch(API_VERSION, "SpurJob")
        self._pods = trial.objects.watch("v1", "Pod", labels=JOB_ID)
        self._held_reports: list[Rule] = []

    def apply(self, *, nodes: int = 1) -> Json:
        """Creates a SpurJob with a pod on each of that many nodes, which prints the job's id and exits."""
        # The controller refuses a report that overtakes the launch, which no real job is quick enough to do.
        self._held_reports.append(self._operator.grpc.hold("ReportJobStatus", must_fire=False))
        name = names.fresh("job")
        spec = {"name": name, "image": self._runtime.job_image(), "command": JOB_COMMAND, "numNodes": nodes}
        return self._objects.create(
            {"apiVersion": API_VERSION, "kind": "SpurJob", "metadata": {"name": name}, "spec": spec}
        )

    def job_id_of(self, spurjob: Json) -> int:
        return int(self._status(spurjob)["spurJobId"])

    def labelled_at(self, spurjob: Json) -> float | None:
        """When the SpurJob was first seen with its job's id."""
        for change in self._spurjobs.history:
            metadata = change.object["metadata"]
            if metadata["uid"] == spurjob["metadata"]["uid"] and JOB_ID in metadata.get("labels", {}):
                return change.time
        return None

    def pods_ever(self, job_id: int) -> list[Json]:
        """The newest state of every pod that this job has had."""
        pods = {name_of(change.object): change.object for change in self._pods.history}
        return [pod for pod in pods.values() if pod["metadata"]["labels"].get(JOB_ID) == str(job_id)]

    def output_of(self, pod: Json) -> str:
        return self._runtime.log(pod, pod["spec"]["containers"][0]["name"])

    def expect_pod(self, spurjob: Json, *, on: str | None = None) -> Json:
        def launched() -> Json | None:
            job_id = self._status(spurjob).get("spurJobId")
            if not job_id or self._client.job(job_id).state == "PENDING":
                return None
            pods = self.pods_ever(job_id)
            return next((pod for pod in pods if on in (None, pod["spec"].get("nodeName"))), None)

        pod = self._judge.expect(
            "the SpurJob runs and has a Pod",
            launched,
            self._judge.timings["job"],
            lambda: self._describe(spurjob),
        )
        while self._held_reports:
            self._held_reports.pop().release()
        return pod

    def expect_completed(self, spurjob: Json) -> None:
        self._judge.expect(
            "the SpurJob's state becomes Completed",
            lambda: self._status(spurjob).get("state") == "Completed",
            self._judge.timings["job"],
            lambda: self._describe(spurjob),
            give_up=lambda: self._status(spurjob).get("state") == "Failed",
        )

    def expect_deletion_leaves_nothing(self, spurjob: Json) -> None:
        kube = self._kube
        resources = (kube.resource(API_VERSION, "SpurJob"), kube.pods, kube.resource("v1", "Service"))

        def left() -> list[str]:
            found: list[Json] = []
            for resource in resources:
                found += resource.list(spurjob["metadata"]["namespace"])
            return [f"{obj['kind']} {name_of(obj)}" for obj in found]

        kube.delete(spurjob)
        self._judge.expect(
            "deleting the SpurJob leaves no SpurJob, Pod or Service",
            lambda: not left(),
            observed=lambda: f"{', '.join(left())} left",
        )

    def expect_no_job_under_way(self, spurjob: Json) -> None:
        def under_way() -> list[str]:
            jobs = self._client.jobs_named(spurjob["spec"]["name"])
            return [job.state for job in jobs if job.state in _UNDER_WAY]

        self._judge.expect(
            "the controller is left with no job under way",
            lambda: not under_way(),
            observed=lambda: f"it still has a job of that SpurJob: {', '.join(under_way())}",
        )

    def _status(self, spurjob: Json) -> Json:
        current = self._spurjobs.get(name_of(spurjob), spurjob["metadata"]["namespace"]) or {}
        return current.get("status") or {}

    def _describe(self, spurjob: Json) -> str:
        status = self._status(spurjob)
        job_id = status.get("spurJobId")
        if not job_id:
            return f"its status is {status}; it has no job"
        pods = [f"{name_of(pod)} is {pod['status']['phase']}" for pod in self.pods_ever(job_id)]
        return f"its status is {status}; {self._client.job(job_id)}; {', '.join(pods) or 'no pod'}"
