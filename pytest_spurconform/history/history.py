"""The ordered, bounded record that waits block on and oracles read."""

import bisect
import contextlib
import heapq
import json
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import TypeVar

from pytest_spurconform.history import probe_reads, records
from pytest_spurconform.history.records import Hole, Note, Record, Span

R = TypeVar("R", bound=Record)
S = TypeVar("S", bound=Span)
MAX_BYTES = 256 << 20
_BYTES_A_RECORD = 1000
_BYTES_A_WIRE_BYTE = 6  # once JSON has become Python's dicts and strings
_time_of = attrgetter("time")
_end_of = attrgetter("until")


class _Store:
    def __init__(self, max_bytes: int) -> None:
        self.changed = threading.Condition()
        self.revision = 0
        self.listeners: list[Callable[[Record], None]] = []
        self.by_type: defaultdict[type[Record], list[Record]] = defaultdict(list)
        self.spans_by_end: list[Span] = []
        self._max_bytes = max_bytes
        self._sizes: dict[Record, int] = {}
        self._bytes = 0

    def insert(self, record: Record, wire_bytes: int) -> None:
        bisect.insort(self.by_type[type(record)], record, key=_time_of)
        if isinstance(record, Span):
            bisect.insort(self.spans_by_end, record, key=_end_of)
        self._sizes[record] = _BYTES_A_RECORD + wire_bytes * _BYTES_A_WIRE_BYTE
        self._bytes += self._sizes[record]
        if self._bytes > self._max_bytes:
            self._forget_oldest()

    def _forget_oldest(self) -> None:
        lost_until = -math.inf
        for record in heapq.merge(*self.by_type.values(), key=_time_of):
            if self._bytes <= self._max_bytes * 3 // 4:
                break
            self._bytes -= self._sizes.pop(record)
            lost_until = max(lost_until, record.until if isinstance(record, Span) else record.time)
        for kept in self.by_type.values():
            kept[:] = [record for record in kept if record in self._sizes]
        self.spans_by_end = [span for span in self.spans_by_end if span in self._sizes]
        reason = f"more happened than fits in {self._max_bytes >> 20} MiB"
        self.insert(Hole(time=0, until=lost_until, reason=reason), 0)


class History:
    """Records in the order in which they happened, from `start` on. Whatever is lost leaves a `Hole`."""

    def __init__(self, initial: Iterable[Record] = (), *, max_bytes: int = MAX_BYTES) -> None:
        self.start = 0.0
        self._store = _Store(max_bytes)
        for record in initial:
            self.append(record)

    def since(self, start: float) -> "History":
        """The same history, still growing, as it looks from a later start."""
        later = History()
        later.start = start
        later._store = self._store
        return later

    def append(self, record: Record, *, wire_bytes: int = 0) -> None:
        with self._store.changed:
            self._store.insert(record, wire_bytes)
            self.notify()
        for listener in self._store.listeners:
            listener(record)

    @contextlib.contextmanager
    def heard_by(self, listener: Callable[[Record], None]) -> Iterator[None]:
        """Inside the block, it is called with each new record."""
        store = self._store
        store.listeners = [*store.listeners, listener]
        try:
            yield
        finally:
            store.listeners = [other for other in store.listeners if other is not listener]

    def note(self, lane: str, kind: str, text: str) -> None:
        self.append(Note(time=time.monotonic(), lane=lane, kind=kind, text=text))

    def of(self, kind: type[R], since: float | None = None) -> list[R]:
        """The records of that class or its subclasses, oldest first. `since` may lie before `start`."""
        probe_reads.note("history")
        start = self.start if since is None else since
        found: list[R] = []
        with self._store.changed:
            for stored_kind, stored in self._store.by_type.items():
                if issubclass(stored_kind, kind):
                    first = bisect.bisect_left(stored, start, key=_time_of)
                    found += stored[first:]  # type: ignore[arg-type]
        return sorted(found, key=_time_of)

    def spans(self, kind: type[S]) -> list[S]:
        """The holes or the stalls that reach into this history, wherever they began."""
        probe_reads.note("history")
        with self._store.changed:
            spans = self._store.spans_by_end
            recent = spans[bisect.bisect_left(spans, self.start, key=_end_of) :]
        return sorted((span for span in recent if isinstance(span, kind)), key=_time_of)

    def dumps(self) -> str:
        """One record a line, so that an oracle can be tried on it later with no cluster.

        Nothing is redacted. Of a gRPC call's messages, only the request's scalar fields are kept.
        """
        return "".join(f"{json.dumps(entry)}\n" for entry in _as_data({*self.of(Record), *self.spans(Span)}))

    def as_data(self) -> list[records.Json]:
        """With the records from before `start`, since some checks look back."""
        start = [{"start": self.start}] if self.start else []
        return [*start, *_as_data(self.of(Record, since=-math.inf))]

    @classmethod
    def loads(cls, text: str) -> "History":
        return cls.from_data(map(json.loads, text.splitlines()))

    @classmethod
    def from_data(cls, entries: Iterable[records.Json]) -> "History":
        history = cls()
        for entry in entries:
            [(kind, fields)] = entry.items()
            if kind == "start":
                history.start = fields
            else:
                history.append(getattr(records, kind)(**fields))
        return history

    @property
    def revision(self) -> int:
        """Grows with each new record, and with each change to one."""
        return self._store.revision

    def notify(self) -> None:
        """Wakes the waits, as after a call has been answered."""
        with self._store.changed:
            self._store.revision += 1
            self._store.changed.notify_all()

    def wait_for_change(self, revision: int, seconds: float) -> None:
        with self._store.changed:
            self._store.changed.wait_for(lambda: self.revision != revision, seconds)


def _as_data(found: Iterable[Record]) -> Iterator[records.Json]:
    for record in sorted(found, key=_time_of):
        messages = {"request": None, "reply": None} if isinstance(record, records.RpcCall) else {}
        yield {type(record).__name__: vars(record) | messages}
