"""Shares work out by expected time: among the shards of a run, and among the workers of one."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import yaml

from pytest_spurconform._base.paths import MANIFESTS

_USUAL_SECONDS = 3


@dataclass(frozen=True)
class Lane:
    """What one worker runs."""

    ids: frozenset[str]
    is_alone: bool
    """It needs a cluster to itself."""


def expected_seconds(id: str) -> float:
    """On the reference. It is shipped, so that every machine makes the same shards."""
    return _measured().get(id, _USUAL_SECONDS)


def deal(seconds: Mapping[str, float], count: int) -> list[list[str]]:
    """The longest first, each to the hand that has least."""
    hands: list[list[str]] = [[] for _ in range(min(count, len(seconds)))]
    loads = [0.0 for _ in hands]
    for name in sorted(seconds, key=lambda name: (-seconds[name], name)):
        lightest = min(range(len(hands)), key=lambda hand: (loads[hand], len(hands[hand])))
        hands[lightest].append(name)
        loads[lightest] += seconds[name]
    return hands


def lanes(
    profiles: Mapping[str, Mapping[str, float]],
    workers: int,
    *,
    shortest_part: Mapping[str, float],
    alone: Collection[str] = (),
) -> list[Lane]:
    """`profiles` holds the seconds of each one's requirements.

    A cluster holds one deployment of a profile, so each part of a split one needs a cluster. Only the profiles in
    `shortest_part` are split, and into parts of no fewer seconds than it gives.
    """
    whole = sum(sum(seconds.values()) for seconds in profiles.values())
    parts: dict[str, Lane] = {}
    weights = {}
    for profile, seconds in profiles.items():
        total = sum(seconds.values())
        worthwhile = int(total // shortest_part[profile]) if profile in shortest_part else 1
        count = min(worthwhile, round(workers * total / whole)) if total else 1
        hands = deal(seconds, max(count, 1))
        for hand in hands:
            parts[hand[0]] = Lane(frozenset(hand), len(hands) > 1 or profile in alone)
            weights[hand[0]] = sum(seconds[id] for id in hand)
    return [_joined([parts[name] for name in hand]) for hand in deal(weights, workers)]


def _joined(parts: list[Lane]) -> Lane:
    return Lane(frozenset().union(*(part.ids for part in parts)), any(part.is_alone for part in parts))


@functools.cache
def _measured() -> dict[str, float]:
    return dict(yaml.safe_load((MANIFESTS / "reference" / "seconds.yaml").read_bytes()))
