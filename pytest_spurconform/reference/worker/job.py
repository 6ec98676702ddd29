"""The work of a SpurJob's pod: it says which job it is, and ends."""

import argparse
import os


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", help="ignored")


async def run(flags: argparse.Namespace) -> None:
    print(f"job {os.environ.get('SPUR_JOB_ID')} ran on {os.environ.get('SPUR_TARGET_NODE')}")
