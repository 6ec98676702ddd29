"""Faults in the Blocked condition."""

from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.nodewright import shared
from pytest_spurconform.reference.operator.nodewright import barrier, status
from pytest_spurconform.reference.operator.nodewright.model import Host, Rollout
from pytest_spurconform.reference.operator.nodewright.status import Cause

silent_barrier = Mutant(
    "silent-barrier", "Holds a node and sets no condition, as Skyhook did.", {"NW-5": "no Blocked=True"}
)
silent_barrier.replaces(status, "barrier_cause")(lambda rollout, hosts: None)

ready_while_held = Mutant(
    "ready-while-held", "Reads Ready whenever no stage is running.", {"NW-5": "'status': 'True'"}
)
ready_while_held.replaces(status, "is_ready")(lambda hosts: not any(host.stage for host in hosts))

writes_every_pass = Mutant(
    "writes-every-pass", "Writes the same status again on every pass.", {"NW-9": "changed nothing"}
)
writes_every_pass.replaces(status, "needs_writing")(lambda rollout, current: True)

names_free_nodes = Mutant(
    "names-free-nodes",
    "Names every selected node as soon as one is held.",
    {"NW-10": "2 nodes", "NW-11": "2 nodes", "NW-16": "11 nodes"},
)


@names_free_nodes.replaces(status, "barrier_cause")
def _name_them_all(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    if not shared.barrier_cause(rollout, hosts):
        return None
    return barrier.REASON, barrier.summary([host.name for host in hosts])


omits_node_names = Mutant("omits-node-names", "Does not say which nodes are held.", {"NW-6": "see the log"})
omits_node_names.replaces(barrier, "node_list")(lambda names: "see the log")

unsorted_nodes = Mutant(
    "unsorted-nodes",
    "Lists the held nodes, and their pods, in the order of their creation.",
    {"NW-11": "2 nodes", "NW-17": "their order is"},
)
unsorted_nodes.replaces(barrier, "in_order")(lambda names: names)

no_truncation = Mutant(
    "no-truncation", "Lists every node and every pod.", {"NW-16": r"11 nodes \(node-", "NW-17": "11 pods"}
)
no_truncation.replaces(barrier, "node_list")(lambda names: ", ".join(sorted(names)))
no_truncation.replaces(barrier, "pod_list")(lambda pods: ", ".join(sorted(map(barrier.pod_name, pods))))

undocumented_reason = Mutant(
    "undocumented-reason",
    "Reports another reason than its CRD gives.",
    dict.fromkeys(["NW-28", "NW-37"], "lacks PodsRunning"),
)


@undocumented_reason.replaces(status, "barrier_cause")
def _renamed(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    cause = shared.barrier_cause(rollout, hosts)
    return ("PodsRunning", cause[1]) if cause else None


condition_per_node = Mutant(
    "condition-per-node",
    "Sets or clears the condition for each node in turn, so that the last one wins.",
    {"NW-10": "it became absent", "NW-11": "1 node", "NW-13": r"\d+ Warnings"},
)


@condition_per_node.replaces(status, "barrier_cause")
def _one_node_a_write(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    before = shared.reported(rollout)
    causes = [shared.barrier_cause(rollout, [host]) for host in hosts]
    return next((cause for cause in causes if cause != before), before)


clears_any_reason = Mutant(
    "clears-any-reason",
    "Removes Blocked whatever its reason, and leaves it to the next pass to put it back.",
    dict.fromkeys(["NW-9", "NW-11", "NW-22"], "it became absent"),
)


@clears_any_reason.replaces(status, "blocked_cause")
def _clear_first(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    return None if shared.reported(rollout) else shared.blocked_cause(rollout, hosts)


overwrites_other_reason = Mutant(
    "overwrites-other-reason",
    "Lets a cordoned node's hold displace DependencyUninstalled.",
    {"NW-22": "it became Blocked=True/NonInterruptPodsRunning"},
)


@overwrites_other_reason.replaces(status, "blocked_cause")
def _barrier_first(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    cordoned = [host for host in hosts if host.annotation("cordon")]
    return shared.barrier_cause(rollout, cordoned) or shared.blocked_cause(rollout, hosts)


release_clears_any_reason = Mutant(
    "release-clears-any-reason",
    "Removes Blocked, whatever its reason, once a node is past the barrier.",
    {"NW-22": "it became absent"},
)
release_clears_any_reason.replaces(status, "blocked_cause")(
    lambda rollout, hosts: None if any(host.state for host in hosts) else shared.blocked_cause(rollout, hosts)
)

no_handover = Mutant(
    "no-handover",
    "Reports a hold only as it begins, so never after another reason.",
    {"NW-24": "no Blocked=True"},
)


@no_handover.replaces(status, "barrier_cause")
def _only_on_the_edge(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    is_old_news = all(host.annotation("cordon") for host in hosts) and not rollout.status.get("holds")
    return None if is_old_news else shared.barrier_cause(rollout, hosts)
