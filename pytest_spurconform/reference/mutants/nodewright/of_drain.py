"""Faults in the cordon and the drain."""

from pytest_spurconform.reference.common.kube import Json
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.nodewright import shared
from pytest_spurconform.reference.operator.nodewright import barrier, cordon, drain, status
from pytest_spurconform.reference.operator.nodewright.model import Host
from pytest_spurconform.reference.operator.nodewright.reconciler import Reconciler
from pytest_spurconform.reference.operator.nodewright.steps import Steps

lifts_shared_cordon = Mutant(
    "lifts-shared-cordon",
    "Uncordons a node that another resource still needs, as Skyhook did.",
    {"NW-41": "made schedulable"},
)
lifts_shared_cordon.replaces(cordon, "is_shared")(lambda host: False)

adopts_foreign_cordon = Mutant(
    "adopts-foreign-cordon",
    "Takes any cordon for its own, and lifts it, as Skyhook did.",
    {"NW-42": "made schedulable"},
)
adopts_foreign_cordon.replaces(cordon, "is_foreign")(lambda host: False)

evicts_before_cordon = Mutant(
    "evicts-before-cordon",
    "Stores the cordon only after the evictions have been accepted, as Skyhook did.",
    {"NW-43": "still schedulable", "NW-45": "never cordoned"},
)


@evicts_before_cordon.replaces(Steps, "place_cordon")
async def _evict_first(self: Steps, host: Host) -> None:
    if barrier.holders(host) or not await drain.evict(self.kube, drain.evictable(host)):
        await shared.place_cordon(self, host)


ignores_terminating = Mutant(
    "ignores-terminating",
    "Counts a pod as gone once its eviction is accepted, as Skyhook did.",
    {"NW-44": "ran a stage"},
)
ignores_terminating.replaces(drain, "evictable")(
    lambda host: [pod for pod in shared.evictable(host) if "deletionTimestamp" not in pod["metadata"]]
)

drain_never_ends = Mutant(
    "drain-never-ends", "Does not notice that the last evicted pod has gone.", {"NW-44": "no stage started"}
)


@drain_never_ends.replaces(Steps, "is_drained")
async def _only_if_found_empty(self: Steps, host: Host) -> bool:
    return await shared.is_drained(self, host) and not host.annotation("drainStart")


drain_stops_other_nodes = Mutant(
    "drain-stops-other-nodes",
    "Starts no stage on any node while one has pods to evict.",
    {"NW-45": "no stage started"},
)


@drain_stops_other_nodes.replaces(Reconciler, "due")
def _drains_first(self: Reconciler, hosts: list[Host], current: Json) -> list[Host]:
    due = shared.due(self, hosts, current)
    return [host for host in due if drain.evictable(host) or not cordon.is_in_place(host)] or due


silent_refusal = Mutant(
    "silent-refusal",
    "Waits for a disruption budget and sets no condition, as Skyhook did.",
    {"NW-46": "no DrainBlocked"},
)
silent_refusal.replaces(status, "drain_cause")(lambda rollout, hosts: None)

refusal_never_clears = Mutant(
    "refusal-never-clears", "Sets DrainBlocked and never removes it.", {"NW-46": "DrainBlocked=True"}
)
refusal_never_clears.replaces(status, "drain_cause")(
    lambda rollout, hosts: shared.drain_cause(rollout, hosts) or shared.reported(rollout, "DrainBlocked")
)
