"""One part of a run or a sweep, as --spur-shard names it."""

import argparse
import re
from typing import NamedTuple

MOST = 256  # the jobs of a GitHub matrix


class Shard(NamedTuple):
    number: int
    """From 1."""
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


def parse(text: str) -> Shard:
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not (found and 1 <= int(found[1]) <= int(found[2]) <= MOST):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a shard such as 2/3; count from 1, and make at most {MOST}"
        )
    return Shard(int(found[1]), int(found[2]))
