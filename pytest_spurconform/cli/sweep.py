"""Search for undocumented faults. All arguments go to pytest; `pytest --help` lists the --spur- options."""

import argparse

import pytest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(pytest_arguments=[])


def main(arguments: argparse.Namespace) -> int:
    return pytest.main(["--spur-sweep", "--rootdir=.", *arguments.pytest_arguments])
