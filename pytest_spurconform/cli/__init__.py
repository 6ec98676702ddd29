"""The `spurconform` command: a thin front end over pytest."""

import argparse
import pkgutil
import signal
import sys
from importlib import import_module

from pytest_spurconform._base.errors import HarnessError


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser("spurconform", description="Conformance of Kubernetes operators.")
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    if argv and argv[0] in names:
        names = [argv[0]]  # the others are slow to import
    for name in names:
        command = import_module(f"{__name__}.{name}")
        subparser = choices.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        subparser.set_defaults(main=command.main)
        command.add_arguments(subparser)
    arguments, others = parser.parse_known_args(argv)
    if others and "pytest_arguments" not in arguments:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    arguments.pytest_arguments = others
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(arguments.main(arguments))
    except HarnessError as error:
        print(f"spurconform: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
