"""Faults in how the scheduler keeps track of Nodes, and in what it makes of a NotFound."""

import asyncio
import os
from typing import Any

from pytest_spurconform.reference.common.informer import Informer, Key
from pytest_spurconform.reference.common.kube import NODES, ApiError, Json, key_of
from pytest_spurconform.reference.common.work_queue import WorkQueue
from pytest_spurconform.reference.controller.scheduler import fitting
from pytest_spurconform.reference.controller.scheduler.binding import Scheduler
from pytest_spurconform.reference.mutants import Mutant

_ON_GHOST = "bound to the deleted Node"
_remove = Informer.remove
_node_changed = Scheduler.node_changed
_store = Informer.store
_bind = Scheduler.bind
_candidates = Scheduler.candidates
_is_found = Scheduler.is_found
_report_unschedulable = Scheduler.report_unschedulable

does_nothing = Mutant(
    "scheduler-does-nothing", "Starts and watches, but places no pod.", {}, does_nothing=True
)


@does_nothing.replaces(WorkQueue, "add")
def _drop_work(self: WorkQueue[Any], key: object) -> None:
    pass


trusts_its_cache = Mutant(
    "trusts-its-cache",
    "Binds without asking whether the Node exists, as kube-scheduler does.",
    {"SCH-6": _ON_GHOST, "SCH-8": "unbound .* bindings sent: 404, 404"},
)


# Asking first would also mask every fault of the cache, so those mutants do without it too.
@trusts_its_cache.replaces(Scheduler, "still_exists")
async def _take_it_on_trust(self: Scheduler, node: Json) -> bool:
    return True


ignores_node_deletions = Mutant(
    "ignores-node-deletions", "Keeps a Node in its cache after DELETED.", {"SCH-1": _ON_GHOST}
)
ignores_node_deletions.replaces(Scheduler, "still_exists")(_take_it_on_trust)


@ignores_node_deletions.replaces(Informer, "remove")
def _keep_nodes(self: Informer, obj: Json) -> None:
    if self.resource != NODES:
        _remove(self, obj)


ignores_label_changes = Mutant(
    "ignores-label-changes",
    "Keeps the labels that the Nodes had when it first bound a pod.",
    {"SCH-1": "probe-.*Unschedulable"},
)
_remembered_labels: dict[Key, Json] = {}


# Not from a Node's first event: a test's Node gets its labels only with the second.
@ignores_label_changes.replaces(Scheduler, "bind")
async def _bind_and_remember_labels(self: Scheduler, pod: Json, node: Json) -> None:
    for key, known in self.nodes.objects.items():
        _remembered_labels.setdefault(key, known["metadata"]["labels"])
    await _bind(self, pod, node)


@ignores_label_changes.replaces(Informer, "store")
def _keep_old_labels(self: Informer, obj: Json) -> None:
    if key_of(obj) in _remembered_labels:
        obj["metadata"]["labels"] = _remembered_labels[key_of(obj)]
    _store(self, obj)


relist_never_removes = Mutant(
    "relist-never-removes",
    "Adds what a relist shows to its cache, and keeps what the relist lacks.",
    dict.fromkeys(["SCH-2", "SCH-3"], _ON_GHOST),
)
relist_never_removes.replaces(Scheduler, "still_exists")(_take_it_on_trust)


@relist_never_removes.replaces(Informer, "vanished")
def _nothing(self: Informer, listed: list[Json]) -> list[Json]:
    return []


falls_back_to_deleted_nodes = Mutant(
    "falls-back-to-deleted-nodes",
    "Calls a pod Unschedulable, and then tries every Node that it has ever seen.",
    {"SCH-3": _ON_GHOST},
)
_ever_seen: dict[Key, Json] = {}


@falls_back_to_deleted_nodes.replaces(Scheduler, "node_changed")
def _remember_every_node(self: Scheduler, node: Json) -> None:
    _ever_seen[key_of(node)] = node
    _node_changed(self, node)


@falls_back_to_deleted_nodes.replaces(Scheduler, "report_unschedulable")
async def _try_the_rest(self: Scheduler, pod: Json) -> None:
    await _report_unschedulable(self, pod)
    for node in list(_ever_seen.values()):
        if fitting.fits(pod, node, []):
            await self.bind(pod, node)
            return


watch_never_resumes = Mutant(
    "watch-never-resumes",
    "Stays up, but never watches again once a watch breaks.",
    {"SCH-2": "neither listed nor"},
)


@watch_never_resumes.replaces(Informer, "after_broken_watch")
async def _hang(self: Informer, error: ApiError) -> None:
    await asyncio.Future()


bans_node_names = Mutant(
    "bans-node-names", "Never again uses the name of a Node that it saw go.", {"SCH-4": "Unschedulable"}
)
_banned: set[Key] = set()


@bans_node_names.replaces(Scheduler, "node_changed")
def _remember_the_dead(self: Scheduler, node: Json) -> None:
    if key_of(node) in _banned or key_of(node) not in self.nodes.objects:
        _banned.add(key_of(node))
        self.nodes.objects.pop(key_of(node), None)
    _node_changed(self, node)


evicts_on_refused_binding = Mutant(
    "evicts-on-refused-binding",
    "Drops a Node when one binding answers NotFound.",
    {"SCH-5": "Unschedulable.*404"},
)


@evicts_on_refused_binding.replaces(Scheduler, "after_refused_binding")
def _blame_the_node(self: Scheduler, pod: Json, node: Json, error: ApiError) -> None:
    if error.code == 404:
        self.nodes.remove(node)
    raise error


forgets_refused_pods = Mutant(
    "forgets-refused-pods",
    "Gives a pod no other turn after a refused binding.",
    {"SCH-5": "no PodScheduled.*404"},
)


@forgets_refused_pods.replaces(Scheduler, "after_refused_binding")
def _move_on(self: Scheduler, pod: Json, node: Json, error: ApiError) -> None:
    self.pods.objects.pop(key_of(pod), None)  # or any other pod's end would bring it up again


evicts_on_first_not_found = Mutant(
    "evicts-on-first-not-found", "Drops a Node when one GET answers NotFound.", {"SCH-7": "Unschedulable"}
)


@evicts_on_first_not_found.replaces(Scheduler, "still_exists")
async def _ask_once(self: Scheduler, node: Json) -> bool:
    return await self.is_found(node)


shuns_after_not_found = Mutant(
    "shuns-after-not-found",
    "Finishes with the pod that met a NotFound, but gives that Node no other.",
    dict.fromkeys(["SCH-5", "SCH-7"], "Unschedulable.* none"),
)
_last_pod_of: dict[Key, str | None] = {}  # the one pod, if any, that a shunned Node may still get


@shuns_after_not_found.replaces(Scheduler, "after_refused_binding")
def _shun_on_refusal(self: Scheduler, pod: Json, node: Json, error: ApiError) -> None:
    if error.code == 404:
        _last_pod_of[key_of(node)] = pod["metadata"]["uid"]
    raise error


@shuns_after_not_found.replaces(Scheduler, "is_found")
async def _shun_on_a_miss(self: Scheduler, node: Json) -> bool:
    is_found = await _is_found(self, node)
    if not is_found:
        _last_pod_of[key_of(node)] = None
    return is_found


@shuns_after_not_found.replaces(Scheduler, "candidates")
def _without_the_shunned(self: Scheduler, pod: Json) -> list[Json]:
    uid = pod["metadata"]["uid"]
    return [node for node in _candidates(self, pod) if _last_pod_of.get(key_of(node), uid) == uid]


each_pod_learns_alone = Mutant(
    "each-pod-learns-alone",
    "Keeps a pod from the Node that refused it, but leaves that Node in its cache for the next.",
    {"SCH-8": _ON_GHOST},
)
each_pod_learns_alone.replaces(Scheduler, "still_exists")(_take_it_on_trust)
_refused: set[tuple[Key, Key]] = set()


@each_pod_learns_alone.replaces(Scheduler, "after_refused_binding")
def _remember_the_pair(self: Scheduler, pod: Json, node: Json, error: ApiError) -> None:
    _refused.add((key_of(pod), key_of(node)))
    raise error


@each_pod_learns_alone.replaces(Scheduler, "candidates")
def _without_those_that_refused(self: Scheduler, pod: Json) -> list[Json]:
    return [node for node in _candidates(self, pod) if (key_of(pod), key_of(node)) not in _refused]


exits_on_missing_node = Mutant(
    "exits-on-missing-node",
    "Exits when a Node is not found, and leaves the rest to its restart.",
    dict.fromkeys(["SCH-6", "SCH-7", "SCH-8"], "the scheduler exited"),
)


@exits_on_missing_node.replaces(Scheduler, "still_exists")
async def _exit_unless_found(self: Scheduler, node: Json) -> bool:
    if not await self.is_found(node):
        os._exit(1)
    return True
