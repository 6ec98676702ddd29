"""Search for undocumented faults, by disturbing a scenario in one way at a time.

Example: spurconform sweep --spur-target target.yaml --spur-budget 10m
"""

import argparse
import shlex

from pytest_spurconform._base import options
from pytest_spurconform.plugin import project


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(pytest_arguments=[])
    parser.usage = "%(prog)s [OPTION ...] [PATH ... | -- COMMAND ...]"
    parser.epilog = _describe_options()


def main(arguments: argparse.Namespace) -> int:
    words = arguments.pytest_arguments
    if "--" in words:
        split = words.index("--")
        words = [*words[:split], f"--spur-command={shlex.join(words[split + 1 :])}"]
    return project.run_pytest("--spur-sweep", words)


def _describe_options() -> str:
    """They are only shown here. pytest reads them, with those of its own."""
    shown = argparse.ArgumentParser(
        usage=argparse.SUPPRESS, add_help=False, epilog="`pytest --help` lists the other options."
    )
    scenarios = shown.add_argument_group("the scenario")
    scenarios.add_argument("PATH", help="files or folders with tests that are marked spur_scenario")
    scenarios.add_argument("-- COMMAND", help="an end-to-end test, which is run with KUBECONFIG set")
    scenarios.add_argument("-k", metavar="WORDS", help="sweep only the scenarios whose names match")
    sweep = shown.add_argument_group("the sweep")
    options.declare(sweep.add_argument, without=("sweep", "only", "edition", "try-unclaimed", "seed"))
    sweep.add_argument("-n", metavar="N", help="share out the plans among N workers, each with a cluster")
    return shown.format_help()
