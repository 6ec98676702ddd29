"""A list-and-watch loop that puts what it sees, and what it may have missed, into a history."""

import contextlib
import itertools
import json
import threading
import time
from collections.abc import Callable

import urllib3

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.history import probe_reads
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Change, Hole
from pytest_spurconform.kube.client import ApiError, Json, Resource, name_of

_RETRY_SECONDS = 0.2
_PASSING_TROUBLE = (410, 429)  # besides a 5xx; any other refusal would be repeated for ever
_ids = itertools.count(1)


class Watch:
    """The current objects of one resource. With a history, also each version that they have had."""

    def __init__(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        labels: str = "",
        fields: str = "",
        history: History | None = None,
        on_change: Callable[[Change], None] = lambda change: None,
    ) -> None:
        self.resource = resource
        self.failure: Exception | None = None
        self._id = next(_ids)
        self._namespace = namespace
        self._labels = labels
        self._fields = fields
        self._history = history
        self._on_change = on_change
        self._objects: dict[tuple[str | None, str], Json] = {}
        self._version = ""
        self._heard_at = time.monotonic()
        self._progress = threading.Condition()
        self._closed = threading.Event()
        self._stream: urllib3.BaseHTTPResponse | None = None
        self._list()
        threading.Thread(target=self._run, daemon=True).start()

    def __str__(self) -> str:
        return f"the watch of {self.resource.plural}"

    @property
    def objects(self) -> list[Json]:
        probe_reads.note("history")
        return list(self._objects.values())

    @property
    def history(self) -> list[Change]:
        changes = self._history.of(Change) if self._history else []
        return [change for change in changes if change.watch == self._id]

    def get(self, name: str, namespace: str | None = None) -> Json | None:
        probe_reads.note("history")
        home = namespace or self._namespace if self.resource.namespaced else None
        return self._objects.get((home, name))

    def versions(self, name: str, since: float = 0) -> list[Json]:
        """Every recorded state of the objects with that name, oldest first."""
        return [seen.object for seen in self.history if name_of(seen.object) == name and seen.time >= since]

    def catch_up(self, seconds: float) -> None:
        """Returns once it has seen all that the server has now. A watch that cannot leaves a hole."""
        items, version = self.resource.snapshot(self._namespace, self._labels, self._fields)
        listed = _versions_of(items)

        def has_caught_up() -> bool:
            # A quiet watch hears of no newer version, and shows by its objects that it has missed none.
            is_past = int(self._version or 0) >= int(version or 1)
            return is_past or _versions_of(self.objects) == listed or self.failure is not None

        with self._progress:
            if not self._progress.wait_for(has_caught_up, seconds):
                self._mark_hole(f"{self} fell over {seconds:g} s behind")

    def close(self) -> None:
        self._closed.set()
        if self._stream:
            with contextlib.suppress(ValueError, RuntimeError, OSError):  # it has ended by itself
                self._stream.shutdown()

    def _record(self, type: str, obj: Json, wire_bytes: int) -> None:
        change = Change(time=time.monotonic(), type=type, object=obj, watch=self._id)
        with self._progress:
            if type == "DELETED":
                self._objects.pop(_key(obj), None)
            else:
                self._objects[_key(obj)] = obj
            if self._history:
                self._history.append(change, wire_bytes=wire_bytes)
        self._on_change(change)

    def _advance(self, version: str) -> None:
        with self._progress:
            self._version = version
            self._heard_at = time.monotonic()
            self._progress.notify_all()

    def _mark_hole(self, reason: str) -> None:
        if self._history and not self._closed.is_set():
            self._history.append(Hole(time=self._heard_at, until=time.monotonic(), reason=reason))

    def _list(self) -> None:
        items, version = self.resource.snapshot(self._namespace, self._labels, self._fields)
        alive = {item["metadata"]["uid"] for item in items}
        for obj in self.objects:
            if obj["metadata"]["uid"] not in alive:
                self._record("DELETED", obj, 0)
        for item in items:
            known = self._objects.get(_key(item))
            if known != item:
                self._record("MODIFIED" if known else "ADDED", item, len(json.dumps(item)))
        self._advance(version)

    def _run(self) -> None:
        try:
            while not self._closed.is_set():
                self._follow_until_broken()
        except Exception as error:
            self._mark_hole(f"{self} has died: {error}")
            self.failure = error
            self._advance(self._version)

    def _follow_until_broken(self) -> None:
        try:
            self._follow()
        except ApiError as error:
            if error.status < 500 and error.status not in _PASSING_TROUBLE:
                raise
            if error.status == 410:
                self._mark_hole(f"{self} expired, and may have skipped versions")
                self._version = ""
            self._closed.wait(_RETRY_SECONDS)
        except (HarnessError, urllib3.exceptions.HTTPError, OSError):
            self._closed.wait(_RETRY_SECONDS)  # it goes on from its last version, so nothing is lost

    def _follow(self) -> None:
        if not self._version:
            self._list()
        self._stream = stream = self.resource.kube.open(
            "GET",
            self.resource.path(self._namespace),
            watch="true",
            allowWatchBookmarks="true",
            resourceVersion=self._version,
            labelSelector=self._labels,
            fieldSelector=self._fields,
        )
        with contextlib.closing(stream):
            if self._closed.is_set():
                return
            for line in stream:
                event = json.loads(line)
                obj = event["object"]
                if event["type"] == "ERROR":
                    raise ApiError("a watch", obj["code"], obj.get("message", ""))
                if event["type"] != "BOOKMARK" and not self._closed.is_set():
                    self._record(event["type"], obj, len(line))
                self._advance(obj["metadata"]["resourceVersion"])


def _key(obj: Json) -> tuple[str | None, str]:
    return obj["metadata"].get("namespace"), name_of(obj)


def _versions_of(objects: list[Json]) -> dict[tuple[str | None, str], str]:
    return {_key(obj): obj["metadata"].get("resourceVersion", "") for obj in objects}
