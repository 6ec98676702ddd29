import asyncio
import math

from pytest_spurconform.reference.common.election import Election
from pytest_spurconform.reference.common.informer import Key
from pytest_spurconform.reference.common.kube import Json
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.operator.kueue.manager import Manager
from pytest_spurconform.reference.operator.kueue.placement import Ledger

_admit = Ledger.admit

follower_drops_flavors = Mutant(
    "follower-drops-flavors",
    "Keeps a flavor seen while following only if a ClusterQueue has its name, as Kueue did.",
    dict.fromkeys(["KQ-1", "KQ-2", "KQ-3", "KQ-4"], "missing from the flavor cache"),
)


@follower_drops_flavors.replaces(Manager, "flavors_to_catch_up")
def _flavors_named_like_queues(self: Manager) -> list[Key]:
    return [key for key in self.flavors.objects if key in self.cluster_queues.objects]


follower_drops_pods = Mutant(
    "follower-drops-pods",
    "Looks for a pod's Workload among the ClusterQueues while following, as Kueue's ungater did.",
    {"KQ-5": "still has the gate"},
)


@follower_drops_pods.replaces(Manager, "workloads_to_catch_up")
def _workloads_named_like_queues(self: Manager) -> list[Key]:
    return [key for key in self.workloads.objects if key in self.cluster_queues.objects]


ignores_topology = Mutant(
    "ignores-topology", "Admits a Workload on quota alone.", {"KQ-1": "topologyAssignment is null"}
)


@ignores_topology.replaces(Ledger, "admit")
def _without_a_place(self: Ledger, workload: Json, queue: Json) -> Json:
    admission = _admit(self, workload, queue)
    for assignment in admission["podSetAssignments"]:
        assignment.pop("topologyAssignment", None)
    return admission


lease_never_expires = Mutant(
    "lease-never-expires",
    "Takes the Lease only after its holder has released it.",
    {"KQ-3": "held by .* no running replica"},
)


@lease_never_expires.replaces(Election, "is_free")
def _only_if_released(self: Election, spec: Json) -> bool:
    return not spec.get("holderIdentity")


follower_admits = Mutant(
    "follower-admits", "Reconciles whether or not it leads.", {"KQ-6": "admitted while spurconform-outsider"}
)


@follower_admits.replaces(Manager, "run")
async def _lead_regardless(self: Manager, election: Election) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(self.lead())
        await election.run(lambda: asyncio.sleep(math.inf))
