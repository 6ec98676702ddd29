"""LaunchJob: what the agent answers, and what the controller makes of a launch that fails."""

import time

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.faults.matching import GrpcCode
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import RpcCall
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.profiles.spur.jobs import JOB_ID, SpurJobs
from pytest_spurconform.profiles.spur.wire import JobRecord, SpurClient
from pytest_spurconform.testing.rpc import Answer
from pytest_spurconform.testing.trial import Trial

_UNUSED_JOB_ID = 4_000_000
# As shares of `lookup`. An agent pauses between its looks, so a label at the very end may be missed.
_WAIT_FOR_A_LOOK = 0.25
_LABEL_IN_TIME = 0.75


class Launches:
    def __init__(self, trial: Trial, client: SpurClient, jobs: SpurJobs) -> None:
        self._client = client
        self._jobs = jobs
        self._judge = trial.judge
        self._deployment = trial.deployment
        self._operator = trial.deployment["operator"]
        self._lookup = trial.judge.timings["lookup"]
        self._answer_time = self._lookup + trial.judge.timings["reaction"]
        self._direct_jobs: list[int] = []

    def submit_directly(self, node: str) -> int:
        """Does what `sbatch` does, so no SpurJob stands behind the job."""
        spec = {
            "name": names.fresh("direct"),
            "user": "conformance",
            "script": "#!/bin/sh\ntrue\n",
            "nodelist": node,
            "num_nodes": 1,
        }
        job_id: int = self._client.ask("SubmitJob", spec=spec).required().job_id
        self._direct_jobs.append(job_id)
        self._judge.note("test", "change", f"submits job {job_id} straight to the controller")
        return job_id

    def cancel_direct_jobs(self) -> None:
        while self._direct_jobs:  # each retry of one stalls the scheduler
            self._client.ask("CancelJob", job_id=self._direct_jobs.pop())

    def launch_unknown_job(self, node: str) -> tuple[Answer, str]:
        """The agent's answer for an id that no SpurJob carries, and the label that is missing."""
        spec = {"name": "unknown", "script": "true", "num_nodes": 1}
        answer = self._client.ask_agent("LaunchJob", job_id=_UNUSED_JOB_ID, spec=spec, target_node=node)
        label = f"{JOB_ID}={_UNUSED_JOB_ID}"
        self._judge.fault(f"LaunchJob names a job, and no SpurJob is labelled {label}", str(answer))
        return answer, label

    def refuse(self, code: GrpcCode, message: str, *, must_fire: bool = True) -> Rule:
        return self._operator.grpc.fail("LaunchJob", code=code, message=message, must_fire=must_fire)

    def submit_and_refuse(self, node: str, code: GrpcCode, message: str) -> int:
        """Submits a job, and returns once its launch has had that answer."""
        refusal = self.refuse(code, message, must_fire=False)  # not before the controller has sent one
        job_id = self.submit_directly(node)
        self._wait_until_sent(job_id)
        self._judge.fault(refusal.description, refusal.proof)
        return job_id

    def wait_until_answered(self, job_id: int) -> RpcCall:
        """The launch of a job that was submitted directly."""
        launch = self._wait_until_sent(job_id)
        with self._judge.prerequisite("SPUR-7"):
            what = f"the agent to answer LaunchJob for job {job_id}"
            self._judge.wait_for(what, lambda: launch.ended, self._answer_time)
        self._judge.fault("a job with no SpurJob reaches the operator's agent", str(launch))
        return launch

    def expect_failure(self, job_id: int) -> JobRecord:
        """The job as it is when its reason first tells of a failed launch."""

        def failed() -> JobRecord | None:
            job = self._client.job(job_id)
            return job if job.reason.startswith("JobLaunchFailure") else None

        what = "the job's reason starts with JobLaunchFailure"
        return self._judge.expect(what, failed, observed=lambda: self._client.job(job_id))

    def expect_reason(self, job_id: int, words: str, *, but_not: str | None = None) -> None:
        job = self.expect_failure(job_id)
        what = f"the reason says {words!r}"
        holds = words in job.reason
        if but_not:
            what += f" and not {but_not!r}"
            holds = holds and but_not not in job.reason
        self._judge.expect_that(what, holds, job)

    def expect_stays_pending(self, job_id: int) -> None:
        """While the controller goes on trying, the job neither starts nor ends, and gets no Pod."""

        def violation() -> object:
            pods = self._jobs.pods_ever(job_id)
            if pods:
                return f"the Pod {name_of(pods[0])} was created"
            job = self._client.job(job_id)
            return None if job.state == "PENDING" else job

        self._judge.expect_never(
            "the job stays PENDING, with no Pod", violation, self._judge.timings["pending"]
        )

    def expect_in_controller_log(self, message: str) -> None:
        self._judge.expect(
            f"the controller logs the agent's message {message!r}",
            lambda: message in self._deployment["controller"].log(),
            observed=lambda: "its log lacks that message",
        )

    def apply_job_with_late_label(self) -> tuple[Json, RpcCall]:
        """Keeps the job's id from the operator until the agent has looked for it in vain."""
        grpc = self._operator.grpc
        with grpc.hold("SubmitJob", reply=True, must_fire=False) as held_id:
            # The agent's `lookup` runs from the launch, so the test's own steps come before it.
            with grpc.hold("LaunchJob", must_fire=False):
                spurjob = self._jobs.apply()
                with self._judge.prerequisite("SPUR-12"):
                    submission = held_id.wait_until_fired()
                self._judge.fault(held_id.description, held_id.proof)
                launch = self._wait_until_sent(submission.reply.job_id)
                began = self._deployment.now()
            self._let_agent_look(launch, began)
        self._require_label_in_time(spurjob, launch, began)
        return spurjob, launch

    def apply_job_for_unknown_partition(self) -> tuple[Json, str]:
        """The SpurJob, and the message with which the controller rejects its job."""
        spurjob = self._jobs.apply(partition=names.fresh("partition"))
        with self._judge.prerequisite("SPUR-12"):
            submission = self._judge.wait_for(
                "an answer to SubmitJob",
                lambda: next((call for call in self._operator.grpc.calls("SubmitJob") if call.ended), None),
            )
        if submission.code != "INVALID_ARGUMENT":
            raise HarnessError(f"the controller did not reject a job for an unknown partition: {submission}")
        self._judge.fault("the controller rejects the SpurJob's job", str(submission))
        return spurjob, submission.message

    def expect_launched(self, launch: RpcCall) -> None:
        self._judge.expect(
            "the launch that was waiting for the label succeeds",
            lambda: launch.code == "OK" and launch.reply.success,
            self._answer_time,
            lambda: launch,
            give_up=lambda: launch.ended,
        )

    def _let_agent_look(self, launch: RpcCall, began: float) -> None:
        def has_looked() -> bool:
            lists = self._operator.api.calls(verb="list", resource="spurjobs", since=began)
            return bool(launch.ended) or any(call.ended for call in lists)

        # By the clock, as `lookup` is: a wait that a busy machine stretches would use the agent's time up.
        time.sleep(self._judge.timings["late-label"].seconds)
        # An agent that looks in a cache sends no request, so it gets time instead.
        self._judge.observe(has_looked, self._lookup * _WAIT_FOR_A_LOOK)

    def _require_label_in_time(self, spurjob: Json, launch: RpcCall, began: float) -> None:
        """An agent that has looked for the whole of `lookup` is right to refuse."""
        with self._judge.prerequisite("SPUR-12"):
            labelled_at = self._judge.wait_for("the job-id label", lambda: self._jobs.labelled_at(spurjob))
        if labelled_at - began < self._lookup.seconds * _LABEL_IN_TIME:
            return
        ended = self._judge.observe(lambda: launch.ended, self._answer_time)
        if ended and launch.code != "OK" and ended - began >= self._lookup.seconds:
            raise HarnessError(
                f"the job-id label did not arrive well within {self._lookup}, so the agent was free to refuse; "
                "keep the timing late-label well under lookup, or use a less busy machine"
            )

    def _wait_until_sent(self, job_id: int) -> RpcCall:
        with self._judge.prerequisite("SPUR-12"):
            launches = self._judge.wait_for(
                f"LaunchJob for job {job_id}",
                lambda: self._operator.grpc.calls("LaunchJob", job_id=job_id),
                self._answer_time,
                lambda: self._client.job(job_id),
            )
        return launches[0]
