"""Watches Sites and their children, and has them reconciled while it leads."""

from pytest_spurconform.reference.common.election import Election
from pytest_spurconform.reference.common.informer import Informer, Key
from pytest_spurconform.reference.common.kube import PODS, Json, Kube, key_of
from pytest_spurconform.reference.common.work_queue import WorkQueue
from pytest_spurconform.reference.operator.operator.children import (
    CONFIG_MAPS,
    DEPLOYMENTS,
    SITE_KEY,
    SITE_UID,
    SITES,
)
from pytest_spurconform.reference.operator.operator.reconciler import Reconciler


class Manager:
    def __init__(self, kube: Kube, image: str) -> None:
        self.sites = Informer(kube, SITES, self.on_site, accepts_stale=True)
        caches = [
            Informer(kube, resource, self.on_child, labels=SITE_UID)
            for resource in (CONFIG_MAPS, DEPLOYMENTS, PODS)
        ]
        themes = Informer(
            kube, CONFIG_MAPS, self.on_theme, labels=f"!{SITE_UID}", fields="metadata.name!=kube-root-ca.crt"
        )
        self.informers = [self.sites, themes, *caches]
        self.reconciler = Reconciler(kube, caches, themes, image)
        self.queue: WorkQueue[Key] = WorkQueue(self.reconcile)

    def is_ready(self) -> bool:
        return all(informer.synced.is_set() for informer in self.informers)

    def on_site(self, site: Json) -> None:
        self.queue.add(key_of(site))

    def on_child(self, child: Json) -> None:
        if named := child["metadata"].get("annotations", {}).get(SITE_KEY):
            namespace, _, name = named.partition("/")
            self.queue.add((namespace, name))
        else:  # another writer has dropped it
            self.catch_up()

    def on_theme(self, theme: Json) -> None:
        namespace, name = key_of(theme)
        for key, site in self.sites.objects.items():
            if key[0] == namespace and site["spec"].get("themeConfigMap") == name:
                self.queue.add(key)

    async def run(self, election: Election) -> None:
        await election.run(self.lead)

    async def lead(self) -> None:
        self.queue = WorkQueue(self.reconcile)  # the last term may have ended in the middle of a pass
        self.catch_up()
        await self.queue.run(*(informer.synced for informer in self.informers))

    def catch_up(self) -> None:
        for key in self.sites.objects:
            self.queue.add(key)

    async def reconcile(self, key: Key) -> float | None:
        site = self.sites.objects.get(key)
        if site:
            await self.reconciler.reconcile(site)
        return None
