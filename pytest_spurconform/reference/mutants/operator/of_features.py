"""Faults in what a target may claim."""

import os

from pytest_spurconform.reference.common.informer import Informer, Key
from pytest_spurconform.reference.common.kube import Json, Resource, key_of
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.operator import correct
from pytest_spurconform.reference.operator.operator import children
from pytest_spurconform.reference.operator.operator.children import SITES
from pytest_spurconform.reference.operator.operator.manager import Manager
from pytest_spurconform.reference.operator.operator.reconciler import PAUSED, Reconciler

misses_changed_children = Mutant(
    "misses-changed-children",
    "Looks at a child only when its Site changes.",
    {"OP-17": "stays as someone else"},
)
misses_deleted_children = Mutant(
    "misses-deleted-children", "Does not notice that a child has gone.", {"OP-17": "stays away"}
)
exits_to_repair = Mutant(
    "exits-to-repair", "Exits when a child of a live Site has gone.", {"OP-17": "exits by itself"}
)


def _is_gone(manager: Manager, child: Json) -> bool:
    cached = [obj for informer in manager.informers for obj in informer.objects.values()]
    return all(obj["metadata"]["uid"] != child["metadata"]["uid"] for obj in cached)


@misses_changed_children.replaces(Manager, "on_child")
def _only_until_ready(self: Manager, child: Json) -> None:
    for key, site in self.sites.objects.items():
        is_current = site.get("status", {}).get("observedGeneration") == site["metadata"]["generation"]
        if not (is_current and correct.is_ready(site)):
            self.queue.add(key)


@misses_deleted_children.replaces(Manager, "on_child")
def _unless_gone(self: Manager, child: Json) -> None:
    if not _is_gone(self, child):
        correct.on_child(self, child)


@exits_to_repair.replaces(Manager, "on_child")
def _exit_if_gone(self: Manager, child: Json) -> None:
    live = [site for site in self.sites.objects.values() if "deletionTimestamp" not in site["metadata"]]
    if _is_gone(self, child) and any(children.is_of(child, site) for site in live):
        os._exit(1)
    correct.on_child(self, child)


ready_before_its_lists = Mutant(
    "ready-before-its-lists", "Is ready as soon as it listens.", {"OP-18": "no list has been answered"}
)


@ready_before_its_lists.replaces(Manager, "is_ready")
def _always(self: Manager) -> bool:
    return True


ignores_pause = Mutant("ignores-the-pause", "Works on a paused Site.", {"OP-19": "it goes on to patch"})
stays_paused = Mutant("stays-paused", "Remembers a pause for ever.", {"OP-19": "ends with|lacks|missing"})
_paused: set[str] = set()


@ignores_pause.replaces(Reconciler, "is_paused")
def _never(self: Reconciler, site: Json) -> bool:
    return False


@stays_paused.replaces(Reconciler, "is_paused")
def _once_is_for_ever(self: Reconciler, site: Json) -> bool:
    if PAUSED in site["metadata"].get("annotations", {}):
        _paused.add(site["metadata"]["uid"])
    return site["metadata"]["uid"] in _paused


replaces_older_children = Mutant(
    "replaces-older-children", "Makes anew what another build made.", {"OP-20": "is deleted"}
)
disowns_older_sites = Mutant(
    "disowns-older-sites", "Calls a Site that another build served unready.", {"OP-20": "Ready=False"}
)
_own_children: set[tuple[Resource, Key]] = set()
_own_sites: set[Key] = set()


@replaces_older_children.replaces(Reconciler, "ensure")
async def _replace_unless_ours(self: Reconciler, site: Json, resource: Resource, wanted: Json) -> None:
    place = (resource, key_of(wanted))
    if place not in _own_children and self.cached(resource, wanted):
        await self.kube.delete(resource, wanted)
    _own_children.add(place)
    await correct.ensure(self, site, resource, wanted)


@disowns_older_sites.replaces(Reconciler, "reconcile")
async def _unless_it_came_first(self: Reconciler, site: Json) -> None:
    if "status" not in site:
        _own_sites.add(key_of(site))
    if key_of(site) in _own_sites or "deletionTimestamp" in site["metadata"]:
        await correct.reconcile_site(self, site)
    else:
        await self.kube.patch(
            SITES, site, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, "status"
        )


misses_gaps = Mutant(
    "misses-children-in-a-gap",
    "Acts on nothing that a new list of its children shows.",
    {"OP-17": "misses the 1st"},
)


@misses_gaps.replaces(Informer, "_list")
async def _children_silently(self: Informer) -> None:
    is_silent = self.synced.is_set() and self.resource != SITES
    await (correct.list_silently(self) if is_silent else correct.list_all(self))


ready_for_good = Mutant("ready-for-good", "Never takes Ready back.", {"OP-29": "goes on saying"})
unready_for_good = Mutant(
    "unready-for-good", "Once it has taken Ready back, never says it again.", {"OP-29": "Ready=False"}
)
_was_ready: set[tuple[str, int]] = set()
_has_fallen: set[tuple[str, int]] = set()


@ready_for_good.replaces(Reconciler, "status_of")
def _keep_ready(self: Reconciler, site: Json) -> Json:
    status = correct.status_of(self, site)
    return status | {"conditions": site["status"]["conditions"]} if correct.is_ready(site) else status


@unready_for_good.replaces(Reconciler, "status_of")
def _stay_unready(self: Reconciler, site: Json) -> Json:
    status = correct.status_of(self, site)
    spec = (site["metadata"]["uid"], site["metadata"]["generation"])
    if correct.is_ready({"status": status}):
        _was_ready.add(spec)
    elif spec in _was_ready:
        _has_fallen.add(spec)
    return status | {"conditions": [{"type": "Ready", "status": "False"}]} if spec in _has_fallen else status


ignores_theme = Mutant(
    "ignores-a-new-theme", "Reads the theme, and does not act when it changes.", {"OP-31": "data.colour blue"}
)


@ignores_theme.replaces(Manager, "on_theme")
def _no_pass(self: Manager, theme: Json) -> None:
    pass
