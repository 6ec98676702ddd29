import os
from typing import Any

from pytest_spurconform.reference.common.kube import Json, Kube
from pytest_spurconform.reference.common.rpc import Refusal
from pytest_spurconform.reference.common.work_queue import WorkQueue
from pytest_spurconform.reference.controller.spur import dispatch
from pytest_spurconform.reference.controller.spur.state import Job, Node
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.operator.spur import agent, jobs, nodes
from pytest_spurconform.reference.operator.spur.jobs import Jobs, job_spec
from pytest_spurconform.reference.operator.spur.names import JOB_ID, SPURJOBS
from pytest_spurconform.reference.operator.spur.nodes import Registrar

_resources_of = nodes.resources_of
_register = Registrar.register
_category = dispatch.category
_init = Registrar.__init__
_requeue = dispatch.requeue
_environment_of = agent.environment_of
_exit_code_of = jobs.exit_code_of
_registrations: dict[str, list[Json]] = {}


async def _remember_registration(self: Registrar, name: str, resources: Json) -> None:
    _registrations.setdefault(name, []).append(resources)
    await _register(self, name, resources)


does_nothing = Mutant(
    "spur-does-nothing", "Starts, watches and answers, but reconciles nothing.", {}, does_nothing=True
)


@does_nothing.replaces(WorkQueue, "add")
def _drop_work(self: WorkQueue[Any], key: object) -> None:
    pass


ignores_selector = Mutant(
    "ignores-selector", "Registers every Node, labelled or not.", {"SPUR-1": "RegisterAgent"}
)


@ignores_selector.replaces(Registrar, "__init__")
def _select_all(self: Registrar, kube: Kube, controller: Any, selector: str, *rest: Any) -> None:
    _init(self, kube, controller, "", *rest)


drops_millicores = Mutant(
    "drops-millicores", "Reads a CPU count in millicores as zero.", {"SPUR-1": "0 CPUs"}
)


@drops_millicores.replaces(nodes, "resources_of")
def _whole_numbers_only(node: Json) -> Json:
    cpu = node["status"]["allocatable"]["cpu"]
    return _resources_of(node) | {"cpus": int(cpu) if cpu.isdigit() else 0}


never_reregisters = Mutant(
    "never-reregisters",
    "Logs a heartbeat's NOT_FOUND and carries on, as Spur did.",
    dict.fromkeys(["SPUR-2", "SPUR-3"], "NOT_FOUND .* no RegisterAgent"),
)


@never_reregisters.replaces(Registrar, "recover")
async def _carry_on(self: Registrar, name: str) -> None:
    pass


exits_when_forgotten = Mutant(
    "exits-when-forgotten",
    "Exits on a heartbeat's NOT_FOUND, and leaves the rest to its restart.",
    dict.fromkeys(["SPUR-2", "SPUR-3"], "the operator exited"),
)


@exits_when_forgotten.replaces(Registrar, "recover")
async def _exit(self: Registrar, name: str) -> None:
    os._exit(1)


recovers_name_only = Mutant(
    "recovers-name-only",
    "Registers a forgotten node again with no resources.",
    {"SPUR-2": "0 CPUs", "SPUR-3": "PENDING .* no pod"},
)


@recovers_name_only.replaces(Registrar, "recover")
async def _without_resources(self: Registrar, name: str) -> None:
    await self.register(name, {})


ignores_resizes = Mutant(
    "ignores-resizes", "Keeps the resources that a Node first had.", {"SPUR-4": "4 CPUs"}
)
_first_resources: dict[str, Json] = {}


@ignores_resizes.replaces(nodes, "resources_of")
def _as_first_seen(node: Json) -> Json:
    return _first_resources.setdefault(node["metadata"]["uid"], _resources_of(node))


stale_registration = Mutant(
    "stale-registration", "Recovers a node with its first registration, not its latest.", {"SPUR-4": "4 CPUs"}
)
stale_registration.replaces(Registrar, "register")(_remember_registration)


@stale_registration.replaces(Registrar, "recover")
async def _repeat_the_first(self: Registrar, name: str) -> None:
    await self.register(name, _registrations[name][0])


ignores_deleted_nodes = Mutant(
    "ignores-deleted-nodes", "Keeps a deleted Node's node in service.", {"SPUR-5": "is IDLE"}
)
ignores_deleted_nodes.replaces(Registrar, "retire")(_carry_on)

resurrects_nodes = Mutant(
    "resurrects-nodes",
    "Goes on with a deleted Node's heartbeats, and so brings it back.",
    {"SPUR-5": "RegisterAgent"},
)
resurrects_nodes.replaces(Registrar, "register")(_remember_registration)


@resurrects_nodes.replaces(Registrar, "untrack")
def _keep_tracking(self: Registrar, name: str) -> None:
    pass


@resurrects_nodes.replaces(Registrar, "recover")
async def _repeat_the_latest(self: Registrar, name: str) -> None:
    await self.register(name, _registrations[name][-1])


registers_on_any_error = Mutant(
    "registers-on-any-error", "Takes every heartbeat error for a forgotten node.", {"SPUR-6": "RegisterAgent"}
)


@registers_on_any_error.replaces(nodes, "means_forgotten")
def _any_error(code: str) -> bool:
    return True


heartbeats_end_on_error = Mutant(
    "heartbeats-end-on-error",
    "Sends no more heartbeats for a node once one has failed.",
    {"SPUR-6": "stopped after .* UNAVAILABLE"},
)


@heartbeats_end_on_error.replaces(Registrar, "after_failed_heartbeat")
async def _give_the_node_up(self: Registrar, name: str, code: str) -> None:
    self.untrack(name)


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


success_is_failure = Mutant(
    "success-is-failure",
    "Reports every pod that has ended as failed.",
    dict.fromkeys(["SPUR-3", "SPUR-12"], "job is FAILED"),
)


@success_is_failure.replaces(jobs, "exit_code_of")
def _never_zero(pod: Json) -> int | None:
    return None if _exit_code_of(pod) is None else 1


pod_lacks_job_id = Mutant(
    "pod-lacks-job-id", "Does not tell a Pod its job's id.", {"SPUR-12": "it printed 'job (None)? ran"}
)


@pod_lacks_job_id.replaces(agent, "environment_of")
def _without_the_id(request: Any) -> Json:
    return {name: value for name, value in _environment_of(request).items() if name != "SPUR_JOB_ID"}


leaves_pods = Mutant(
    "leaves-pods", "Lets a SpurJob go without deleting its pods.", {"SPUR-12": "Pod .* left"}
)


@leaves_pods.replaces(Jobs, "delete_pods")
async def _leave_them(self: Jobs, namespace: str, job_id: int) -> None:
    pass


leaves_services = Mutant(
    "leaves-services", "Lets a SpurJob go without deleting its Service.", {"SPUR-12": "^Service .* left"}
)
leaves_services.replaces(Jobs, "delete_service")(_leave_them)

# No requirement names the faults below. They are there for the sweep to find.
status_before_label = Mutant(
    "status-before-label", "Writes a job's id to the status first, so a crash leaves it with no label.", {}
)


@status_before_label.replaces(Jobs, "record_id")
async def _status_first(self: Jobs, spurjob: Json, job_id: int) -> None:
    await self._kube.patch(SPURJOBS, spurjob, {"status": {"spurJobId": job_id}}, "status")
    await self._kube.patch(SPURJOBS, spurjob, {"metadata": {"labels": {JOB_ID: str(job_id)}}})


submits_twice = Mutant("submits-twice", "Submits a job again when it has no answer to its first try.", {})
_answers: dict[str, Any] = {}


@submits_twice.replaces(Jobs, "submit_once")
async def _trust_memory(self: Jobs, spurjob: Json) -> Any:
    uid = spurjob["metadata"]["uid"]
    if uid not in _answers or not await self._submitted(spurjob):
        _answers[uid] = await self._controller.SubmitJob(spec=job_spec(spurjob))
    return _answers[uid]
