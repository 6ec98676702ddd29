"""Launches of a SpurJob's job: repeating one, keeping one waiting, and what each must leave."""

import contextlib
from collections.abc import Iterator

from pytest_spurconform._base import names
from pytest_spurconform.history.records import RpcCall
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.profiles.spur.jobs import API_VERSION, JOB_ID, SpurJobs
from pytest_spurconform.profiles.spur.wire import SLURM, SpurClient
from pytest_spurconform.testing.rpc import Answer
from pytest_spurconform.testing.trial import Trial


class AgentCalls:
    def __init__(self, trial: Trial, client: SpurClient, jobs: SpurJobs) -> None:
        self._client = client
        self._jobs = jobs
        self._judge = trial.judge
        self._objects = trial.objects
        self._kube = trial.deployment.kube
        self._grpc = trial.deployment["operator"].grpc

    def launch_again(self, spurjob: Json, *, on: str | None = None) -> Answer:
        """Sends the agent the job's last LaunchJob once more, for its own node or for another."""
        recorded = self._grpc.calls("LaunchJob", job_id=self._jobs.job_id_of(spurjob))[-1].request
        # The history's messages are of other classes than the client's.
        request = SLURM.service("SlurmAgent")["LaunchJob"].request.FromString(recorded.SerializeToString())
        fields = {field.name: value for field, value in request.ListFields()}
        fields["target_node"] = on or request.target_node
        answer = self._client.ask_agent("LaunchJob", **fields)
        self._judge.fault(f"LaunchJob is sent again, for {fields['target_node']}", str(answer))
        return answer

    def expect_answer(self, spurjob: Json, answer: Answer, code: str) -> None:
        """That code, with success if it is OK, and the job still has just the Pod that it had."""
        self._jobs.catch_up()
        count = len(self._jobs.pods_ever(self._jobs.job_id_of(spurjob)))
        has_failed = answer.code == "OK" and not answer.reply.success
        seen = f"{answer} with the error {answer.reply.error!r}" if has_failed else str(answer)
        self._judge.expect_that(
            f"the agent answers {'success' if code == 'OK' else code}, and creates no second Pod",
            answer.code == code and not has_failed and count == 1,
            f"{seen}; the job has had {count} Pod{'s' * (count != 1)}",
        )

    @contextlib.contextmanager
    def copy_of(self, spurjob: Json) -> Iterator[None]:
        """A second SpurJob with the first one's job-id label, as a copied manifest gives."""
        job_id = str(self._jobs.job_id_of(spurjob))
        name = names.fresh("copy")
        # With no job of its own, the copy gets no label of its own.
        with self._grpc.hold("SubmitJob", must_fire=False):
            copy = self._objects.create(
                {
                    "apiVersion": API_VERSION,
                    "kind": "SpurJob",
                    "metadata": {"name": name, "labels": {JOB_ID: job_id}},
                    "spec": spurjob["spec"] | {"name": name},
                }
            )
            yield
            labels = (self._kube.refresh(copy) or copy)["metadata"].get("labels", {})
        proof = f"{name_of(copy)} kept it" if labels.get(JOB_ID) == job_id else None
        self._judge.fault(f"two SpurJobs are labelled {JOB_ID}={job_id}", lambda: proof)

    def apply_job_with_last_launch_held(self, nodes: list[str]) -> int:
        """Returns the job's id once every node but one has confirmed its launch."""
        hold = self._grpc.hold("LaunchJob", target_node=nodes, skip=len(nodes) - 1, must_fire=False)
        self._jobs.apply(nodes=len(nodes))
        with self._judge.prerequisite("SPUR-12"):
            held = hold.wait_until_fired(within=self._judge.timings["job"])
            self._judge.wait_for(
                "the other launches to be confirmed", lambda: len(self._confirmed(nodes)) == len(nodes) - 1
            )
        self._judge.fault(hold.description, hold.proof)
        return int(held.request.job_id)

    def expect_pod_for_each_confirmed_launch(self, nodes: list[str]) -> None:
        """It waits until each node's launch is answered, or one is refused."""

        def are_answered() -> bool:
            answered = [call for call in self._grpc.calls("LaunchJob", target_node=nodes) if call.ended]
            return len(answered) >= len(nodes) or len(answered) > len(self._confirmed(nodes))

        with self._judge.prerequisite("SPUR-12"):
            self._judge.wait_for("the launches to be answered", are_answered, self._judge.timings["job"])
        launches = [call.request for call in self._confirmed(nodes)]
        self._jobs.catch_up()
        lacking = [
            launch.target_node
            for launch in launches
            if all(
                pod["spec"]["nodeName"] != launch.target_node for pod in self._jobs.pods_ever(launch.job_id)
            )
        ]
        self._judge.expect_that(
            "each launch that the agent confirms has a Pod on its node",
            not lacking,
            f"it confirmed the launch on {' and '.join(lacking)}, which has no Pod",
        )

    def _confirmed(self, nodes: list[str]) -> list[RpcCall]:
        launches = self._grpc.calls("LaunchJob", target_node=nodes)
        return [call for call in launches if call.has_succeeded and call.reply.success]
