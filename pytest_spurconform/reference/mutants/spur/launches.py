"""Faults in how a job is launched, and in the Pods that come of it."""

import secrets
from typing import Any

from pytest_spurconform.reference.common.kube import PODS, ApiError, Json
from pytest_spurconform.reference.common.rpc import Refusal
from pytest_spurconform.reference.controller.spur import dispatch
from pytest_spurconform.reference.controller.spur.state import Job, Node
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.operator.spur import agent, pods

_category = dispatch.category
_requeue = dispatch.requeue
_launch = dispatch.Dispatcher.launch
_environment_of = pods.environment_of

lookup_times_out = Mutant(
    "lookup-times-out",
    "Answers DEADLINE_EXCEEDED for a job that no SpurJob carries, as Spur did.",
    {"SPUR-7": "DEADLINE_EXCEEDED", "SPUR-9": "agent unreachable"},
)


@lookup_times_out.replaces(agent, "refusal_of_unknown_job")
def _timeout(job_id: int) -> Refusal:
    return Refusal("DEADLINE_EXCEEDED", f"gave up looking for spur.amd.com/job-id={job_id}")


rejection_unnamed = Mutant(
    "rejection-unnamed",
    "Files an agent's refusal under `dispatch error`.",
    dict.fromkeys(["SPUR-8", "SPUR-9"], "dispatch error"),
)


@rejection_unnamed.replaces(dispatch, "category")
def _no_rejections(code: str) -> str:
    return _category(code).replace(dispatch.REJECTED, "dispatch error")


fails_rejected_jobs = Mutant(
    "fails-rejected-jobs", "Ends a job whose launch has failed twice.", {"SPUR-9": "job is FAILED"}
)


@fails_rejected_jobs.replaces(dispatch, "requeue")
def _only_once(job: Job, why: str) -> None:
    if job.reason.startswith("JobLaunchFailure"):
        job.state = "JOB_FAILED"
    _requeue(job, why)


pod_before_lookup = Mutant(
    "pod-before-lookup",
    "Creates a job's Pod in its own namespace, and only then looks for the SpurJob.",
    {"SPUR-9": "Pod .* was created", "SPUR-12": "it is in"},
)


@pod_before_lookup.replaces(agent.Agent, "launch_job")
async def _create_first(self: agent.Agent, request: Any) -> Json:
    request.spec.container_image = request.spec.container_image or "spurconform.local/none"
    await self.create_pod(request, self._kube.namespace)
    await self._spurjob_of(request.job_id)
    return {"success": True}


refusal_unlogged = Mutant(
    "refusal-unlogged", "Keeps the agent's message out of the log.", {"SPUR-8": "log lacks"}
)


@refusal_unlogged.replaces(dispatch, "log_refusal")
def _silence(job: Job, node: Node, message: str) -> None:
    pass


all_are_rejections = Mutant(
    "all-are-rejections", "Calls every failed launch a rejection.", {"SPUR-10": "agent rejected launch"}
)


@all_are_rejections.replaces(dispatch, "category")
def _always_rejected(code: str) -> str:
    return dispatch.REJECTED


impatient_lookup = Mutant(
    "impatient-lookup", "Refuses a launch at once if the label is not there.", {"SPUR-11": "NOT_FOUND"}
)


@impatient_lookup.replaces(agent.Agent, "patience")
def _none(self: agent.Agent) -> float:
    return 0


launch_makes_no_pod = Mutant(
    "launch-makes-no-pod",
    "Confirms a launch for which it has created no Pod.",
    dict.fromkeys(["SPUR-11", "SPUR-12"], "RUNNING .* no pod"),
)


@launch_makes_no_pod.replaces(agent.Agent, "create_pod")
async def _create_none(self: agent.Agent, request: Any, namespace: str) -> None:
    pass


pod_lacks_job_id = Mutant(
    "pod-lacks-job-id", "Does not tell a Pod its job's id.", {"SPUR-12": "it printed 'job (None)? ran"}
)


@pod_lacks_job_id.replaces(pods, "environment_of")
def _without_the_id(request: Any) -> Json:
    return {name: value for name, value in _environment_of(request).items() if name != "SPUR_JOB_ID"}


all_rank_zero = Mutant("all-rank-zero", "Gives every Pod rank 0, as Spur did.", {"SPUR-21": "'0', '0'"})


@all_rank_zero.replaces(pods, "rank_of")
def _zero(request: Any) -> int:
    return 0


drops_host_network = Mutant(
    "drops-host-network", "Leaves `hostNetwork` off the Pod, as Spur did.", {"SPUR-22": "lacks hostNetwork$"}
)


@drops_host_network.replaces(pods, "host_access")
def _only_ipc(spec: Any) -> Json:
    return {"hostIPC": spec.host_ipc}


existing_pod_fails_launch = Mutant(
    "existing-pod-fails-launch", "Fails a launch whose Pod is there already, as Spur did.", {"SPUR-23": "409"}
)


@existing_pod_fails_launch.replaces(agent.Agent, "create_pod")
async def _must_be_new(self: agent.Agent, request: Any, namespace: str) -> None:
    if not await self._kube.create(PODS, pods.pod_for(request, namespace)):
        raise ApiError(409, "the Pod exists")


pod_for_each_try = Mutant(
    "pod-for-each-try", "Gives the Pod a new name at each try of a launch.", {"SPUR-23": "OK; .* 2 Pods"}
)


@pod_for_each_try.replaces(pods, "host_name")
def _never_the_same(node: str) -> str:
    return f"{node}-{secrets.token_hex(3)}"


guesses_owner = Mutant(
    "guesses-owner",
    "Takes the first of the SpurJobs that carry a job id, as Spur did.",
    {"SPUR-24": "answered OK"},
)
launches_anywhere = Mutant(
    "launches-anywhere",
    "Puts a Pod on whichever node a launch names, as Spur did.",
    {"SPUR-25": "OK; .* 2 Pods"},
)


@guesses_owner.replaces(agent, "require_one_owner")
@launches_anywhere.replaces(agent, "require_assigned")
def _no_check(*arguments: object) -> None:
    pass


runs_on_first_confirmation = Mutant(
    "runs-on-first-confirmation",
    "Calls a job running once one node has confirmed.",
    {"SPUR-26": "is RUNNING"},
)


@runs_on_first_confirmation.replaces(dispatch.Dispatcher, "launch")
async def _one_is_enough(self: dispatch.Dispatcher, job: Job, node: Node, peers: list[Node]) -> str | None:
    failure = await _launch(self, job, node, peers)
    if not failure:
        job.state = "JOB_RUNNING"
    return failure


peers_are_agents = Mutant(
    "peers-are-agents",
    "Gives the agent's own address for each peer, as Spur did.",
    {"SPUR-27": r"they are '([\d.:]+),\1'"},
)


@peers_are_agents.replaces(pods, "peers_of")
def _as_sent(request: Any, namespace: str) -> list[str]:
    return list(request.peer_nodes)


pod_names_clash = Mutant(
    "pod-names-clash",
    "Gives the Pods of `a.b` and `a-b` one name, as Spur does.",
    {"SPUR-28": "which has no Pod"},
)


@pod_names_clash.replaces(pods, "host_name")
def _dashes_only(node: str) -> str:
    return node.replace(".", "-")
