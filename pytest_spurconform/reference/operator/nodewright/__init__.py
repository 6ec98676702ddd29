"""NodeWright's operator: rolls packages out over Nodes, draining each before it is interrupted."""

import argparse
import asyncio

from pytest_spurconform.reference.common.health import serve_health
from pytest_spurconform.reference.common.kube import Kube
from pytest_spurconform.reference.operator.nodewright.reconciler import Reconciler


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--health-addr", required=True)
    parser.add_argument(
        "--recheck-seconds", type=float, default=2, help="how often an unfinished rollout gets a pass"
    )


async def run(flags: argparse.Namespace) -> None:
    async with Kube() as kube:
        reconciler = Reconciler(kube, flags.recheck_seconds)
        await asyncio.gather(
            serve_health(flags.health_addr, lambda: all(one.synced.is_set() for one in reconciler.informers)),
            reconciler.run(),
        )
