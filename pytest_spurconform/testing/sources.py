"""Where in the code a judgement is made, so that selfcheck can ask for a mutant of each."""

import inspect
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FrameType

_requirements: set[CodeType] = set()


def register(test: Callable[..., object]) -> None:
    _requirements.add(inspect.unwrap(test).__code__)


def of_judgement() -> tuple[str, ...]:
    """The requirement's line that is running, and the line that called the judge. Empty outside a requirement."""
    frames = []
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals.get("__name__") not in (__name__, f"{__package__}.judge"):
            frames.append(frame)
        if frame.f_code in _requirements:
            return tuple(dict.fromkeys([_place(frame), _place(frames[0])]))
        frame = frame.f_back
    return ()


def _place(frame: FrameType) -> str:
    file = Path(frame.f_code.co_filename)
    return f"{file.parent.name}/{file.name}:{frame.f_lineno}"
