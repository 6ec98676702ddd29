"""Faults of the generic operator, roughly in the order of the requirements that catch them."""

import asyncio
import math
import os
import time
import uuid

from pytest_spurconform.reference.common.election import Election
from pytest_spurconform.reference.common.informer import Informer, Key
from pytest_spurconform.reference.common.kube import ApiError, Json, Resource, key_of
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.operator.operator import children
from pytest_spurconform.reference.operator.operator.children import CONFIG_MAPS, SITES, Child
from pytest_spurconform.reference.operator.operator.manager import Manager
from pytest_spurconform.reference.operator.operator.reconciler import PAUSED, Reconciler

_EVENTS = Resource("v1", "events")
_ensure = Reconciler.ensure
_finalize = Reconciler.finalize
_list = Informer._list
_on_child = Manager.on_child
_reconcile_key = Manager.reconcile
_reconcile_site = Reconciler.reconcile
_status_of = Reconciler.status_of
_update = Reconciler.update
_wanted = children.wanted
_NOT_ACTED_ON = "the operator wrote nothing"


async def _post_event(reconciler: Reconciler, site: Json, kind: str, reason: str) -> None:
    namespace, name = key_of(site)
    about = {"apiVersion": SITES.api_version, "kind": "Site", "namespace": namespace, "name": name}
    metadata = {"namespace": namespace, "generateName": f"{name}-"}
    await reconciler.kube.create(
        _EVENTS, {"metadata": metadata, "involvedObject": about, "type": kind, "reason": reason}
    )


does_nothing = Mutant(
    "operator-does-nothing",
    "Starts, watches and leads, but reconciles nothing.",
    {"OP-1": _NOT_ACTED_ON},
    does_nothing=True,
)


@does_nothing.replaces(Manager, "reconcile")
async def _skip_the_pass(self: Manager, key: Key) -> None:
    pass


never_updates_children = Mutant(
    "never-updates-children", "Makes children, and never changes one.", {"OP-1": "is of generation 1, not 2"}
)


@never_updates_children.replaces(Reconciler, "correct")
async def _leave_it(self: Reconciler, resource: Resource, present: Json, wanted: Json) -> None:
    pass


counts_passes = Mutant(
    "counts-its-passes", "Writes a counter into the status on every pass.", {"OP-2": "hot loop"}
)


@counts_passes.replaces(Reconciler, "status_of")
def _with_a_counter(self: Reconciler, site: Json) -> Json:
    time.sleep(0.05)
    return _status_of(self, site) | {"passes": site.get("status", {}).get("passes", 0) + 1}


posts_on_every_pass = Mutant(
    "posts-on-every-pass", "Posts an Event on each periodic pass.", {"OP-3": "Synced Events pile up"}
)


@posts_on_every_pass.replaces(Manager, "reconcile")
async def _pass_and_post(self: Manager, key: Key) -> float | None:
    await _reconcile_key(self, key)
    if key not in self.sites.objects:
        return None
    await _post_event(self.reconciler, self.sites.objects[key], "Normal", "Synced")
    return 0.4


salts_revision = Mutant(
    "salts-the-revision",
    "Each process hashes the pod template with a salt of its own.",
    {"OP-4": "gets another spec.template"},
)
_SALT = uuid.uuid4().hex[:8]


@salts_revision.replaces(children, "revision")
def _salted(site: Json) -> str:
    return f"{_SALT}-{len(site['spec']['text'])}"


skips_first_list = Mutant(
    "skips-the-first-list", "Acts only on what changes after its start.", {"OP-5": _NOT_ACTED_ON}
)
skips_later_lists = Mutant(
    "skips-later-lists", "Fills its cache after a 410, and acts on none of it.", {"OP-6": _NOT_ACTED_ON}
)
follower_drops_sites = Mutant(
    "follower-drops-sites", "Forgets what it saw while it followed.", {"OP-7": _NOT_ACTED_ON}
)


async def _list_silently(self: Informer) -> None:
    on_change = self._on_change
    self._on_change = lambda obj: None
    try:
        await _list(self)
    finally:
        self._on_change = on_change


@skips_first_list.replaces(Informer, "_list")
async def _first_list_is_silent(self: Informer) -> None:
    await (_list(self) if self.synced.is_set() else _list_silently(self))


@skips_later_lists.replaces(Informer, "_list")
async def _later_lists_are_silent(self: Informer) -> None:
    await (_list_silently(self) if self.synced.is_set() else _list(self))


@skips_first_list.replaces(Manager, "catch_up")
@follower_drops_sites.replaces(Manager, "catch_up")
def _begin_with_nothing(self: Manager) -> None:
    pass


leads_regardless = Mutant(
    "leads-regardless", "Reconciles whether or not it leads.", {"OP-8": "while another holds the Lease"}
)


@leads_regardless.replaces(Manager, "run")
async def _lead_regardless(self: Manager, election: Election) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(self.lead())
        await election.run(lambda: asyncio.sleep(math.inf))


entry_has_no_namespace = Mutant(
    "entry-has-no-namespace",
    "Namesakes share one entry, which the first to go removes.",
    {"OP-9": "is deleted"},
)
one_site_a_name = Mutant(
    "one-site-a-name", "Takes a namesake for the Site that it knows.", {"OP-9": "namesakes have none"}
)
deletes_by_name = Mutant(
    "deletes-by-name",
    "Does not check whose child it deletes.",
    {"OP-15": "deleted and made again|is missing"},
)


@entry_has_no_namespace.replaces(children, "wanted")
def _with_a_shared_entry(site: Json, home: str) -> list[Child]:
    *others, (resource, _) = _wanted(site, home)
    name = site["metadata"]["name"]
    metadata = {"namespace": home, "name": name, "labels": {children.SITE_UID: "any"}}
    present = {"metadata": metadata | {"annotations": {children.SITE_KEY: name}}}
    return [*others, (resource, present)]


@entry_has_no_namespace.replaces(Manager, "on_child")
def _wake_all(self: Manager, child: Json) -> None:
    self.catch_up()


@entry_has_no_namespace.replaces(children, "is_of")
def _any_child(child: Json, site: Json) -> bool:
    return True


@deletes_by_name.replaces(Reconciler, "remove_children")
async def _remove_namesakes(self: Reconciler, site: Json) -> None:
    for resource, wanted in _wanted(site, self.kube.namespace):
        await self.kube.delete(resource, wanted)


@one_site_a_name.replaces(Manager, "reconcile")
async def _the_first_of_that_name(self: Manager, key: Key) -> None:
    await _reconcile_key(self, next((known for known in self.sites.objects if known[1] == key[1]), key))


never_drops_finalizer = Mutant(
    "never-drops-the-finalizer",
    "Removes the children, and keeps the finalizer.",
    {"OP-10": "still there, with"},
)
leaves_children = Mutant(
    "leaves-children", "Drops the finalizer, and removes nothing.", {"OP-10": "still there: .*ConfigMap"}
)


@never_drops_finalizer.replaces(Reconciler, "drop_finalizer")
@leaves_children.replaces(Reconciler, "remove_children")
async def _skip_it(self: Reconciler, site: Json) -> None:
    pass


finalizer_needs_theme = Mutant(
    "finalizer-needs-the-theme",
    "Cannot finalize a Site whose theme has gone.",
    {"OP-11": "still there, with"},
)


@finalizer_needs_theme.replaces(Reconciler, "finalize")
async def _read_the_theme_first(self: Reconciler, site: Json) -> None:
    await self.kube.request("GET", CONFIG_MAPS.path(site["metadata"]["namespace"], "theme"))
    await _finalize(self, site)


strands_degraded = Mutant(
    "strands-degraded",
    "Sets Degraded on a failed call, and never clears it.",
    {"OP-12": "left with Degraded=True"},
)
_degraded: set[str] = set()


@strands_degraded.replaces(Reconciler, "ensure")
async def _note_failures(self: Reconciler, site: Json, resource: Resource, wanted: Json) -> None:
    try:
        await _ensure(self, site, resource, wanted)
    except ApiError:
        _degraded.add(site["metadata"]["uid"])
        raise


@strands_degraded.replaces(Reconciler, "status_of")
def _with_degraded(self: Reconciler, site: Json) -> Json:
    status = _status_of(self, site)
    if site["metadata"]["uid"] in _degraded:
        status["conditions"].append({"type": "Degraded", "status": "True"})
    return status


finalizer_goes_first = Mutant(
    "finalizer-goes-first",
    "Drops the finalizer, and then removes the children.",
    {"OP-13": "more .* is left"},
)


@finalizer_goes_first.replaces(Reconciler, "finalize")
async def _in_the_wrong_order(self: Reconciler, site: Json) -> None:
    await self.drop_finalizer(site)
    await self.remove_children(site)


overwrites_on_conflict = Mutant(
    "overwrites-on-conflict",
    "After a 409, sends its old copy with the new version.",
    {"OP-14": "edit of a Site is lost"},
)
warns_of_conflicts = Mutant(
    "warns-of-conflicts", "Posts a Warning for a 409.", {"OP-21": "the Warning UpdateFailed"}
)


@overwrites_on_conflict.replaces(Reconciler, "update")
async def _force_it(self: Reconciler, site: Json) -> None:
    try:
        await _update(self, site)
    except ApiError:
        now = await self.kube.request("GET", SITES.path(*key_of(site)))
        version = {"resourceVersion": now["metadata"]["resourceVersion"]}
        await _update(self, site | {"metadata": site["metadata"] | version})


@warns_of_conflicts.replaces(Reconciler, "update")
async def _warn(self: Reconciler, site: Json) -> None:
    try:
        await _update(self, site)
    except ApiError:
        await _post_event(self, site, "Warning", "UpdateFailed")
        raise


panics = Mutant(
    "panics-after-an-edit", "Recovers from a panic whenever it corrects a child.", {"OP-16": "panics"}
)
lacks_a_permission = Mutant(
    "lacks-a-permission",
    "Tries to make a Secret, which its role forbids.",
    {"OP-16": "may not create secrets"},
)


@panics.replaces(Reconciler, "correct")
async def _panic_and_recover(self: Reconciler, resource: Resource, present: Json, wanted: Json) -> None:
    print("Observed a panic: nil map", flush=True)
    await self.kube.patch(resource, present, wanted)


@lacks_a_permission.replaces(Reconciler, "correct")
async def _also_make_a_secret(self: Reconciler, resource: Resource, present: Json, wanted: Json) -> None:
    await self.kube.patch(resource, present, wanted)
    await self.kube.create(Resource("v1", "secrets"), {"metadata": wanted["metadata"]})


misses_changed_children = Mutant(
    "misses-changed-children",
    "Looks at a child only when its Site changes.",
    {"OP-17": "stays as someone else"},
)
misses_deleted_children = Mutant(
    "misses-deleted-children", "Does not notice that a child has gone.", {"OP-17": "stays away"}
)
exits_to_repair = Mutant(
    "exits-to-repair", "Exits when a child of a live Site has gone.", {"OP-17": "exited"}
)


def _is_gone(manager: Manager, child: Json) -> bool:
    cached = [obj for informer in manager.informers for obj in informer.objects.values()]
    return all(obj["metadata"]["uid"] != child["metadata"]["uid"] for obj in cached)


@misses_changed_children.replaces(Manager, "on_child")
def _only_until_ready(self: Manager, child: Json) -> None:
    for key, site in self.sites.objects.items():
        if site.get("status", {}).get("observedGeneration") != site["metadata"]["generation"]:
            self.queue.add(key)


@misses_deleted_children.replaces(Manager, "on_child")
def _unless_gone(self: Manager, child: Json) -> None:
    if not _is_gone(self, child):
        _on_child(self, child)


@exits_to_repair.replaces(Manager, "on_child")
def _exit_if_gone(self: Manager, child: Json) -> None:
    live = [site for site in self.sites.objects.values() if "deletionTimestamp" not in site["metadata"]]
    if _is_gone(self, child) and any(children.is_of(child, site) for site in live):
        os._exit(1)
    _on_child(self, child)


ready_before_its_lists = Mutant(
    "ready-before-its-lists", "Is ready as soon as it listens.", {"OP-18": "no list has been answered"}
)


@ready_before_its_lists.replaces(Manager, "is_ready")
def _always(self: Manager) -> bool:
    return True


ignores_pause = Mutant("ignores-the-pause", "Works on a paused Site.", {"OP-19": "it went on to patch"})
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
    await _ensure(self, site, resource, wanted)


@disowns_older_sites.replaces(Reconciler, "reconcile")
async def _unless_it_came_first(self: Reconciler, site: Json) -> None:
    if "status" not in site:
        _own_sites.add(key_of(site))
    if key_of(site) in _own_sites or "deletionTimestamp" in site["metadata"]:
        await _reconcile_site(self, site)
    else:
        await self.kube.patch(
            SITES, site, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, "status"
        )
