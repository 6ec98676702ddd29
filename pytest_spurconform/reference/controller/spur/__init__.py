"""Spur's controller: keeps nodes and jobs, and launches jobs through the nodes' agents."""

import argparse
import asyncio
from pathlib import Path

from pytest_spurconform import protocol
from pytest_spurconform.reference.common import rpc
from pytest_spurconform.reference.controller.spur.dispatch import Dispatcher
from pytest_spurconform.reference.controller.spur.service import Controller
from pytest_spurconform.reference.controller.spur.state import State


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--listen", required=True)
    parser.add_argument("--state-dir", type=Path, required=True)
    parser.add_argument("--retry-seconds", type=float, default=5, help="the pause after a failed launch")
    parser.add_argument("--heartbeat-timeout", type=float, default=90)


async def run(flags: argparse.Namespace) -> None:
    state = State(flags.state_dir / "state.jsonl", flags.heartbeat_timeout)
    dispatcher = Dispatcher(state, flags.retry_seconds)
    methods = protocol.load("slurm").service("SlurmController")
    await asyncio.gather(rpc.serve(flags.listen, methods, Controller(state, dispatcher)), dispatcher.run())
