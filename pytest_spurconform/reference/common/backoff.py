"""Pauses that grow while something keeps failing."""

import random


class Backoff:
    def __init__(self, first: float = 0.05, longest: float = 2) -> None:
        self._first, self._longest, self._next = first, longest, first

    def next(self) -> float:
        pause, self._next = self._next, min(self._next * 2, self._longest)
        return pause * random.uniform(0.8, 1)

    def reset(self) -> None:
        self._next = self._first
