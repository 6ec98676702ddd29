"""Faults in the Warning events."""

import time

from pytest_spurconform.reference.common.kube import Json
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.nodewright import shared
from pytest_spurconform.reference.operator.nodewright import barrier, status
from pytest_spurconform.reference.operator.nodewright.model import Host, Rollout
from pytest_spurconform.reference.operator.nodewright.reconciler import NODEWRIGHT, Reconciler
from pytest_spurconform.reference.operator.nodewright.steps import NODE, Steps

bare_pod_names = Mutant(
    "bare-pod-names",
    "Names pods without their namespaces.",
    {"NW-7": "worker-0, worker-0", "NW-14": "end: training"},
)
bare_pod_names.replaces(barrier, "pod_name")(lambda pod: pod["metadata"]["name"])

no_resource_warning = Mutant(
    "no-resource-warning", "Sets the condition with no event.", {"NW-12": "no Warning on the resource"}
)
no_resource_warning.replaces(Reconciler, "announce")(shared.do_nothing)

no_node_warning = Mutant("no-node-warning", "Says nothing on the Node.", {"NW-14": "no Warning on the Node"})
no_node_warning.replaces(Steps, "hold")(shared.do_nothing)

warns_free_nodes = Mutant(
    "warns-free-nodes",
    "Warns each Node before it has looked for protected pods.",
    dict.fromkeys(["NW-4", "NW-14"], "1 Warnings on node-"),
)


@warns_free_nodes.replaces(Steps, "advance")
async def _warn_first(self: Steps, host: Host) -> None:
    if host.package and not host.stage:
        await self.hold(host, barrier.holders(host))
    await shared.advance(self, host)


warns_twice = Mutant(
    "warns-twice",
    "Warns the resource of a hold, and again of the change to its condition.",
    {"NW-24": "[23] Warnings"},
)


@warns_twice.replaces(Reconciler, "announce")
async def _and_of_the_condition(self: Reconciler, rollout: Rollout, hosts: list[Host], hold: int) -> None:
    await shared.announce(self, rollout, hosts, hold)
    await self.events.warn(NODEWRIGHT, rollout.resource, barrier.REASON, "It is Blocked.", time.monotonic())


warns_for_each_node = Mutant(
    "warns-for-each-node", "Takes each change of the message for a new hold.", {"NW-13": "2 Warnings"}
)
warns_for_each_node.replaces(status, "begins_hold")(
    lambda rollout, hosts, cause: cause is not None and cause != shared.reported(rollout)
)

warns_node_every_pass = Mutant(
    "warns-node-every-pass",
    "Repeats the Node's Warning on every pass, as NodeWright does.",
    {"NW-15": r"\d+ Warnings"},
)
warns_node_every_pass.replaces(Steps, "occasion")(lambda self, host, pods: time.monotonic())

warns_only_once = Mutant("warns-only-once", "Does not warn of a second hold.", {"NW-13": "no new Warning"})
warns_only_once.replaces(status, "begins_hold")(
    lambda rollout, hosts, cause: (
        shared.begins_hold(rollout, hosts, cause) and not rollout.status.get("holds")
    )
)

warns_while_deferred = Mutant(
    "warns-while-deferred",
    "Takes a hold for new on every pass on which another reason has the condition.",
    {"NW-23": r"\d+ Warnings"},
)
warns_while_deferred.replaces(status, "begins_hold")(
    lambda rollout, hosts, cause: shared.begins_hold(rollout, hosts, shared.barrier_cause(rollout, hosts))
)

warns_for_each_package = Mutant(
    "warns-for-each-package",
    "Warns the resource and the Node once for each package that waits.",
    {"NW-34": "4 Warnings on rollout-", "NW-35": "[34] Warnings on node-"},
)


@warns_for_each_package.replaces(Reconciler, "announce")
async def _the_resource_for_each(self: Reconciler, rollout: Rollout, hosts: list[Host], hold: int) -> None:
    for name in rollout.packages:
        await self.events.warn(NODEWRIGHT, rollout.resource, barrier.REASON, f"{name} waits.", (hold, name))


@warns_for_each_package.replaces(Steps, "hold")
async def _the_node_for_each(self: Steps, host: Host, pods: list[Json]) -> None:
    for name in host.rollout.packages:
        note = f"{name} waits for {barrier.pod_list(pods)}"
        await self.events.warn(NODE, host.node, barrier.REASON, note, (self.occasion(host, pods), name))


cuts_before_sorting = Mutant(
    "cuts-before-sorting", "Sorts only the first 10 pods that it comes upon.", {"NW-36": "it skips team-a"}
)
cuts_before_sorting.replaces(barrier, "pod_list")(lambda pods: shared.pod_list(pods[: barrier.LIST_LIMIT]))
