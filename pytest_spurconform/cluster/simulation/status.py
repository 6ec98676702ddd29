"""The status of a pod of which nothing runs."""

from dataclasses import dataclass

from pytest_spurconform.cluster import disruptions, pod_status
from pytest_spurconform.cluster.pod_status import ENDED
from pytest_spurconform.kube.client import Json, condition, is_true

_EVICTION = "The node was low on resource: memory."


@dataclass(frozen=True)
class State:
    """All of a pod's containers are in the same one."""

    phase: str
    is_ready: bool = False
    is_crashing: bool = False
    has_exited: bool = False  # and is about to be restarted
    is_evicted: bool = False
    restarts: int = 0
    exit_code: int = 0  # of the latest run that has ended

    @property
    def is_running(self) -> bool:
        return self.phase == "Running" and not (self.is_crashing or self.has_exited)

    @property
    def has_started(self) -> bool:
        return self.phase in ("Running", *ENDED)


def gates_are_open(pod: Json) -> bool:
    return all(is_true(pod, gate["conditionType"]) for gate in pod["spec"].get("readinessGates", []))


def status_of(pod: Json, state: State, address: str | None) -> Json:
    """For a strategic merge patch, which leaves the conditions of others alone."""
    truths = {
        "PodScheduled": True,
        "PodReadyToStartContainers": state.phase == "Running",
        "Initialized": state.has_started or not pod["spec"].get("initContainers"),
        "ContainersReady": state.is_ready,
        "Ready": state.is_ready and gates_are_open(pod),
    }
    status: Json = {
        "phase": state.phase,
        "startTime": pod["metadata"]["creationTimestamp"],
        "conditions": [_condition(pod, type, str(holds)) for type, holds in truths.items()],
        "initContainerStatuses": [_init(spec, state) for spec in pod["spec"].get("initContainers", [])],
        "containerStatuses": [_main(spec, state) for spec in pod["spec"]["containers"]],
    }
    if state.is_evicted:
        status |= {"reason": "Evicted", "message": _EVICTION}
        status["conditions"].append(disruptions.disruption_target("TerminationByKubelet", _EVICTION))
    if address and state.has_started:
        status |= {"podIP": address, "podIPs": [{"ip": address}]}
    return status


def _condition(pod: Json, type: str, value: str) -> Json:
    before = condition(pod, type) or {}
    since = before.get("lastTransitionTime") if before.get("status") == value else None
    return {"type": type, "status": value, "lastTransitionTime": since or pod_status.now()}


def _init(spec: Json, state: State) -> Json:
    if not state.has_started:
        return pod_status.container_status(spec, pod_status.waiting("PodInitializing"))
    is_sidecar = spec.get("restartPolicy") == "Always"
    now = pod_status.running() if is_sidecar and state.phase == "Running" else pod_status.terminated(0)
    return pod_status.container_status(spec, now, ready=True)


def _main(spec: Json, state: State) -> Json:
    if state.phase in ENDED or state.has_exited:
        now = pod_status.terminated(state.exit_code)
    elif state.is_running:
        now = pod_status.running()
    else:
        now = pod_status.waiting("CrashLoopBackOff" if state.is_crashing else "ContainerCreating")
    status = pod_status.container_status(spec, now, ready=state.is_ready, restarts=state.restarts)
    if state.restarts:
        status["lastState"] = pod_status.terminated(state.exit_code or 1)
    return status
