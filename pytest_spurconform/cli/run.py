"""Run the suites. All arguments go to pytest; `pytest --help` lists the --spur- options."""

import argparse

from pytest_spurconform.plugin import project


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(pytest_arguments=[])


def main(arguments: argparse.Namespace) -> int:
    return project.run_pytest("--spur-suites", arguments.pytest_arguments)
