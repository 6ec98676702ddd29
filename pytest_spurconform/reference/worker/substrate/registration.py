"""What the worker tells the controller: an epoch's capacity, and then its runtimes."""

import asyncio
import logging
import time
from typing import Any

import grpc

from pytest_spurconform import protocol
from pytest_spurconform.reference.common.backoff import Backoff
from pytest_spurconform.reference.common.rpc import code_of
from pytest_spurconform.reference.worker.substrate.runtimes import Json, RuntimesFile

log = logging.getLogger(__name__)
CAPACITY = {"cpu_millicores": 1000, "memory_bytes": 1 << 30, "actors": 8}
_RETRIES_PER_REFRESH = 20


class Worker:
    def __init__(
        self, registry: protocol.Stub, uid: str, ip: str, file: RuntimesFile, poll: float, retry: float
    ) -> None:
        self.registry = registry
        self.uid = uid
        self.file = file
        self.epoch = 0  # set once the capacity is registered
        self.has_reported = False
        self._ip = ip
        self._poll = poll
        self._refresh = retry * _RETRIES_PER_REFRESH
        self._backoff = Backoff(min(0.5, retry / 4), retry)

    def is_ready(self) -> bool:
        """Capacity is not enough: nothing can be placed on a worker whose runtimes are not on record."""
        return self.has_reported

    async def run(self, after: asyncio.Event) -> None:
        await after.wait()
        await self.register()
        settled = None  # what the controller last gave a final answer to
        refreshed = time.monotonic()
        while True:
            if self.has_reported and time.monotonic() - refreshed > self._refresh:
                # Only a refused report can tell us that the controller has lost its record.
                settled = None
                refreshed = time.monotonic()
            pause = self._poll
            entry = self.file.read()
            if entry and entry != settled:
                if await self.report(entry):
                    settled = entry
                    self._backoff.reset()
                else:
                    settled = None
                    pause = self._backoff.next()
            await asyncio.sleep(pause)

    async def register(self) -> None:
        epoch = (await self._insist("AcquireWorkerEpoch")).epoch
        await self._insist("RegisterWorker", epoch=epoch, ips=[self._ip], capacity=CAPACITY)
        self.epoch = epoch
        log.info("registered capacity at epoch %d", epoch)

    async def report(self, entry: Json) -> bool:
        """Whether the answer is final, so that sending the same again would change nothing."""
        try:
            await self.registry.SetWorkerSandboxRuntimes(
                worker=self.uid, epoch=self.epoch, sandbox_classes=[entry]
            )
        except grpc.aio.AioRpcError as error:
            _note_failure("SetWorkerSandboxRuntimes", error, fatal=("FAILED_PRECONDITION",))
            return code_of(error) == "INVALID_ARGUMENT"
        self.has_reported = True
        log.info("reported class %s at epoch %d", entry["sandbox_class"], self.epoch)
        return True

    async def _insist(self, method: str, **fields: Any) -> Any:
        while True:
            try:
                reply = await getattr(self.registry, method)(worker=self.uid, **fields)
            except grpc.aio.AioRpcError as error:
                _note_failure(method, error, fatal=("FAILED_PRECONDITION", "INVALID_ARGUMENT"))
                await self.before_retry(method)
            else:
                self._backoff.reset()
                return reply

    async def before_retry(self, method: str) -> None:
        await asyncio.sleep(self._backoff.next())


def _note_failure(method: str, error: grpc.aio.AioRpcError, fatal: tuple[str, ...]) -> None:
    message = f"{method} answered {code_of(error)}: {error.details()}"
    if code_of(error) in fatal:
        raise SystemExit(message)  # the next process starts over with a new epoch
    log.warning("%s", message)
