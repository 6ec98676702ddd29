"""A cache of one resource, kept current by list and watch."""

import asyncio
import logging
from collections.abc import Callable

from pytest_spurconform.reference.common.backoff import Backoff
from pytest_spurconform.reference.common.kube import ApiError, Json, Kube, Resource, key_of

log = logging.getLogger(__name__)
Key = tuple[str, str]  # namespace and name


class Informer:
    """Calls `on_change` with each object that was added, changed or (no longer in `objects`) deleted."""

    def __init__(
        self,
        kube: Kube,
        resource: Resource,
        on_change: Callable[[Json], object],
        *,
        namespace: str = "",
        labels: str = "",
        fields: str = "",
        accepts_stale: bool = False,
    ) -> None:
        self.resource = resource
        self.objects: dict[Key, Json] = {}
        self.synced = asyncio.Event()
        self._kube = kube
        self._on_change = on_change
        self._path = resource.path(namespace)
        self._selectors = {"labelSelector": labels, "fieldSelector": fields}
        self._version = ""
        self._first_version = "0" if accepts_stale else ""  # as client-go lists at first

    async def run(self) -> None:
        backoff = Backoff()
        while True:
            try:
                if not self._version:
                    await self._list()
                async for event in self._kube.watch(
                    self._path, resourceVersion=self._version, **self._selectors
                ):
                    backoff.reset()
                    self._version = event["object"]["metadata"]["resourceVersion"]
                    if event["type"] == "DELETED":
                        self.remove(event["object"])
                    elif event["type"] != "BOOKMARK":
                        self.store(event["object"])
            except ApiError as error:
                log.warning("watching %s: %s", self.resource.plural, error)
                await self.after_broken_watch(error)
            await asyncio.sleep(backoff.next())

    async def after_broken_watch(self, error: ApiError) -> None:
        if error.code == 410:  # the changes since our version are lost; only a list can tell the truth
            self._version = ""

    def vanished(self, listed: list[Json]) -> list[Json]:
        """Cached objects that a fresh list lacks: they were deleted while no watch was looking."""
        alive = {obj["metadata"]["uid"] for obj in listed}
        return [obj for obj in self.objects.values() if obj["metadata"]["uid"] not in alive]

    def store(self, obj: Json) -> None:
        self.objects[key_of(obj)] = obj
        self._on_change(obj)

    def remove(self, obj: Json) -> None:
        self.objects.pop(key_of(obj), None)
        self._on_change(obj)

    async def _list(self) -> None:
        query = self._selectors | {"resourceVersion": "" if self.synced.is_set() else self._first_version}
        found = await self._kube.request("GET", self._path, None, seconds=30, **query)
        listed = found["items"] or []
        for obj in self.vanished(listed):
            self.remove(obj)
        for obj in listed:
            self.store(obj)
        self._version = found["metadata"]["resourceVersion"]
        self.synced.set()
