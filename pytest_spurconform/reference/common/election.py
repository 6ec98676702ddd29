"""Leader election by Lease."""

import asyncio
import contextlib
import logging
import os
import time
import uuid
from collections.abc import Callable, Coroutine

from pytest_spurconform.reference.common.kube import ApiError, Json, Kube, Resource
from pytest_spurconform.reference.common.objects import micro_time_now

log = logging.getLogger(__name__)
LEASES = Resource("coordination.k8s.io/v1", "leases")


class Election:
    """Clocks are never compared: a Lease has expired once it was seen unchanged for its duration."""

    def __init__(self, kube: Kube, name: str, lease_seconds: int, retry_seconds: float) -> None:
        self.identity = f"{os.environ.get('HOSTNAME', 'replica')}_{uuid.uuid4()}"
        self._kube = kube
        self._name = name
        self._seconds = lease_seconds
        self._retry = retry_seconds
        self._term = lease_seconds * 0.75  # how long a renewal lets us act: less than others will wait
        self._written: Json | None = None  # as our last claim left it, so that a renewal is one call
        self._version = ""
        self._looked_at = 0.0
        self._unchanged_for = 0.0

    async def run(self, lead: Callable[[], Coroutine[None, None, None]]) -> None:
        """Runs `lead` for each term, and cancels it before anyone else can begin one."""
        try:
            while True:
                until = await self._claim()
                if until:
                    await self._serve(lead, until)
                await asyncio.sleep(self._retry)
        finally:
            with contextlib.suppress(ApiError, TimeoutError):  # it will expire
                async with asyncio.timeout(self._seconds):
                    await self.release()

    def is_free(self, spec: Json) -> bool:
        return not spec.get("holderIdentity") or self._unchanged_for >= self.patience(spec)

    def patience(self, spec: Json) -> float:
        """How long someone else's Lease must go unrenewed."""
        return float(spec.get("leaseDurationSeconds", 0))

    async def release(self) -> None:
        while (lease := await self._read()) and lease["spec"].get("holderIdentity") == self.identity:
            try:
                await self._kube.patch(LEASES, lease, {"spec": {"holderIdentity": ""}}, if_unchanged=True)
            except ApiError as error:
                if error.code != 409:  # our last renewal may land after the read
                    raise

    async def _serve(self, lead: Callable[[], Coroutine[None, None, None]], until: float) -> None:
        log.info("leading as %s", self.identity)
        try:
            async with asyncio.timeout_at(until) as term, asyncio.TaskGroup() as tasks:
                tasks.create_task(lead())
                while True:
                    await asyncio.sleep(self._retry)
                    renewed = await self._claim()
                    if renewed and not term.expired():
                        term.reschedule(renewed)
        except TimeoutError:
            log.warning("stepping down: the Lease could not be renewed")

    async def _claim(self) -> float | None:
        """Takes or renews the Lease if it may, and returns the loop time until which we then lead."""
        until = asyncio.get_running_loop().time() + self._term
        known = self._written
        self._written = None
        try:
            async with asyncio.timeout_at(until):
                self._written = await self._write(known or await self._read())
                return until if self._written else None
        except (ApiError, TimeoutError) as error:
            log.warning("claiming the Lease: %r", error)
            return None

    async def _read(self) -> Json | None:
        lease = await self._kube.get(LEASES, self._kube.namespace, self._name)
        version = lease["metadata"]["resourceVersion"] if lease else ""
        now = time.monotonic()
        # A long gap counts for little: what stalled us or the server has probably stalled the leader too.
        gap = min(now - self._looked_at, self._retry + self._seconds / 10)
        self._unchanged_for = self._unchanged_for + gap if version == self._version else 0
        self._version = version
        self._looked_at = now
        return lease

    async def _write(self, lease: Json | None) -> Json | None:
        now = micro_time_now()
        spec = {"holderIdentity": self.identity, "leaseDurationSeconds": self._seconds, "renewTime": now}
        if lease is None:
            metadata = {"name": self._name, "namespace": self._kube.namespace}
            return await self._kube.create(
                LEASES, {"metadata": metadata, "spec": spec | {"acquireTime": now}}
            )
        if lease["spec"].get("holderIdentity") != self.identity:
            if not self.is_free(lease["spec"]):
                return None
            spec |= {"acquireTime": now, "leaseTransitions": lease["spec"].get("leaseTransitions", 0) + 1}
        return await self._kube.patch(LEASES, lease, {"spec": spec}, if_unchanged=True)
