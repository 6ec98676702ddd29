"""SpurJobs and their pods."""

from collections.abc import Sequence

from pytest_spurconform._base import names
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.cluster.runtime import JOB_COMMAND
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.profiles.spur.wire import JobRecord, SpurClient
from pytest_spurconform.testing.objects import title_of
from pytest_spurconform.testing.trial import Trial

API_VERSION = "spur.amd.com/v1alpha1"
JOB_ID = "spur.amd.com/job-id"
FINALIZER = "spur.amd.com/cleanup"
_ENDED = ("Completed", "Failed", "Cancelled", "Timeout", "NodeFail", "Deadline", "OutOfMemory")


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

    def apply(self, *, nodes: int = 1, finalizers: Sequence[str] = (), **fields: object) -> Json:
        """Creates a SpurJob with a pod on each of that many nodes, which prints the job's id and exits.

        `fields` go into its spec.
        """
        # The controller refuses a report that overtakes the launch, which no real job is quick enough to do.
        self._held_reports.append(self._operator.grpc.hold("ReportJobStatus", must_fire=False))
        name = names.fresh("job")
        spec = {"name": name, "image": self._runtime.job_image(), "command": JOB_COMMAND, "numNodes": nodes}
        metadata = {"name": name, "finalizers": list(finalizers)}
        return self._objects.create(
            {"apiVersion": API_VERSION, "kind": "SpurJob", "metadata": metadata, "spec": spec | fields}
        )

    def start(self, *, nodes: int = 1, finalizers: Sequence[str] = (), **fields: object) -> Json:
        """As `apply`, and returns once the controller has launched the job."""
        spurjob = self.apply(nodes=nodes, finalizers=finalizers, **fields)
        with self._judge.prerequisite("SPUR-12"):
            self.expect_pod(spurjob)
        return spurjob

    def wait_until_shown_running(self, spurjob: Json) -> None:
        """The status has caught up with the launch, so its next write tells of the job's end."""

        def is_shown() -> bool:
            status = self._status(spurjob)
            return status.get("state") == "Running" and bool(status.get("assignedNodes"))

        with self._judge.prerequisite("SPUR-12"):
            what = "the SpurJob to be Running, with its assignedNodes"
            self._judge.wait_for(what, is_shown, self._judge.timings["job"], lambda: self._describe(spurjob))

    def cancel(self, spurjob: Json) -> None:
        """Does what `scancel` does."""
        answer = self._client.ask("CancelJob", job_id=self.job_id_of(spurjob))
        answer.required()
        self._judge.fault("the job is cancelled at the controller", str(answer))

    def delete(self, spurjob: Json) -> None:
        self._kube.delete(spurjob)
        self._judge.note("test", "change", f"deletes SpurJob {name_of(spurjob)}")

    def finalizers_left(self, spurjob: Json) -> list[str]:
        """Those that a deleted SpurJob has once the operator has let it go. They are then dropped."""

        def current() -> list[str]:
            return list((self._kube.refresh(spurjob) or {}).get("metadata", {}).get("finalizers", []))

        with self._judge.prerequisite("SPUR-12"):
            self._judge.wait_for(f"{FINALIZER} to go", lambda: FINALIZER not in current(), observed=current)
        left = current()
        self._kube.delete(spurjob, force=True)
        return left

    def job_id_of(self, spurjob: Json) -> int:
        return int(self._status(spurjob)["spurJobId"])

    def jobs_of(self, spurjob: Json) -> list[JobRecord]:
        """Every job that the controller has had for it."""
        return self._client.jobs_named(spurjob["spec"]["name"])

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

    def catch_up(self) -> None:
        """Returns once `pods_ever` has every Pod so far."""
        self._pods.catch_up(self._judge.timings["reaction"].seconds)

    def output_of(self, pod: Json) -> str:
        return self._runtime.log(pod, pod["spec"]["containers"][0]["name"])

    def expect_pod(self, spurjob: Json, *, on: str | None = None, within: Deadline | None = None) -> Json:
        def launched() -> Json | None:
            job_id = self._status(spurjob).get("spurJobId")
            if not job_id or self._client.job(job_id).state == "PENDING":
                return None
            pods = self.pods_ever(job_id)
            return next((pod for pod in pods if on in (None, pod["spec"].get("nodeName"))), None)

        pod = self._judge.expect(
            "the SpurJob runs and has a Pod",
            launched,
            within or self._judge.timings["job"],
            lambda: self._describe(spurjob),
        )
        while self._held_reports:
            self._held_reports.pop().release()
        return pod

    def expect_completed(self, spurjob: Json, *, within: Deadline | None = None) -> None:
        self.expect_state(spurjob, "Completed", within=within)

    def expect_state(self, spurjob: Json, state: str, *, within: Deadline | None = None) -> Json:
        """Returns the status."""
        self._judge.expect(
            f"the SpurJob's state becomes {state}",
            lambda: self._status(spurjob).get("state") == state,
            within or self._judge.timings["job"],
            lambda: self._describe(spurjob),
            give_up=lambda: self._status(spurjob).get("state") in ("Completed", "Failed"),
        )
        return self._status(spurjob)

    def expect_kept_for_another_try(self, spurjob: Json, failures: Rule, *, within: Deadline) -> None:
        """A try after the SpurJob has gone is luck: it comes from a stale cache."""
        self._judge.expect(
            "the SpurJob stays while its cancel is tried again",
            lambda: failures.fired > 1 and self._kube.refresh(spurjob),
            within,
            lambda: "there was no second try" if self._kube.refresh(spurjob) else "the SpurJob is gone",
            give_up=lambda: not self._kube.refresh(spurjob),
        )

    def expect_ended_or_submitted_again(self, spurjob: Json, *, within: Deadline) -> None:
        self._judge.expect(
            "the SpurJob ends, or is submitted again",
            lambda: self._status(spurjob).get("state") in _ENDED or self.jobs_of(spurjob),
            within,
            lambda: self._describe(spurjob),
        )

    def expect_deletion_leaves_nothing(self, spurjob: Json) -> None:
        kube = self._kube
        resources = (kube.resource(API_VERSION, "SpurJob"), kube.pods, kube.resource("v1", "Service"))

        def left() -> list[str]:
            found: list[Json] = []
            for resource in resources:
                found += resource.list(spurjob["metadata"]["namespace"])
            return [title_of(obj) for obj in found]

        kube.delete(spurjob)
        self._judge.expect(
            "deleting the SpurJob leaves no SpurJob, Pod or Service",
            lambda: not left(),
            observed=lambda: f"{', '.join(left())} left",
        )

    def expect_no_job_under_way(self, spurjob: Json, *, within: Deadline | None = None) -> None:
        def under_way() -> list[str]:
            return [job.state for job in self.jobs_of(spurjob) if job.is_under_way]

        self._judge.expect(
            "the controller is left with no job under way",
            lambda: not under_way(),
            within,
            lambda: f"it still has a job of that SpurJob: {', '.join(under_way())}",
        )

    def expect_one_job_under_way(self, spurjob: Json) -> None:
        """A second copy is forgiven if the operator cancels it."""
        self._judge.expect(
            "the SpurJob has one job under way",
            lambda: sum(job.is_under_way for job in self.jobs_of(spurjob)) == 1,
            observed=lambda: self._list_jobs(spurjob),
        )

    def expect_no_second_job(self, spurjob: Json) -> None:
        """Through two polls, each of which is a chance to submit it again."""
        timings = self._judge.timings
        self._judge.expect_never(
            "the SpurJob is not submitted again",
            lambda: len(self.jobs_of(spurjob)) > 1 and self._list_jobs(spurjob),
            timings["poll"] * 2 + timings["quiet"],
        )

    def _list_jobs(self, spurjob: Json) -> str:
        jobs = [f"job {job.id} is {job.state}" for job in self.jobs_of(spurjob)]
        return f"the controller has {len(jobs)} jobs of it: {', '.join(jobs)}"

    def _current(self, spurjob: Json) -> Json:
        return self._spurjobs.get(name_of(spurjob), spurjob["metadata"]["namespace"]) or {}

    def _status(self, spurjob: Json) -> Json:
        return self._current(spurjob).get("status") or {}

    def _describe(self, spurjob: Json) -> str:
        status = self._status(spurjob)
        job_id = status.get("spurJobId")
        if not job_id:
            return f"its status is {status}; it has no job"
        pods = [f"{name_of(pod)} is {pod['status']['phase']}" for pod in self.pods_ever(job_id)]
        found = f"its status is {status}; {self._client.job(job_id)}; {', '.join(pods) or 'no pod'}"
        label = self._current(spurjob).get("metadata", {}).get("labels", {}).get(JOB_ID)
        return found if label in (None, str(job_id)) else f"{found}; its label names job {label}"
