import asyncio

from pytest_spurconform.reference.common.informer import Informer
from pytest_spurconform.reference.common.kube import NODES, ApiError, Json, key_of
from pytest_spurconform.reference.controller.scheduler.binding import Scheduler
from pytest_spurconform.reference.mutants import Mutant

_ON_GHOST = "bound to the deleted Node"
_remove, _node_changed = Informer.remove, Scheduler.node_changed
_banned: set[tuple[str, str]] = set()

trusts_its_cache = Mutant(
    "trusts-its-cache",
    "Binds without asking whether the Node exists, as kube-scheduler does.",
    {"SCH-6": _ON_GHOST},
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


relist_never_removes = Mutant(
    "relist-never-removes",
    "Adds what a relist shows to its cache, and keeps what the relist lacks.",
    dict.fromkeys(["SCH-2", "SCH-3"], _ON_GHOST),
)
relist_never_removes.replaces(Scheduler, "still_exists")(_take_it_on_trust)


@relist_never_removes.replaces(Informer, "vanished")
def _nothing(self: Informer, listed: list[Json]) -> list[Json]:
    return []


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
