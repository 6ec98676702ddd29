"""Puts each crash of a build that serves many copies down to one of them. A run alone then confirms that."""

from collections import Counter
from collections.abc import Sequence

from pytest_spurconform.engine.run import Run
from pytest_spurconform.history.records import Record, Restart

_CRASHES_OF_ONE_SUSPECT = 2  # a new process may see its samples once more before they are gone


class Blame:
    """A suspect's samples are taken away. If the crashes go on, the guess was wrong, and its run is made again."""

    def __init__(self) -> None:
        self._turns: list[Run] = []
        self._suspect: Run | None = None
        self._signs: Counter[bool] = Counter()  # a crash may show twice: as a panic, and as an exit
        self._guesses = 0

    def begin_turn(self, run: Run) -> None:
        self._turns = [*(one for one in self._turns if one is not run), run]
        self._suspect = None
        self._guesses = 0

    def suspect_of(self, records: Sequence[Record]) -> Run | None:
        """For the records of one crash. None if no copy is left that could have caused it."""
        signs = Counter({isinstance(record, Restart) for record in records})
        if self._suspect and max((self._signs + signs).values()) > _CRASHES_OF_ONE_SUSPECT:
            self._suspect.recording.is_spoiled = True
            self._suspect = None
        if not self._suspect and self._turns:
            self._suspect = self._guess()
            self._turns.remove(self._suspect)
            self._suspect.abandon()
            self._signs = Counter()
        self._signs += signs
        return self._suspect

    def _guess(self) -> Run:
        """In turn the one that the build last dealt with, and the last to change, at which it may die in silence."""
        self._guesses += 1
        return max(self._turns, key=lambda run: run.heard_at) if self._guesses % 2 else self._turns[-1]
