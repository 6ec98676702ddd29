"""Faults in what the barrier holds."""

from pytest_spurconform.reference.common.kube import Json
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.nodewright import shared
from pytest_spurconform.reference.operator.nodewright import barrier, drain
from pytest_spurconform.reference.operator.nodewright.model import Host, Rollout
from pytest_spurconform.reference.operator.nodewright.reconciler import Reconciler
from pytest_spurconform.reference.operator.nodewright.steps import Steps

does_nothing = Mutant(
    "nodewright-does-nothing", "Starts and watches, and never makes a pass.", {}, does_nothing=True
)
does_nothing.replaces(Reconciler, "reconcile")(shared.do_nothing)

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
    lambda rollout, node: shared.selects_node(rollout, node) and not rollout.is_paused()
)

phases_by_bare_name = Mutant(
    "phases-by-bare-name",
    "Looks up a pod's phase by its name alone, so that the last namespace speaks for all.",
    {"NW-7": "worker-1/eviction"},
)


@phases_by_bare_name.replaces(barrier, "holders")
def _last_of_each_name(host: Host) -> list[Json]:
    by_name = {pod["metadata"]["name"]: pod for pod in host.pods}
    return [pod for pod in shared.holders(host) if barrier.is_at_work(by_name[pod["metadata"]["name"]])]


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
