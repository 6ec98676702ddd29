"""One pass over one Site."""

from pytest_spurconform.reference.common.informer import Informer
from pytest_spurconform.reference.common.kube import ApiError, Json, Kube, Resource, key_of
from pytest_spurconform.reference.operator.operator import children
from pytest_spurconform.reference.operator.operator.children import SITES

FINALIZER = "reference.spurconform.io/children"
PAUSED = "reference.spurconform.io/paused"


class Reconciler:
    """An error ends the pass, which the queue then repeats."""

    def __init__(self, kube: Kube, caches: list[Informer]) -> None:
        self.kube = kube
        self._caches = {cache.resource: cache for cache in caches}

    async def reconcile(self, site: Json) -> None:
        if "deletionTimestamp" in site["metadata"]:
            if FINALIZER in site["metadata"].get("finalizers", []):
                await self.finalize(site)
        elif FINALIZER not in site["metadata"].get("finalizers", []):
            await self.set_finalizers(site, [*site["metadata"].get("finalizers", []), FINALIZER])
        elif not self.is_paused(site):
            for resource, wanted in children.wanted(site, self.kube.namespace):
                await self.ensure(site, resource, wanted)
            await self.report(site)

    def is_paused(self, site: Json) -> bool:
        return PAUSED in site["metadata"].get("annotations", {})

    def cached(self, resource: Resource, wanted: Json) -> Json | None:
        return self._caches[resource].objects.get(key_of(wanted))

    async def ensure(self, site: Json, resource: Resource, wanted: Json) -> None:
        present = self.cached(resource, wanted)
        if present is None:
            await self.kube.create(resource, wanted)
        elif not children.is_of(present, site):
            raise ApiError(409, f"{resource.plural} {key_of(wanted)} is another Site's")
        elif not children.covers(present, wanted):
            await self.correct(resource, present, wanted)

    async def correct(self, resource: Resource, present: Json, wanted: Json) -> None:
        await self.kube.patch(resource, present, wanted)

    async def finalize(self, site: Json) -> None:
        """The finalizer goes last, so that a crash leaves the work due."""
        await self.remove_children(site)
        await self.drop_finalizer(site)

    async def remove_children(self, site: Json) -> None:
        for resource, wanted in children.wanted(site, self.kube.namespace):
            present = await self.kube.get(resource, *key_of(wanted))  # the cache may not have it yet
            if present and children.is_of(present, site):
                await self.kube.delete(resource, present)

    async def drop_finalizer(self, site: Json) -> None:
        await self.set_finalizers(
            site, [name for name in site["metadata"]["finalizers"] if name != FINALIZER]
        )

    async def set_finalizers(self, site: Json, finalizers: list[str]) -> None:
        await self.update(site | {"metadata": site["metadata"] | {"finalizers": finalizers}})

    async def update(self, site: Json) -> None:
        await self.kube.request("PUT", SITES.path(*key_of(site)), site)

    def status_of(self, site: Json) -> Json:
        wanted = children.wanted(site, self.kube.namespace)
        is_ready = all(children.covers(self.cached(resource, child), child) for resource, child in wanted)
        ready = {"type": "Ready", "status": str(is_ready)}
        return {"observedGeneration": site["metadata"]["generation"], "conditions": [ready]}

    async def report(self, site: Json) -> None:
        status = self.status_of(site)
        if status != site.get("status") and self.is_worth_reporting(status):
            await self.kube.patch(SITES, site, {"status": status}, "status")

    def is_worth_reporting(self, status: Json) -> bool:
        """A cache that has yet to see a child is no news."""
        return bool(status["conditions"][0]["status"] == "True")
