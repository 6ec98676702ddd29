"""Faults in what follows a deletion, a lost pod, a late dependency or another writer."""

import asyncio
import uuid

from pytest_spurconform.reference.common.kube import Json, Resource
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.operator import correct
from pytest_spurconform.reference.operator.operator import children
from pytest_spurconform.reference.operator.operator.children import (
    CONFIG_MAPS,
)
from pytest_spurconform.reference.operator.operator.reconciler import Reconciler

fails_on_old_children = Mutant(
    "fails-on-old-children",
    "Gives up for good on a Site that meets its forerunner's child.",
    {"OP-26": "wrote nothing|not ready"},
)
gives_up_without_theme = Mutant(
    "gives-up-without-a-theme",
    "Gives up for good on a Site whose theme is not there yet.",
    {"OP-30": "not ready"},
)
_given_up: set[str] = set()


@fails_on_old_children.replaces(Reconciler, "ensure")
async def _give_up_on_a_stranger(self: Reconciler, site: Json, resource: Resource, wanted: Json) -> None:
    present = self.cached(resource, wanted)
    if present and "deletionTimestamp" in present["metadata"] and not children.is_of(present, site):
        _given_up.add(site["metadata"]["uid"])
    if site["metadata"]["uid"] not in _given_up:
        await correct.ensure(self, site, resource, wanted)


@gives_up_without_theme.replaces(Reconciler, "build")
async def _give_up_without_it(self: Reconciler, site: Json) -> None:
    name = site["spec"].get("themeConfigMap")
    if name and not await self.kube.get(CONFIG_MAPS, site["metadata"]["namespace"], name):
        _given_up.add(site["metadata"]["uid"])
    if site["metadata"]["uid"] not in _given_up:
        await correct.build(self, site)


fights_deletion = Mutant(
    "fights-foreground-deletion",
    "Goes on making the page of a Site that is being deleted.",
    {"OP-27": "made again each time|still there"},
)
stuck_unless_ready = Mutant(
    "finalizes-only-when-ready",
    "Cannot finalize a Site that was never ready.",
    {"OP-27": "is still there, with"},
)


@fights_deletion.replaces(Reconciler, "reconcile")
async def _make_it_again(self: Reconciler, site: Json) -> None:
    await correct.reconcile_site(self, site)
    if site["metadata"].get("finalizers") == ["foregroundDeletion"]:
        for resource, child in self.wanted(site)[:2]:
            await self.ensure(site, resource, child)


@stuck_unless_ready.replaces(Reconciler, "finalize")
async def _only_if_ready(self: Reconciler, site: Json) -> None:
    if site["metadata"]["uid"] in _were_ready:
        await correct.finalize(self, site)


@stuck_unless_ready.replaces(Reconciler, "report")
async def _remember_readiness(self: Reconciler, site: Json) -> None:
    if correct.is_ready(site):
        _were_ready.add(site["metadata"]["uid"])
    await _report(self, site)


_report = Reconciler.report
_were_ready: set[str] = set()
keeps_failed_pod = Mutant(
    "keeps-a-failed-pod", "Makes its pod again only once that has gone.", {"OP-28": "is left Failed"}
)


@keeps_failed_pod.replaces(Reconciler, "has_ended")
def _never_ended(self: Reconciler, child: Json) -> bool:
    return False


replaces_injected_pod = Mutant(
    "replaces-an-injected-pod",
    "Replaces a pod that has other containers than it wants.",
    {"OP-33": "Pod is deleted and made again|hot loop"},
)
fights_labels = Mutant(
    "fights-foreign-labels",
    "Patches a child for as long as it has a label that a patch cannot remove.",
    {"OP-33": "hot loop"},
)


@replaces_injected_pod.replaces(Reconciler, "has_ended")
def _or_differs(self: Reconciler, child: Json) -> bool:
    return len(child.get("spec", {}).get("containers", [])) > 1


@fights_labels.replaces(Reconciler, "ensure")
async def _insist_on_its_labels(self: Reconciler, site: Json, resource: Resource, wanted: Json) -> None:
    await correct.ensure(self, site, resource, wanted)
    present = self.cached(resource, wanted)
    if present and resource == CONFIG_MAPS and present["metadata"]["labels"] != wanted["metadata"]["labels"]:
        await asyncio.sleep(0.05)
        await self.kube.patch(resource, present, {"metadata": {"annotations": {"tried": uuid.uuid4().hex}}})
