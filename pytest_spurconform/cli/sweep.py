"""Search for undocumented faults, by disturbing a scenario in one way at a time."""

import argparse
import shlex
import shutil
from pathlib import Path

import pytest

from pytest_spurconform._base import options
from pytest_spurconform.plugin.arguments import joined

_OPTIONS = (
    "target",
    "var",
    "profile",
    "budget",
    "resume",
    "plan",
    "strict",
    "shard",
    "timing",
    "report",
    "cluster",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(pytest_arguments=[])
    parser.usage = "%(prog)s [OPTION ...] [PATH ... | -- COMMAND ...]"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = _describe_options()


def main(arguments: argparse.Namespace) -> int:
    return pytest.main(["--spur-sweep", "--rootdir=.", *_for_pytest(arguments.pytest_arguments)])


def _for_pytest(words: list[str]) -> list[str]:
    if "--" not in words:
        return joined(words)
    split = words.index("--")
    command = words[split + 1 :]
    if command and _is_a_tests_path(command[0]):
        return joined(words)
    return [*joined(words[:split]), f"--spur-command={shlex.join(command)}"]


def _is_a_tests_path(word: str) -> bool:
    """As pytest takes it after `--`."""
    path = Path(word.partition("::")[0])
    return not shutil.which(word) and (path.is_dir() or (path.suffix == ".py" and path.is_file()))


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
    options.declare(sweep.add_argument, *_OPTIONS)
    sweep.add_argument("-n", metavar="N", help="share out the plans among N workers, each with a cluster")
    return shown.format_help()
