"""One pass over one Site."""

from pytest_spurconform.reference.common.informer import Informer
from pytest_spurconform.reference.common.kube import PODS, ApiError, Json, Kube, Resource, key_of
from pytest_spurconform.reference.operator.operator import children
from pytest_spurconform.reference.operator.operator.children import DEPLOYMENTS, SITES, Child, Surroundings

FINALIZER = "reference.spurconform.io/children"
PAUSED = "reference.spurconform.io/paused"


class Reconciler:
    """An error ends the pass, which the queue then repeats."""

    def __init__(self, kube: Kube, caches: list[Informer], themes: Informer, image: str) -> None:
        self.kube = kube
        self.themes = themes
        self._image = image
        self._caches = {cache.resource: cache for cache in caches}

    async def reconcile(self, site: Json) -> None:
        if "deletionTimestamp" in site["metadata"]:
            if FINALIZER in site["metadata"].get("finalizers", []):
                await self.finalize(site)
        elif FINALIZER not in site["metadata"].get("finalizers", []):
            await self.set_finalizers(site, [*site["metadata"].get("finalizers", []), FINALIZER])
        elif not self.is_paused(site):
            await self.build(site)

    async def build(self, site: Json) -> None:
        wanted = self.wanted(site)
        for resource, child in wanted:
            await self.ensure(site, resource, child)
        await self.drop_indexer(site)
        if all(children.covers(self.cached(resource, child), child) for resource, child in wanted):
            await self.report(site)  # a cache that has yet to see a child is no news

    def wanted(self, site: Json) -> list[Child]:
        return children.wanted(site, Surroundings(self.kube.namespace, self._image, self.theme_of(site)))

    def theme_of(self, site: Json) -> Json:
        name = site["spec"].get("themeConfigMap")
        theme = self.themes.objects.get((site["metadata"]["namespace"], name)) if name else {}
        if theme is None:
            raise ApiError(404, f"there is no ConfigMap {name} yet")
        return dict(theme.get("data", {}))

    async def drop_indexer(self, site: Json) -> None:
        namespace, name = key_of(site)
        indexer = self._caches[PODS].objects.get((namespace, f"{name}-indexer"))
        if indexer and not site["spec"]["isIndexed"] and children.is_of(indexer, site):
            await self.kube.delete(PODS, indexer)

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
        elif self.has_ended(present):
            await self.kube.delete(resource, present)
        elif not children.covers(present, wanted):
            await self.correct(resource, present, wanted)

    def has_ended(self, child: Json) -> bool:
        return child.get("status", {}).get("phase") in ("Failed", "Succeeded")

    async def correct(self, resource: Resource, present: Json, wanted: Json) -> None:
        await self.kube.patch(resource, present, children.patch_for(present, wanted))

    async def finalize(self, site: Json) -> None:
        """The finalizer goes last, so that a crash leaves the work due."""
        await self.remove_children(site)
        await self.drop_finalizer(site)

    async def remove_children(self, site: Json) -> None:
        for resource, wanted in children.wanted(site, Surroundings(self.kube.namespace)):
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
        found = [(resource, self.cached(resource, child) or {}) for resource, child in self.wanted(site)]
        ready = {
            "type": "Ready",
            "status": str(all(self.is_serving(resource, child) for resource, child in found)),
        }
        return {"observedGeneration": site["metadata"]["generation"], "conditions": [ready]}

    def is_serving(self, resource: Resource, child: Json) -> bool:
        status = child.get("status", {})
        if resource == DEPLOYMENTS:
            counts = {status.get(count, 0) for count in ("replicas", "updatedReplicas", "readyReplicas")}
            is_current = status.get("observedGeneration") == child["metadata"]["generation"]
            return is_current and counts == {child["spec"]["replicas"]}
        conditions = {one["type"]: one["status"] for one in status.get("conditions", [])}
        return resource != PODS or conditions.get("Ready") == "True"

    async def report(self, site: Json) -> None:
        status = self.status_of(site)
        if status != site.get("status"):
            await self.kube.patch(SITES, site, {"status": status}, "status")
