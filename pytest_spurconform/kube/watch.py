"""A list-and-watch loop that remembers what it saw."""

import contextlib
import json
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import urllib3

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.kube.client import ApiError, Json, Resource, name_of


@dataclass(frozen=True)
class Change:
    time: float  # time.monotonic()
    type: str  # ADDED, MODIFIED or DELETED
    object: Json


class Watch:
    """The current objects of one resource, and the newest `remember` changes to them."""

    def __init__(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        labels: str = "",
        fields: str = "",
        remember: int = 20_000,
        on_change: Callable[[Change], None] = lambda change: None,
    ) -> None:
        self.resource = resource
        self.failure: Exception | None = None
        self.relists = 0  # each may have skipped versions
        self._scope = (namespace, labels, fields)
        self._on_change = on_change
        self._objects: dict[tuple[str | None, str], Json] = {}
        self._history: deque[Change] = deque(maxlen=remember)
        self._closed = threading.Event()
        self._stream: urllib3.BaseHTTPResponse | None = None
        self._list()
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def objects(self) -> list[Json]:
        return list(self._objects.values())

    @property
    def history(self) -> list[Change]:
        return list(self._history)

    def get(self, name: str, namespace: str | None = None) -> Json | None:
        return self._objects.get((namespace or self._scope[0] if self.resource.namespaced else None, name))

    def versions(self, name: str, since: float = 0) -> list[Json]:
        """Every recorded state of the objects with that name, oldest first."""
        return [seen.object for seen in self.history if name_of(seen.object) == name and seen.time >= since]

    def close(self) -> None:
        self._closed.set()
        if self._stream:
            with contextlib.suppress(ValueError, RuntimeError, OSError):  # it has ended by itself
                self._stream.shutdown()

    def _record(self, type: str, obj: Json) -> None:
        if type == "DELETED":
            self._objects.pop(_key(obj), None)
        else:
            self._objects[_key(obj)] = obj
        change = Change(time.monotonic(), type, obj)
        self._history.append(change)
        self._on_change(change)

    def _list(self) -> None:
        items, self._version = self.resource.snapshot(*self._scope)
        alive = {item["metadata"]["uid"] for item in items}
        for gone in [obj for obj in self.objects if obj["metadata"]["uid"] not in alive]:
            self._record("DELETED", gone)
        for item in items:
            if (known := self._objects.get(_key(item))) != item:
                self._record("MODIFIED" if known else "ADDED", item)

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                self._follow()
            except (HarnessError, urllib3.exceptions.HTTPError, OSError) as error:
                if isinstance(error, ApiError) and error.status == 410:
                    self._version = ""
                self._closed.wait(0.2)
            except Exception as error:
                self.failure = error
                return

    def _follow(self) -> None:
        if not self._version:
            self.relists += 1
            self._list()
        namespace, labels, fields = self._scope
        self._stream = stream = self.resource.kube.open(
            "GET",
            self.resource.path(namespace),
            watch="true",
            allowWatchBookmarks="true",
            resourceVersion=self._version,
            labelSelector=labels,
            fieldSelector=fields,
        )
        with contextlib.closing(stream):
            if self._closed.is_set():
                return
            for line in stream:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError("a watch", event["object"]["code"], event["object"].get("message", ""))
                self._version = event["object"]["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK" and not self._closed.is_set():
                    self._record(event["type"], event["object"])


def _key(obj: Json) -> tuple[str | None, str]:
    return obj["metadata"].get("namespace"), name_of(obj)
