"""The `spurconform` command: a thin front end over pytest."""

import argparse
import contextlib
import io
import os
import pkgutil
import signal
import sys
from importlib import import_module
from typing import TextIO

from pytest_spurconform._base.errors import HarnessError, why_not_here
from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.report.text import printable


class _Redacted(io.TextIOBase):
    """Text from a project, a path or a build, with no control character and nothing shaped like a secret."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._redactor = Redactor()

    def write(self, text: str) -> int:
        try:
            print(self._redactor.text(text), end="", file=self._stream, flush=True)
        except BrokenPipeError:  # as under `| head`; the work goes on
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)


def main(argv: list[str] | None = None) -> int:
    if obstacle := why_not_here():
        print(f"spurconform: {obstacle}", file=sys.stderr)
        return 2
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser("spurconform", description="Conformance of Kubernetes operators.")
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    if argv and argv[0] in names:
        names = [argv[0]]  # the others are slow to import
    for name in names:
        command = import_module(f"{__name__}.{name}")
        subparser = choices.add_parser(
            name,
            help=(command.__doc__ or "").partition("\n")[0],
            description=command.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        subparser.set_defaults(main=command.main)
        command.add_arguments(subparser)
    arguments, others = parser.parse_known_args(argv)
    runs_pytest = "pytest_arguments" in arguments  # whose terminal the plugin guards
    if others and not runs_pytest:
        parser.error(printable(f"unrecognized arguments: {' '.join(others)}"))
    arguments.pytest_arguments = others
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with contextlib.nullcontext() if runs_pytest else contextlib.redirect_stdout(_Redacted(sys.stdout)):
            return int(arguments.main(arguments))
    except HarnessError as error:
        print(Redactor().text(f"spurconform: {error}"), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
