from typing import Any

from pytest_spurconform.reference.common.kube import Json
from pytest_spurconform.reference.common.rpc import Refusal
from pytest_spurconform.reference.controller.spur import dispatch
from pytest_spurconform.reference.controller.spur.state import Job, Node
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.operator.spur import agent, nodes
from pytest_spurconform.reference.operator.spur.jobs import Jobs, job_spec
from pytest_spurconform.reference.operator.spur.names import JOB_ID, SPURJOBS
from pytest_spurconform.reference.operator.spur.nodes import Registrar

_resources_of, _register, _category = nodes.resources_of, Registrar.register, dispatch.category
_registrations: dict[str, list[Json]] = {}


async def _remember_registration(self: Registrar, name: str, resources: Json) -> None:
    _registrations.setdefault(name, []).append(resources)
    await _register(self, name, resources)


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
    dict.fromkeys(["SPUR-2", "SPUR-3", "SPUR-4"], "NOT_FOUND .* no RegisterAgent"),
)


@never_reregisters.replaces(Registrar, "recover")
async def _carry_on(self: Registrar, name: str) -> None:
    pass


stale_registration = Mutant(
    "stale-registration", "Recovers a node with its first registration, not its latest.", {"SPUR-4": "4 CPUs"}
)
stale_registration.replaces(Registrar, "register")(_remember_registration)


@stale_registration.replaces(Registrar, "recover")
async def _repeat_the_first(self: Registrar, name: str) -> None:
    await self.register(name, _registrations[name][0])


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


leaves_pods = Mutant(
    "leaves-pods", "Lets a SpurJob go without deleting its pods.", {"SPUR-12": "Pod .* left"}
)


@leaves_pods.replaces(Jobs, "delete_pods")
async def _leave_them(self: Jobs, namespace: str, job_id: int) -> None:
    pass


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
    if (uid := spurjob["metadata"]["uid"]) not in _answers or not await self._submitted(spurjob):
        _answers[uid] = await self._controller.SubmitJob(spec=job_spec(spurjob))
    return _answers[uid]
