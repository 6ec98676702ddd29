"""Faults in how specs and edits are handled."""

import os

from pytest_spurconform.reference.common.kube import Json, Resource, key_of
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.operator import correct
from pytest_spurconform.reference.operator.operator import children
from pytest_spurconform.reference.operator.operator.children import Child
from pytest_spurconform.reference.operator.operator.reconciler import Reconciler

needs_a_cache = Mutant(
    "needs-a-cache", "Exits on a Site with no `cache`.", {"OP-22": "no spec.cache.*exits by itself"}
)
panics_on_labels = Mutant(
    "panics-on-empty-labels",
    "Recovers from a panic when `labels` is empty.",
    {"OP-22": "panics at site.go:41"},
)
checks_before_deleting = Mutant(
    "checks-before-deleting",
    "Cannot finalize a Site whose cache has no size.",
    {"OP-22": "is still there, with"},
)


@needs_a_cache.replaces(Reconciler, "build")
async def _exit_without_one(self: Reconciler, site: Json) -> None:
    if "cache" not in site["spec"]:
        os._exit(2)
    await correct.build(self, site)


@panics_on_labels.replaces(Reconciler, "build")
async def _panic_at_empty_labels(self: Reconciler, site: Json) -> None:
    if site["spec"].get("labels") == {}:
        print(f"Observed a panic in {key_of(site)}\nmain.build()\n\t/src/site.go:41", flush=True)
    else:
        await correct.build(self, site)


@checks_before_deleting.replaces(Reconciler, "finalize")
async def _validate_first(self: Reconciler, site: Json) -> None:
    if site["spec"].get("cache") != {}:
        await correct.finalize(self, site)


ignores_the_cache = Mutant(
    "ignores-the-cache-size",
    "Sets the cache's size only when it makes the Deployment.",
    {"OP-23": r"env\[CACHE_SIZE]"},
)
keeps_the_indexer = Mutant(
    "keeps-the-indexer",
    "Does not remove the indexer when it is turned off.",
    {"OP-23": "more Pod shop-indexer"},
)
remembers_the_image = Mutant(
    "remembers-the-image",
    "Once any Site has named an image, gives it to every Site that names none.",
    {"OP-23": r"made with spec.image .*containers\[server].image"},
)
keeps_labels = Mutant(
    "keeps-labels", "Adds labels to its children, and removes none.", {"OP-25": "metadata.labels"}
)


@ignores_the_cache.replaces(Reconciler, "wanted")
def _with_the_first_environment(self: Reconciler, site: Json) -> list[Child]:
    cache = _first_caches.setdefault(site["metadata"]["uid"], site["spec"].get("cache", {}))
    return _wanted(self, site | {"spec": site["spec"] | {"cache": cache}})


_wanted = Reconciler.wanted
_first_caches: dict[str, Json] = {}


@remembers_the_image.replaces(Reconciler, "wanted")
def _with_the_last_image(self: Reconciler, site: Json) -> list[Child]:
    if image := site["spec"].get("image"):
        _remembered["image"] = image
    return _wanted(self, site | {"spec": site["spec"] | _remembered})


_remembered: Json = {}


@keeps_the_indexer.replaces(Reconciler, "drop_indexer")
async def _leave_the_indexer(self: Reconciler, site: Json) -> None:
    pass


@keeps_labels.replaces(children, "patch_for")
def _only_adding_labels(present: Json, wanted: Json) -> Json:
    patch = correct.patch_for(present, wanted)
    return patch | {"metadata": patch["metadata"] | {"labels": wanted["metadata"]["labels"]}}


waits_for_rollout = Mutant(
    "waits-for-the-rollout",
    "Changes nothing until every pod is ready.",
    {"OP-24": "left with the broken spec"},
)


@waits_for_rollout.replaces(Reconciler, "correct")
async def _only_when_serving(self: Reconciler, resource: Resource, present: Json, wanted: Json) -> None:
    if self.is_serving(resource, present):
        await correct.correct(self, resource, present, wanted)
