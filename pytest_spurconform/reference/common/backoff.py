"""Pauses that grow while something keeps failing."""

import random


class Backoff:
    def __init__(self, first: float = 0.05, longest: float = 2) -> None:
        self._first = first
        self._longest = longest
        self._next = first

    def next(self) -> float:
        pause = self._next
        self._next = min(pause * 2, self._longest)
        return pause * random.uniform(0.8, 1)

    def reset(self) -> None:
        self._next = self._first
