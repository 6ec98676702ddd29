"""The policies as they are before a mutant replaces them, for mutants that only add to them."""

from pytest_spurconform.reference.common.informer import Informer
from pytest_spurconform.reference.common.kube import Json, Resource, key_of
from pytest_spurconform.reference.operator.operator import children
from pytest_spurconform.reference.operator.operator.children import SITES
from pytest_spurconform.reference.operator.operator.manager import Manager
from pytest_spurconform.reference.operator.operator.reconciler import Reconciler

build = Reconciler.build
correct = Reconciler.correct
ensure = Reconciler.ensure
finalize = Reconciler.finalize
list_all = Informer._list
on_child = Manager.on_child
patch_for = children.patch_for
reconcile_key = Manager.reconcile
reconcile_site = Reconciler.reconcile
status_of = Reconciler.status_of
theme_of = Reconciler.theme_of
update = Reconciler.update
wanted = children.wanted


async def post_event(reconciler: Reconciler, site: Json, kind: str, reason: str) -> None:
    namespace, name = key_of(site)
    about = {"apiVersion": SITES.api_version, "kind": "Site", "namespace": namespace, "name": name}
    metadata = {"namespace": namespace, "generateName": f"{name}-"}
    event = {"metadata": metadata, "involvedObject": about, "type": kind, "reason": reason}
    await reconciler.kube.create(Resource("v1", "events"), event)


async def list_silently(informer: Informer) -> None:
    on_change = informer._on_change
    informer._on_change = lambda obj: None
    try:
        await list_all(informer)
    finally:
        informer._on_change = on_change


def is_ready(site: Json) -> bool:
    return any(one["status"] == "True" for one in site.get("status", {}).get("conditions", [])[:1])
