"""Substrate's worker: registers, reports its sandbox runtimes, and only then is ready for workloads."""

import argparse
import asyncio
from pathlib import Path

from pytest_spurconform import protocol
from pytest_spurconform.reference.common import rpc
from pytest_spurconform.reference.common.health import serve_health
from pytest_spurconform.reference.worker.substrate.registration import Worker
from pytest_spurconform.reference.worker.substrate.runtimes import RuntimesFile
from pytest_spurconform.reference.worker.substrate.workloads import Workloads


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--controller-addr", required=True)
    parser.add_argument("--listen", required=True, help="where workloads are accepted")
    parser.add_argument("--health-addr", required=True)
    parser.add_argument("--pod-uid", required=True)
    parser.add_argument("--pod-ip", required=True)
    parser.add_argument("--runtimes-file", type=Path, required=True)
    parser.add_argument("--sandbox-class", default="gvisor")
    parser.add_argument("--poll-seconds", type=float, default=5, help="how often the file is read")
    parser.add_argument(
        "--retry-seconds", type=float, default=30, help="the longest pause after a failed call"
    )


async def run(flags: argparse.Namespace) -> None:
    contract = protocol.load("substrate")
    async with rpc.channel_to(flags.controller_addr) as channel:
        registry = protocol.Stub(channel, contract.service("WorkerService"), timeout=10)
        file = RuntimesFile(flags.runtimes_file, flags.sandbox_class)
        worker = Worker(registry, flags.pod_uid, flags.pod_ip, file, flags.poll_seconds, flags.retry_seconds)
        serving = asyncio.Event()
        workloads = Workloads(worker, flags.sandbox_class)
        await asyncio.gather(
            rpc.serve(flags.listen, contract.service("Workloads"), workloads, serving),
            serve_health(flags.health_addr, worker.is_ready),
            worker.run(after=serving),
        )
