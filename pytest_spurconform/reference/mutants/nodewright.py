import time

from pytest_spurconform.reference.common.kube import Json
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.operator.nodewright import barrier, drain, status
from pytest_spurconform.reference.operator.nodewright.model import Host, Rollout
from pytest_spurconform.reference.operator.nodewright.reconciler import NODEWRIGHT, Reconciler
from pytest_spurconform.reference.operator.nodewright.status import Cause
from pytest_spurconform.reference.operator.nodewright.steps import Steps

# The correct policies, for the mutants that build on them.
_advance = Steps.advance
_announce = Reconciler.announce
_barrier_cause = status.barrier_cause
_begins_hold = status.begins_hold
_blocked_cause = status.blocked_cause
_holders = barrier.holders
_selects_node = Rollout.selects_node


async def _do_nothing(*arguments: object) -> None:
    pass


def _reported(rollout: Rollout) -> Cause | None:
    found = rollout.condition("Blocked")
    return (found["reason"], found["message"]) if found else None


does_nothing = Mutant(
    "nodewright-does-nothing", "Starts and watches, and never makes a pass.", {}, does_nothing=True
)
does_nothing.replaces(Reconciler, "reconcile")(_do_nothing)

# What the barrier holds

no_barrier = Mutant("no-barrier", "Drains a node whatever runs on it.", {"NW-1": "eviction"})
no_barrier.replaces(barrier, "holders")(lambda host: [])

evicts_while_held = Mutant(
    "evicts-while-held",
    "Evicts the other pods while it waits for the protected ones.",
    dict.fromkeys(["NW-1", "NW-26"], "bystander"),
)


@evicts_while_held.replaces(Steps, "hold")
async def _get_a_head_start(self: Steps, host: Host, pods: list[Json]) -> None:
    await drain.evict(self.kube, [pod for pod in drain.evictable(host) if pod not in pods])


uncordons_while_held = Mutant(
    "uncordons-while-held", "Gives a held node back to the scheduler.", {"NW-2": "lost its cordon"}
)


@uncordons_while_held.replaces(Steps, "hold")
async def _lift_the_cordon(self: Steps, host: Host, pods: list[Json]) -> None:
    await self.release(host)


ignores_pause = Mutant("ignores-pause", "Takes no notice of a pause.", {"NW-2": "it reads waiting"})
ignores_pause.replaces(Rollout, "is_paused")(lambda rollout: False)

uncordons_while_paused = Mutant(
    "uncordons-while-paused", "Pauses by letting go of every node.", {"NW-2": "lost its cordon"}
)
uncordons_while_paused.replaces(Reconciler, "may_work")(lambda self, rollout: True)
uncordons_while_paused.replaces(Rollout, "selects_node")(
    lambda rollout, node: _selects_node(rollout, node) and not rollout.is_paused()
)

phases_by_bare_name = Mutant(
    "phases-by-bare-name",
    "Looks up a pod's phase by its name alone, so that the last namespace speaks for all.",
    {"NW-7": "worker-1/eviction"},
)


@phases_by_bare_name.replaces(barrier, "holders")
def _last_of_each_name(host: Host) -> list[Json]:
    by_name = {pod["metadata"]["name"]: pod for pod in host.pods}
    return [pod for pod in _holders(host) if barrier.is_at_work(by_name[pod["metadata"]["name"]])]


ignores_pending = Mutant(
    "ignores-pending", "Lets only Running pods hold a node.", {"NW-3": "pending/eviction"}
)
ignores_pending.replaces(barrier, "is_at_work")(lambda pod: pod["status"].get("phase") == "Running")

waits_for_ended_pods = Mutant(
    "waits-for-ended-pods", "Lets a pod hold its node in any phase.", {"NW-3": "no stage started"}
)
waits_for_ended_pods.replaces(barrier, "is_at_work")(lambda pod: True)

empty_selector_holds = Mutant(
    "empty-selector-holds", "Reads an empty selector as protecting every pod.", {"NW-4": "Blocked=True"}
)
empty_selector_holds.replaces(barrier, "is_on")(lambda selector: True)

holds_without_interrupt = Mutant(
    "holds-without-interrupt", "Waits and drains for a package with no interrupt.", {"NW-4": "Blocked=True"}
)
holds_without_interrupt.replaces(Host, "needs_drain")(lambda host: bool(host.package and not host.stage))

clock_starts_at_barrier = Mutant(
    "clock-starts-at-barrier", "Counts the wait against the drain's timeout.", {"NW-26": "drainStart"}
)


@clock_starts_at_barrier.replaces(Steps, "hold")
async def _start_the_clock(self: Steps, host: Host, pods: list[Json]) -> None:
    if not host.annotation("drainStart"):
        await self.start_drain_clock(host)


no_drain_timeout = Mutant(
    "no-drain-timeout", "Ignores `drainConfig.timeout`.", {"NW-26": "reads in_progress"}
)
no_drain_timeout.replaces(drain, "has_timed_out")(lambda host: False)

# The condition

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
    if not _barrier_cause(rollout, hosts):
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
    "undocumented-reason", "Reports another reason than its CRD gives.", {"NW-28": "lacks PodsRunning"}
)


@undocumented_reason.replaces(status, "barrier_cause")
def _renamed(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    cause = _barrier_cause(rollout, hosts)
    return ("PodsRunning", cause[1]) if cause else None


condition_per_node = Mutant(
    "condition-per-node",
    "Sets or clears the condition for each node in turn, so that the last one wins.",
    {"NW-10": "it became absent", "NW-11": "1 node", "NW-13": r"\d+ Warnings"},
)


@condition_per_node.replaces(status, "barrier_cause")
def _one_node_a_write(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    before = _reported(rollout)
    causes = [_barrier_cause(rollout, [host]) for host in hosts]
    return next((cause for cause in causes if cause != before), before)


clears_any_reason = Mutant(
    "clears-any-reason",
    "Removes Blocked whatever its reason, and leaves it to the next pass to put it back.",
    dict.fromkeys(["NW-9", "NW-11", "NW-22"], "it became absent"),
)


@clears_any_reason.replaces(status, "blocked_cause")
def _clear_first(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    return None if _reported(rollout) else _blocked_cause(rollout, hosts)


overwrites_other_reason = Mutant(
    "overwrites-other-reason",
    "Lets a cordoned node's hold displace DependencyUninstalled.",
    {"NW-22": "it became Blocked=True/NonInterruptPodsRunning"},
)


@overwrites_other_reason.replaces(status, "blocked_cause")
def _barrier_first(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    cordoned = [host for host in hosts if host.annotation("cordon")]
    return _barrier_cause(rollout, cordoned) or _blocked_cause(rollout, hosts)


release_clears_any_reason = Mutant(
    "release-clears-any-reason",
    "Removes Blocked, whatever its reason, once a node is past the barrier.",
    {"NW-22": "it became absent"},
)
release_clears_any_reason.replaces(status, "blocked_cause")(
    lambda rollout, hosts: None if any(host.state for host in hosts) else _blocked_cause(rollout, hosts)
)

no_handover = Mutant(
    "no-handover",
    "Reports a hold only as it begins, so never after another reason.",
    {"NW-24": "no Blocked=True"},
)


@no_handover.replaces(status, "barrier_cause")
def _only_on_the_edge(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    is_old_news = all(host.annotation("cordon") for host in hosts) and not rollout.status.get("holds")
    return None if is_old_news else _barrier_cause(rollout, hosts)


# The end of a hold

never_clears = Mutant(
    "never-clears", "Sets the condition and never removes it.", {"NW-8": "still Blocked=True"}
)
never_clears.replaces(status, "barrier_cause")(
    lambda rollout, hosts: _barrier_cause(rollout, hosts) or _reported(rollout)
)

never_uncordons = Mutant(
    "never-uncordons",
    "Leaves a finished node unschedulable.",
    dict.fromkeys(["NW-8", "NW-10", "NW-18", "NW-20", "NW-21"], "still cordoned"),
)


@never_uncordons.replaces(Steps, "release")
async def _only_disown(self: Steps, host: Host) -> None:
    if host.annotation("cordon"):
        await self.write(host, {"cordon": None})


clears_only_on_drain = Mutant(
    "clears-only-on-drain",
    "Removes the condition only while it evicts, which many ways out of a hold never come to.",
    dict.fromkeys(["NW-18", "NW-19", "NW-20", "NW-21"], "still Blocked=True"),
)


@clears_only_on_drain.replaces(status, "barrier_cause")
def _until_a_drain(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    is_draining = any(host.annotation("drainStart") for host in hosts)
    return _barrier_cause(rollout, hosts) or (None if is_draining else _reported(rollout))


works_while_paused = Mutant(
    "works-while-paused", "Says that it is paused, and carries on.", {"NW-18": "ran a stage"}
)
works_while_paused.replaces(Reconciler, "may_work")(lambda self, rollout: True)

# Events

bare_pod_names = Mutant(
    "bare-pod-names",
    "Names pods without their namespaces.",
    {"NW-7": "worker-0, worker-0", "NW-14": "end: training"},
)
bare_pod_names.replaces(barrier, "pod_name")(lambda pod: pod["metadata"]["name"])

no_resource_warning = Mutant(
    "no-resource-warning", "Sets the condition with no event.", {"NW-12": "no Warning on the resource"}
)
no_resource_warning.replaces(Reconciler, "announce")(_do_nothing)

no_node_warning = Mutant("no-node-warning", "Says nothing on the Node.", {"NW-14": "no Warning on the Node"})
no_node_warning.replaces(Steps, "hold")(_do_nothing)

warns_free_nodes = Mutant(
    "warns-free-nodes",
    "Warns each Node before it has looked for protected pods.",
    dict.fromkeys(["NW-4", "NW-14"], "1 Warnings on node-"),
)


@warns_free_nodes.replaces(Steps, "advance")
async def _warn_first(self: Steps, host: Host) -> None:
    if host.package and not host.stage:
        await self.hold(host, barrier.holders(host))
    await _advance(self, host)


warns_twice = Mutant(
    "warns-twice",
    "Warns the resource of a hold, and again of the change to its condition.",
    {"NW-24": "[23] Warnings"},
)


@warns_twice.replaces(Reconciler, "announce")
async def _and_of_the_condition(self: Reconciler, rollout: Rollout, hosts: list[Host], hold: int) -> None:
    await _announce(self, rollout, hosts, hold)
    await self.events.warn(NODEWRIGHT, rollout.resource, barrier.REASON, "It is Blocked.", time.monotonic())


warns_for_each_node = Mutant(
    "warns-for-each-node", "Takes each change of the message for a new hold.", {"NW-13": "2 Warnings"}
)
warns_for_each_node.replaces(status, "begins_hold")(
    lambda rollout, hosts, cause: cause is not None and cause != _reported(rollout)
)

warns_node_every_pass = Mutant(
    "warns-node-every-pass",
    "Repeats the Node's Warning on every pass, as NodeWright does.",
    {"NW-15": r"\d+ Warnings"},
)
warns_node_every_pass.replaces(Steps, "occasion")(lambda self, host, pods: time.monotonic())

warns_only_once = Mutant("warns-only-once", "Does not warn of a second hold.", {"NW-13": "no new Warning"})
warns_only_once.replaces(status, "begins_hold")(
    lambda rollout, hosts, cause: _begins_hold(rollout, hosts, cause) and not rollout.status.get("holds")
)

warns_while_deferred = Mutant(
    "warns-while-deferred",
    "Takes a hold for new on every pass on which another reason has the condition.",
    {"NW-23": r"\d+ Warnings"},
)
warns_while_deferred.replaces(status, "begins_hold")(
    lambda rollout, hosts, cause: _begins_hold(rollout, hosts, _barrier_cause(rollout, hosts))
)
