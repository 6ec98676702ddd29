"""Puts each crash of a build that serves many copies down to one of them. A run alone then confirms that."""

import math
from collections.abc import Sequence

from pytest_spurconform.engine.run import Run
from pytest_spurconform.history.records import Output, Record, Restart
from pytest_spurconform.oracles.crashes import PANIC

_CRASHES_OF_ONE_SUSPECT = 2  # a new process may see its samples once more before they are gone
_SECONDS_FROM_PANIC_TO_EXIT = 5


class Blame:
    """A suspect's samples are taken away. If the crashes go on, the guess was wrong, and its run is made again."""

    def __init__(self) -> None:
        self._turns: list[Run] = []
        self._suspect: Run | None = None
        self._crashes = 0  # since it became the suspect
        self._guesses = 0  # since the last turn
        self._panicked_at = -math.inf

    def begin_turn(self, run: Run) -> None:
        self._turns = [*(one for one in self._turns if one is not run), run]
        self._guesses = 0

    def suspect_of(self, records: Sequence[Record]) -> Run | None:
        """For a panic, an exit or both. None if no copy is left that could have caused it."""
        now = max(record.time for record in records)
        has_panicked = any(isinstance(one, Output) and PANIC.search(one.text) for one in records)
        has_exited = any(isinstance(one, Restart) for one in records)
        ends_a_panic = not has_panicked and now - self._panicked_at < _SECONDS_FROM_PANIC_TO_EXIT
        self._panicked_at = -math.inf if has_exited else now
        if ends_a_panic:
            return self._suspect
        self._crashes += 1
        if self._suspect and self._guesses:
            if self._crashes < _CRASHES_OF_ONE_SUSPECT:
                return self._suspect
            self._suspect.recording.is_spoiled = True
        self._suspect = self._guess() if self._turns else None
        self._crashes = 0
        if self._suspect:
            self._turns.remove(self._suspect)
            self._suspect.abandon()
        return self._suspect

    def _guess(self) -> Run:
        """In turn the one that the build last dealt with, and the last to change, at which it may die in silence."""
        self._guesses += 1
        return max(self._turns, key=lambda run: run.heard_at) if self._guesses % 2 else self._turns[-1]
