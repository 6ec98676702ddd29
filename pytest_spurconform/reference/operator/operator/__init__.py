"""An ordinary operator: each Site gets a page, a Deployment that serves it, and an entry in a directory."""

import argparse
import asyncio
import os

from pytest_spurconform.reference.common.election import Election
from pytest_spurconform.reference.common.health import serve_health
from pytest_spurconform.reference.common.kube import PODS, Kube
from pytest_spurconform.reference.operator.operator.manager import Manager
from pytest_spurconform.reference.operator.operator.webhook import serve_webhook


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--health-addr", required=True)
    parser.add_argument("--webhook-addr", required=True)
    parser.add_argument("--cert-dir", required=True)
    parser.add_argument("--lease-seconds", type=int, default=15)
    parser.add_argument("--retry-seconds", type=float, default=2, help="how often the Lease is claimed")


async def _own_image(kube: Kube) -> str:
    pod = await kube.request("GET", PODS.path(kube.namespace, os.environ["HOSTNAME"]))
    return str(pod["spec"]["containers"][0]["image"])


async def run(flags: argparse.Namespace) -> None:
    async with Kube() as kube, asyncio.TaskGroup() as tasks:  # the Lease is released before the client closes
        manager = Manager(kube, await _own_image(kube))
        tasks.create_task(serve_webhook(flags.webhook_addr, flags.cert_dir))
        tasks.create_task(serve_health(flags.health_addr, manager.is_ready))
        for informer in manager.informers:
            tasks.create_task(informer.run())
        await manager.run(Election(kube, "sites", flags.lease_seconds, flags.retry_seconds))
