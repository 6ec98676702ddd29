"""Runs a reconciler for each key that needs it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from pytest_spurconform.reference.common.backoff import Backoff

log = logging.getLogger(__name__)
K = TypeVar("K", bound=Hashable)


class WorkQueue(Generic[K]):
    """One key is never reconciled twice at once. `reconcile` may return the seconds until its next turn."""

    def __init__(self, reconcile: Callable[[K], Awaitable[float | None]], workers: int = 4) -> None:
        self._reconcile = reconcile
        self._workers = workers
        self._ready: asyncio.Queue[K] = asyncio.Queue()
        self._wanted: set[K] = set()
        self._busy: set[K] = set()
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._backoffs: dict[K, Backoff] = {}

    def add(self, key: K) -> None:
        if timer := self._timers.pop(key, None):
            timer.cancel()
        if key not in self._wanted:
            self._wanted.add(key)
            if key not in self._busy:
                self._ready.put_nowait(key)

    async def run(self, *after: asyncio.Event) -> None:
        """Starts once every event in `after` is set, such as the informers' `synced`."""
        for event in after:
            await event.wait()
        await asyncio.gather(*(self._work() for _ in range(self._workers)))

    async def _work(self) -> None:
        while True:
            key = await self._ready.get()
            self._wanted.discard(key)
            self._busy.add(key)
            try:
                pause = await self._reconcile(key)
                self._backoffs.pop(key, None)
            except Exception as error:
                log.warning("reconciling %s failed and will be tried again: %r", key, error)
                pause = self._backoffs.setdefault(key, Backoff()).next()
            self._busy.discard(key)
            if key in self._wanted:
                self._ready.put_nowait(key)
            elif pause is not None:
                self._timers[key] = asyncio.get_running_loop().call_later(pause, self.add, key)
