"""Faults that show when a call, a process or a watch is disturbed."""

import asyncio
import contextlib
import math

from pytest_spurconform.reference.common.election import Election
from pytest_spurconform.reference.common.informer import Informer, Key
from pytest_spurconform.reference.common.kube import ApiError, Json, Resource, key_of
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.operator import correct
from pytest_spurconform.reference.operator.operator.children import (
    CONFIG_MAPS,
    SITES,
)
from pytest_spurconform.reference.operator.operator.manager import Manager
from pytest_spurconform.reference.operator.operator.reconciler import Reconciler

skips_first_list = Mutant(
    "skips-the-first-list",
    "Acts only on what changes after its start.",
    {"OP-5": "the operator wrote nothing"},
)
skips_later_lists = Mutant(
    "skips-later-lists",
    "Fills its cache after a 410, and acts on none of it.",
    {"OP-6": "the operator wrote nothing"},
)
follower_drops_sites = Mutant(
    "follower-drops-sites", "Forgets what it saw while it followed.", {"OP-7": "the operator wrote nothing"}
)


@skips_first_list.replaces(Informer, "_list")
async def _first_list_is_silent(self: Informer) -> None:
    await (correct.list_all(self) if self.synced.is_set() else correct.list_silently(self))


@skips_later_lists.replaces(Informer, "_list")
async def _later_lists_are_silent(self: Informer) -> None:
    await (correct.list_silently(self) if self.synced.is_set() else correct.list_all(self))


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


strands_degraded = Mutant(
    "strands-degraded",
    "Sets Degraded on a failed call, and never clears it.",
    {"OP-12": "left with Degraded=True"},
)
_degraded: set[str] = set()


@strands_degraded.replaces(Reconciler, "ensure")
async def _note_failures(self: Reconciler, site: Json, resource: Resource, wanted: Json) -> None:
    try:
        await correct.ensure(self, site, resource, wanted)
    except ApiError:
        _degraded.add(site["metadata"]["uid"])
        raise


@strands_degraded.replaces(Reconciler, "status_of")
def _with_degraded(self: Reconciler, site: Json) -> Json:
    status = correct.status_of(self, site)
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
        await correct.update(self, site)
    except ApiError:
        now = await self.kube.request("GET", SITES.path(*key_of(site)))
        version = {"resourceVersion": now["metadata"]["resourceVersion"]}
        await correct.update(self, site | {"metadata": site["metadata"] | version})


@warns_of_conflicts.replaces(Reconciler, "update")
async def _warn(self: Reconciler, site: Json) -> None:
    try:
        await correct.update(self, site)
    except ApiError:
        await correct.post_event(self, site, "Warning", "UpdateFailed")
        raise


retries_for_neighbours = Mutant(
    "retries-only-for-neighbours",
    "Drops a failed pass, and goes over every Site whenever any of them changes.",
    {"OP-12": "is still there|wrote nothing|not ready"},
)


@retries_for_neighbours.replaces(Manager, "reconcile")
async def _drop_errors(self: Manager, key: Key) -> None:
    with contextlib.suppress(ApiError):
        await correct.reconcile_key(self, key)


@retries_for_neighbours.replaces(Manager, "on_site")
def _wake_every_site(self: Manager, site: Json) -> None:
    self.catch_up()


degrades_everyone = Mutant(
    "degrades-everyone",
    "After one failed call, says Degraded of every Site for ever.",
    {"OP-12": "left with Degraded=True"},
)
_has_failed: list[bool] = []


@degrades_everyone.replaces(Reconciler, "ensure")
async def _note_any_failure(self: Reconciler, site: Json, resource: Resource, wanted: Json) -> None:
    try:
        await correct.ensure(self, site, resource, wanted)
    except ApiError as error:
        _has_failed.extend([True] * (error.code == 500))
        raise


@degrades_everyone.replaces(Reconciler, "status_of")
def _all_degraded(self: Reconciler, site: Json) -> Json:
    status = correct.status_of(self, site)
    status["conditions"] += [{"type": "Degraded", "status": "True"}] * bool(_has_failed)
    return status


duplicates_later = Mutant(
    "duplicates-after-a-backoff",
    "Two seconds after a lost reply, makes a child with a generated name again.",
    {"OP-13": "more ConfigMap shop-log-. is left"},
)
_logged: set[str] = set()
_retries: list[asyncio.Task[None]] = []


async def _make_it_later(reconciler: Reconciler, log: Json) -> None:
    await asyncio.sleep(2)
    with contextlib.suppress(ApiError):
        await reconciler.kube.create(CONFIG_MAPS, log)


@duplicates_later.replaces(Reconciler, "build")
async def _also_make_a_log(self: Reconciler, site: Json) -> None:
    namespace, name = key_of(site)
    uid = site["metadata"]["uid"]
    owners = self.wanted(site)[0][1]["metadata"]["ownerReferences"]
    log = {
        "metadata": {
            "namespace": namespace,
            "generateName": f"{name}-log-",
            "labels": {"log": uid},
            "ownerReferences": owners,
        }
    }
    if uid not in _logged and not await self.kube.list(CONFIG_MAPS, namespace, labelSelector=f"log={uid}"):
        try:
            await self.kube.create(CONFIG_MAPS, log)
        except ApiError as error:
            if error.code:
                raise
            _retries.append(asyncio.create_task(_make_it_later(self, log)))
    _logged.add(uid)
    await correct.build(self, site)


leads_only_once = Mutant(
    "leads-only-once",
    "After losing its Lease, renews it again and does no work.",
    {"OP-32": "the operator wrote nothing"},
)


@leads_only_once.replaces(Manager, "run")
async def _one_term(self: Manager, election: Election) -> None:
    terms = iter([self.lead])
    await election.run(lambda: next(terms, lambda: asyncio.sleep(math.inf))())
