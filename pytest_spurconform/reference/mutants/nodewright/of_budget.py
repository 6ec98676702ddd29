"""Faults in which nodes have a slot, and which the status lists."""

from pytest_spurconform.reference.common.kube import Json
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.nodewright import shared
from pytest_spurconform.reference.operator.nodewright import barrier, status
from pytest_spurconform.reference.operator.nodewright.model import Host
from pytest_spurconform.reference.operator.nodewright.reconciler import Reconciler

held_node_loses_slot = Mutant(
    "held-node-loses-slot",
    "Counts only nodes with a running stage against the budget, as Skyhook did.",
    {"NW-38": "nodes were cordoned"},
)
held_node_loses_slot.replaces(status, "slots")(
    lambda rollout, hosts: shared.slots(
        rollout, [host for host in hosts if not (host.annotation("cordon") and barrier.holders(host))]
    )
)

upgrade_skips_budget = Mutant(
    "upgrade-skips-budget",
    "Takes every node with an older version for one that has a slot, as Skyhook did.",
    {"NW-39": "2 nodes were cordoned"},
)


@upgrade_skips_budget.replaces(Reconciler, "due")
def _and_the_outdated(self: Reconciler, hosts: list[Host], current: Json) -> list[Host]:
    due = shared.due(self, hosts, current)
    return [host for host in hosts if host in due or (host.state and not host.is_complete)]


ignored_node_keeps_slot = Mutant(
    "ignored-node-keeps-slot",
    "Frees a slot only when its node completes, as Skyhook did.",
    {"NW-40": "no stage started"},
)
ignored_node_keeps_slot.replaces(status, "wants_slot")(lambda host: not host.is_complete)

remembers_nodes = Mutant(
    "remembers-nodes",
    "Adds nodes to the status and never drops one, as Skyhook did.",
    {"NW-52": "still in nodeStatus"},
)
remembers_nodes.replaces(status, "node_statuses")(
    lambda rollout, hosts: rollout.status.get("nodeStatus", {}) | shared.node_statuses(rollout, hosts)
)
