"""Substrate's worker registry: one record for each worker Pod, with its epoch, capacity and runtimes."""

import argparse
import asyncio
from pathlib import Path

from pytest_spurconform import protocol
from pytest_spurconform.reference.common import rpc
from pytest_spurconform.reference.common.kube import Kube
from pytest_spurconform.reference.controller.substrate.registry import Registry


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--listen", required=True)
    parser.add_argument("--state-dir", type=Path, required=True)
    parser.add_argument("--pod-selector", default="ate.dev/worker-pool")


async def run(flags: argparse.Namespace) -> None:
    contract = protocol.load("substrate")
    async with Kube() as kube:
        registry = Registry(kube, flags.pod_selector, flags.state_dir / "workers.json")

        async def serve() -> None:
            await registry.pods.synced.wait()  # until then, every worker would be NOT_FOUND
            await rpc.serve(
                flags.listen, contract.service("WorkerService") | contract.service("Control"), registry
            )

        await asyncio.gather(registry.pods.run(), serve())
