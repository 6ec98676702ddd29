"""Remove the clusters that --spur-keep or a killed run left, and nothing else.

Example: spurconform down
"""

import argparse

from pytest_spurconform.cluster import kept


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def main(arguments: argparse.Namespace) -> int:
    print("\n".join(f"removed {name}" for name in kept.remove_all()) or "nothing to remove")
    return 0
