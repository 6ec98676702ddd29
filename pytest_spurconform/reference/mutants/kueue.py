"""Faults in Kueue's admission and its leader election."""

import asyncio
import copy
import math
from collections.abc import Container

from pytest_spurconform.reference.common.election import Election
from pytest_spurconform.reference.common.informer import Key
from pytest_spurconform.reference.common.kube import Json, key_of
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.operator.kueue.manager import Manager
from pytest_spurconform.reference.operator.kueue.placement import Ledger, is_finished

_admit = Ledger.admit
_decide = Manager.decide
_lead = Manager.lead
_cache_flavor = Manager.cache_flavor
_is_waiting = Manager.is_waiting
_workload_changed = Manager.workload_changed

does_nothing = Mutant(
    "kueue-does-nothing",
    "Starts, watches and holds the Lease, but reconciles nothing.",
    {},
    does_nothing=True,
)


@does_nothing.replaces(Manager, "request")
def _drop_work(self: Manager, reconciler: object, key: Key) -> None:
    pass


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


follower_drops_workloads = Mutant(
    "follower-drops-workloads",
    "Never gets round to a Workload that arrived while it followed.",
    {"KQ-6": "no QuotaReserved condition"},
)
_seen_while_following: set[Key] = set()


@follower_drops_workloads.replaces(Manager, "lead")
async def _take_them_as_done(self: Manager) -> None:
    _seen_while_following.update(self.workloads.objects)
    await _lead(self)


@follower_drops_workloads.replaces(Manager, "decide")
def _only_new_workloads(self: Manager, workload: Json, workloads: list[Json]) -> Json:
    if key_of(workload) in _seen_while_following:
        return dict(workload.get("status", {}))
    return _decide(self, workload, workloads)


never_ungates = Mutant("never-ungates", "Leaves every pod gated.", {"KQ-5": "still has the gate"})


@never_ungates.replaces(Manager, "ungate")
async def _leave_the_gates(self: Manager, key: Key) -> None:
    pass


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


takes_lease_early = Mutant(
    "takes-lease-early",
    "Takes the Lease once it has gone unrenewed for a third of its duration.",
    dict.fromkeys(["KQ-3", "KQ-4"], "took the Lease .* after its last renewal"),
)


@takes_lease_early.replaces(Election, "patience")
def _a_third(self: Election, spec: Json) -> float:
    return float(spec.get("leaseDurationSeconds", 0)) / 3


campaigns_once = Mutant(
    "campaigns-once", "Follows for good if the Lease is taken when it starts.", {"KQ-1": "nobody holds it"}
)
_is_free = Election.is_free
_has_lost = asyncio.Event()


@campaigns_once.replaces(Election, "is_free")
def _only_at_the_first_look(self: Election, spec: Json) -> bool:
    if not _is_free(self, spec):
        _has_lost.set()
    return not _has_lost.is_set()


follower_admits = Mutant(
    "follower-admits", "Reconciles whether or not it leads.", {"KQ-6": "admitted while spurconform-outsider"}
)


@follower_admits.replaces(Manager, "run")
async def _lead_regardless(self: Manager, election: Election) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(self.lead())
        await election.run(lambda: asyncio.sleep(math.inf))


def _without_the_places_of(keys: Container[Key], workloads: list[Json]) -> list[Json]:
    workloads = copy.deepcopy(workloads)
    for workload in workloads:
        admission = workload.get("status", {}).get("admission") if key_of(workload) in keys else None
        for assignment in admission["podSetAssignments"] if admission else []:
            assignment.pop("topologyAssignment", None)
    return workloads


forgets_room_in_use = Mutant(
    "forgets-room-in-use",
    "Counts the quota of Workloads that an earlier leader admitted, but not their room, as Kueue did.",
    {"KQ-7": "was admitted to rack-"},
)
forgets_room_in_use.replaces(Manager, "lead")(_take_them_as_done)


@forgets_room_in_use.replaces(Manager, "decide")
def _count_only_its_own(self: Manager, workload: Json, workloads: list[Json]) -> Json:
    return _decide(self, workload, _without_the_places_of(_seen_while_following, workloads))


new_flavor_starts_empty = Mutant(
    "new-flavor-starts-empty",
    "Takes a flavor that is made again to have all its room free, as Kueue did.",
    {"KQ-8": "was admitted to rack-"},
)
_flavor_uids: set[str] = set()
_older_than_a_flavor: set[Key] = set()


@new_flavor_starts_empty.replaces(Manager, "cache_flavor")
async def _start_the_count_afresh(self: Manager, key: Key) -> None:
    flavor = self.flavors.objects.get(key)
    if flavor and flavor["metadata"]["uid"] not in _flavor_uids:
        _flavor_uids.add(flavor["metadata"]["uid"])
        _older_than_a_flavor.update(self.workloads.objects)
    await _cache_flavor(self, key)


@new_flavor_starts_empty.replaces(Manager, "decide")
def _count_only_later_ones(self: Manager, workload: Json, workloads: list[Json]) -> Json:
    return _decide(self, workload, _without_the_places_of(_older_than_a_flavor, workloads))


requeues_deactivated = Mutant(
    "requeues-deactivated",
    "Queues a deactivated Workload that it finds as it starts, as Kueue did.",
    {"KQ-9": "was admitted"},
)
requeues_deactivated.replaces(Manager, "lead")(_take_them_as_done)


@requeues_deactivated.replaces(Manager, "is_waiting")
def _active_if_found_at_start(self: Manager, workload: Json) -> bool:
    if key_of(workload) in _seen_while_following:
        workload = workload | {"spec": workload["spec"] | {"active": True}}
    return _is_waiting(self, workload)


requeues_finished = Mutant(
    "requeues-finished",
    "Queues a Workload that finished with no quota if it finds one as it starts, as Kueue did.",
    {"KQ-10": "was admitted"},
)
requeues_finished.replaces(Manager, "lead")(_take_them_as_done)


@requeues_finished.replaces(Manager, "is_waiting")
def _unfinished_if_found_at_start(self: Manager, workload: Json) -> bool:
    if key_of(workload) in _seen_while_following and is_finished(workload):
        workload = workload | {"status": workload["status"] | {"conditions": []}}
    return _is_waiting(self, workload)


follower_keeps_deleted = Mutant(
    "follower-keeps-deleted",
    "Still counts the quota of a Workload that was deleted while it followed, as Kueue did.",
    {"KQ-11": "too little quota left"},
)
_deleted: list[Json] = []
_kept: list[Json] = []


@follower_keeps_deleted.replaces(Manager, "workload_changed")
def _note_deletions(self: Manager, workload: Json) -> None:
    if key_of(workload) not in self.workloads.objects:
        _deleted.append(workload)
    _workload_changed(self, workload)


@follower_keeps_deleted.replaces(Manager, "lead")
async def _keep_those_so_far(self: Manager) -> None:
    _kept.extend(_deleted)
    await _lead(self)


@follower_keeps_deleted.replaces(Manager, "decide")
def _count_the_deleted_too(self: Manager, workload: Json, workloads: list[Json]) -> Json:
    return _decide(self, workload, [*workloads, *_kept])
