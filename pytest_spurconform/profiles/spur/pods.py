"""The Pods of a job on simulated Nodes, and the ways in which a kubelet ends them."""

from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.cluster import pod_status
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.profiles.spur.jobs import SpurJobs
from pytest_spurconform.testing.trial import Trial


class JobPods:
    def __init__(self, trial: Trial, jobs: SpurJobs) -> None:
        self._jobs = jobs
        self._judge = trial.judge
        self._nodes = trial.nodes
        self._objects = trial.objects
        self._kube = trial.deployment.kube
        self._runtime = trial.deployment.context.runtime

    def of(self, spurjob: Json) -> list[Json]:
        """One for each node, once the simulated kubelet has no more to write."""
        job_id = self._jobs.job_id_of(spurjob)

        def settled() -> list[Json] | None:
            pods = self._jobs.pods_ever(job_id)
            pods = [pod for pod in pods if pod["status"]["phase"] == self._nodes.wanted_phase(pod)]
            return pods if len(pods) == spurjob["spec"]["numNodes"] else None

        with self._judge.prerequisite("SPUR-12"):
            return self._judge.wait_for("a Pod on each of the job's nodes", settled)

    @staticmethod
    def variable(pod: Json, name: str) -> str | None:
        env = pod["spec"]["containers"][0].get("env", [])
        return {entry["name"]: entry.get("value") for entry in env}.get(name)

    def require_admitted(self, **pod_spec: object) -> None:
        """Gives `error` on a cluster whose policy forbids such a Pod, which is no fault of the build's."""
        container = {"name": "job", "image": self._runtime.job_image()}
        pod = {"metadata": {"name": "dry-run"}, "spec": {"containers": [container], **pod_spec}}
        self._kube.request("POST", self._kube.pods.path(self._objects.namespace), pod, dryRun="All")

    def end(self, pod: Json, exit_code: int = 0, reason: str | None = None) -> None:
        state = pod_status.terminated(exit_code)
        if reason:
            state["terminated"]["reason"] = reason
        self._publish(pod, "Failed" if exit_code else "Succeeded", state)

    def keep_from_starting(self, pod: Json, reason: str) -> None:
        """A kubelet fails a Pod that it does not admit, and leaves one Pending whose image it cannot pull."""
        if reason == "UnexpectedAdmissionError":
            pod_status.write(self._kube, pod, {"phase": "Failed", "reason": reason})
            self._judge.note("test", "change", f"has the kubelet refuse Pod {name_of(pod)}")
        else:
            self._publish(pod, "Pending", pod_status.waiting(reason))

    def expect_gone(self, pod: Json, *, within: Deadline | None = None) -> None:
        self._judge.expect(
            f"Pod {name_of(pod)} is deleted",
            lambda: not self._kube.refresh(pod),
            within,
            lambda: "the Pod is still there",
        )

    def _publish(self, pod: Json, phase: str, state: Json) -> None:
        statuses = [pod_status.container_status(container, state) for container in pod["spec"]["containers"]]
        pod_status.publish(self._kube, pod, phase, [], statuses)
        [details] = state.values()
        self._judge.note("test", "change", f"makes Pod {name_of(pod)} {phase} ({details['reason']})")
