"""Kueue's admission: gives Workloads quota and a place in a topology, then ungates their pods."""

import argparse
import asyncio

from pytest_spurconform.reference.common.election import Election
from pytest_spurconform.reference.common.health import serve_health
from pytest_spurconform.reference.common.kube import Kube
from pytest_spurconform.reference.operator.kueue.manager import Manager


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--health-addr", required=True)
    parser.add_argument("--lease-name", default="kueue")
    parser.add_argument("--lease-seconds", type=int, default=15)
    parser.add_argument("--retry-seconds", type=float, default=2, help="how often the Lease is claimed")


async def run(flags: argparse.Namespace) -> None:
    async with Kube() as kube, asyncio.TaskGroup() as tasks:  # the Lease is released before the client closes
        manager = Manager(kube)
        synced = [informer.synced for informer in manager.informers]
        tasks.create_task(serve_health(flags.health_addr, lambda: all(event.is_set() for event in synced)))
        for informer in manager.informers:
            tasks.create_task(informer.run())
        for event in synced:
            await event.wait()
        await manager.run(Election(kube, flags.lease_name, flags.lease_seconds, flags.retry_seconds))
