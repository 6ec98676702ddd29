"""Where the runs of a batch meet, so that one kill or outage serves them all."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Gate:
    """Each party must come to the same actions in the same order, or leave."""

    def __init__(self, parties: int) -> None:
        self._changed = threading.Condition()
        self._parties = parties
        self._waiting = 0
        self._outcome: Future[Any] = Future()

    def together(self, action: Callable[[], T]) -> T:
        """Once all have come, one takes the action. Each gets its result, or its exception."""
        with self._changed:
            outcome: Future[T] = self._outcome
            self._waiting += 1
            self._changed.wait_for(lambda: self._outcome is not outcome or self._waiting >= self._parties)
            is_mine = self._outcome is outcome
            if is_mine:
                self._outcome = Future()
                self._waiting = 0
                self._changed.notify_all()
        if is_mine:
            try:
                outcome.set_result(action())
            except Exception as error:
                outcome.set_exception(error)
        return outcome.result()

    def leave(self) -> None:
        with self._changed:
            self._parties -= 1
            self._changed.notify_all()
