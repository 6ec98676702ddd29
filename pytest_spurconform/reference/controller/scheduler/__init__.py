"""A pod scheduler that asks whether a Node still exists before it binds a pod to it."""

import argparse
import asyncio

from pytest_spurconform.reference.common.health import serve_health
from pytest_spurconform.reference.common.kube import Kube
from pytest_spurconform.reference.controller.scheduler.binding import Scheduler


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", default="spurconform", help="the `schedulerName` of its pods")
    parser.add_argument("--health-addr", required=True)


async def run(flags: argparse.Namespace) -> None:
    async with Kube() as kube:
        scheduler = Scheduler(kube, flags.name)
        synced = scheduler.nodes.synced, scheduler.pods.synced
        await asyncio.gather(
            serve_health(flags.health_addr, lambda: all(event.is_set() for event in synced)),
            scheduler.nodes.run(),
            scheduler.pods.run(),
            scheduler.queue.run(*synced),
        )
