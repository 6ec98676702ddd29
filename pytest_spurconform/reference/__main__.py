"""`python -m pytest_spurconform.reference ROLE PROGRAM [FLAGS]`, or `mutants` to list those."""

import argparse
import asyncio
import contextlib
import logging
import os
import signal
import sys
from collections.abc import Coroutine
from importlib import import_module

from pytest_spurconform.reference import mutants


async def _until_terminated(program: Coroutine[None, None, None]) -> None:
    task = asyncio.ensure_future(program)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    with contextlib.suppress(asyncio.CancelledError):
        await task


def main(role: str, name: str, *flags: str) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    # Only the cluster's authority is needed, and the rest are slow to load.
    os.environ["SSL_CERT_FILE"] = os.devnull
    program = import_module(f"{__package__}.{role}.{name}")
    parser = argparse.ArgumentParser(f"{role} {name}", description=program.__doc__)
    program.add_flags(parser)
    if mutant := os.environ.get("SPURCONFORM_MUTANT"):
        mutants.seed(name, mutant)
    asyncio.run(_until_terminated(program.run(parser.parse_args(flags))))


if sys.argv[1:] == ["mutants"]:
    print(mutants.listing())
elif len(sys.argv) > 2:
    main(*sys.argv[1:])
else:
    sys.exit(__doc__)
