"""The resource's status, worked out afresh from all its Nodes on every pass."""

from pytest_spurconform.reference.common.kube import Json
from pytest_spurconform.reference.common.objects import time_now
from pytest_spurconform.reference.operator.nodewright import barrier, drain
from pytest_spurconform.reference.operator.nodewright.model import Host, Rollout

Cause = tuple[str, str]  # a reason and a message
# The resource takes the first of these that one of its Nodes has.
_READY_REASONS = {
    "erroring": "Erroring",
    "in_progress": "Progressing",
    "waiting": "Waiting",
    "blocked": "Blocked",
    "complete": "NodesConverged",
}


def of_node(host: Host) -> str:
    if host.is_complete:
        return "complete"
    if host.is_ignored():
        return "blocked"
    if drain.has_timed_out(host) or any(entry["state"] == "erroring" for entry in host.state.values()):
        return "erroring"
    if host.stage or host.annotation("drainStart") or host.has_every_package:
        return "in_progress"
    return "waiting" if host.package else "blocked"


def node_statuses(rollout: Rollout, hosts: list[Host]) -> dict[str, str]:
    return {host.name: of_node(host) for host in hosts}


def wants_slot(host: Host) -> bool:
    return not (host.is_complete or host.is_ignored())


def slots(rollout: Rollout, hosts: list[Host]) -> dict[str, str]:
    """The Nodes that the interruption budget admits, and since when. A Node keeps its slot until complete."""
    budget = rollout.spec.get("interruptionBudget", {})
    before = rollout.status.get("nodePriority", {})
    size = budget.get("count") or max(len(hosts) * budget.get("percent", 100) // 100, 1)
    unfinished = sorted(host.name for host in hosts if wants_slot(host))
    kept = {name: before[name] for name in unfinished if name in before}
    room = 0 if rollout.halt else max(size - len(kept), 0)
    return kept | dict.fromkeys([name for name in unfinished if name not in kept][:room], time_now())


def dependency_cause(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    unwanted = {package.name for package in rollout.packages.values() if package.is_unwanted}
    stuck = []
    for package in rollout.packages.values():
        if package.is_unwanted or all(host.is_done_with(package) for host in hosts):
            continue
        for name in sorted(unwanted.intersection(package.spec.get("dependsOn", {}))):
            stuck.append(f"{package.name} needs {name}, which is to be uninstalled")
    return ("DependencyUninstalled", "; ".join(stuck)) if stuck else None


def barrier_cause(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    held = [host.name for host in hosts if barrier.holders(host)]
    return (barrier.REASON, barrier.summary(held)) if held else None


def blocked_cause(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    """There is one Blocked condition. A missing dependency needs a person, so it comes first."""
    return dependency_cause(rollout, hosts) or barrier_cause(rollout, hosts)


def drain_cause(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    kept = [pod for host in hosts if host.needs_drain() for pod in drain.refused(host)]
    if not kept:
        return None
    return "PodDisruptionBudget", f"A disruption budget forbids the eviction of {barrier.pod_list(kept)}."


def begins_hold(rollout: Rollout, hosts: list[Host], cause: Cause | None) -> bool:
    was_reported = (rollout.condition("Blocked") or {}).get("reason") == barrier.REASON
    return cause is not None and cause[0] == barrier.REASON and not was_reported


def is_ready(hosts: list[Host]) -> bool:
    return all(host.is_complete for host in hosts)


def needs_writing(rollout: Rollout, current: Json) -> bool:
    return current != rollout.status


def compute(rollout: Rollout, hosts: list[Host]) -> Json:
    nodes = node_statuses(rollout, hosts)
    overall = next((one for one in _READY_REASONS if one in nodes.values()), "complete")
    progress = f"{sum(host.is_complete for host in hosts)}/{len(hosts)}"
    reason = rollout.halt.title() if rollout.halt else _READY_REASONS[overall]
    conditions = [_condition(rollout, "Ready", is_ready(hosts), (reason, f"{progress} nodes complete"))]
    cause = blocked_cause(rollout, hosts)
    causes = {"Blocked": cause, "DrainBlocked": drain_cause(rollout, hosts)}
    conditions += [_condition(rollout, type, True, found) for type, found in causes.items() if found]
    return {
        "observedGeneration": rollout.resource["metadata"]["generation"],
        "status": rollout.halt or overall,
        "completeNodes": progress,
        "nodeStatus": nodes,
        "nodePriority": slots(rollout, hosts),
        "conditions": conditions,
        "holds": rollout.status.get("holds", 0) + begins_hold(rollout, hosts, cause),
    }


def _condition(rollout: Rollout, type: str, holds: bool, cause: Cause) -> Json:
    before = rollout.condition(type) or {}
    since = before["lastTransitionTime"] if before.get("status") == str(holds) else time_now()
    return {
        "type": type,
        "status": str(holds),
        "reason": cause[0],
        "message": cause[1],
        "observedGeneration": rollout.resource["metadata"]["generation"],
        "lastTransitionTime": since,
    }
