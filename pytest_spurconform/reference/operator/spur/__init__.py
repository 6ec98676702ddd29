"""Spur's operator: registers Nodes with the controller, and runs SpurJobs as Pods."""

import argparse
import asyncio

from pytest_spurconform import protocol
from pytest_spurconform.reference.common import rpc
from pytest_spurconform.reference.common.health import serve_health
from pytest_spurconform.reference.common.kube import Kube
from pytest_spurconform.reference.operator.spur.agent import Agent
from pytest_spurconform.reference.operator.spur.jobs import Jobs
from pytest_spurconform.reference.operator.spur.nodes import Registrar


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--controller-addr", required=True)
    parser.add_argument("--listen", required=True, help="where the agent API is served")
    parser.add_argument("--address", required=True, help="the host at which the controller reaches it")
    parser.add_argument("--health-addr", required=True)
    parser.add_argument("--node-selector", default="spur.amd.com/managed=true")
    parser.add_argument("--heartbeat-seconds", type=float, default=30)
    parser.add_argument(
        "--lookup-seconds", type=float, default=5, help="how long a launch waits for its label"
    )
    parser.add_argument("--poll-seconds", type=float, default=5, help="how often a job's state is read")


async def run(flags: argparse.Namespace) -> None:
    slurm = protocol.load("slurm")
    async with Kube() as kube, rpc.channel_to(flags.controller_addr) as channel:
        controller = protocol.Stub(channel, slurm.service("SlurmController"), timeout=30)
        advertised = flags.address, int(flags.listen.rpartition(":")[2])
        registrar = Registrar(kube, controller, flags.node_selector, advertised, flags.heartbeat_seconds)
        jobs = Jobs(kube, controller, flags.poll_seconds)
        serving = asyncio.Event()
        needed = [serving, registrar.nodes.synced, jobs.spurjobs.synced, jobs.pods.synced]
        await asyncio.gather(
            rpc.serve(flags.listen, slurm.service("SlurmAgent"), Agent(kube, flags.lookup_seconds), serving),
            serve_health(flags.health_addr, lambda: all(event.is_set() for event in needed)),
            registrar.run(),
            jobs.run(),
        )
