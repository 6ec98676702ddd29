"""The actions by name."""

from collections.abc import Callable
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., None])
ACTIONS: dict[str, Callable[..., None]] = {}


def action(function: F) -> F:
    ACTIONS[function.__name__] = function
    return function
