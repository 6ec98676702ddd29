"""Judge a build by the requirements, and write a report.

Example: spurconform run --spur-target target.yaml --spur-only OP-1,OP-10
"""

import argparse

from pytest_spurconform._base import options
from pytest_spurconform.plugin import project


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(pytest_arguments=[])
    parser.usage = "%(prog)s [OPTION ...] [PATH ...]"
    # They are only shown here. pytest reads them, with those of its own.
    shown = argparse.ArgumentParser(
        usage=argparse.SUPPRESS, add_help=False, epilog="All else goes to pytest; see `pytest --help`."
    )
    run = shown.add_argument_group("the run")
    options.declare(run.add_argument, without=("sweep", "budget", "resume", "strict", "command"))
    run.add_argument("-n", metavar="N", help="share out the requirements among N workers")
    parser.epilog = shown.format_help()


def main(arguments: argparse.Namespace) -> int:
    return project.run_pytest("--spur-suites", arguments.pytest_arguments)
