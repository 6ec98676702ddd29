"""Named lengths of time, and the polling loop for what no history records."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

import tenacity

from pytest_spurconform._base.errors import HarnessError, unknown

T = TypeVar("T")


@dataclass(frozen=True)
class Timing:
    """A named length of time that a profile declares, and that a target may set."""

    seconds: float
    meaning: str
    kind: Literal["deadline", "window", "fact", "stimulus"] = "deadline"
    """A deadline is how long the build may take, and a window how long it is watched for what must not happen.
    A fact is a period of the build's own, and a stimulus is how long a test delays something."""
    floor: float | None = None
    """The least that still gives a sound verdict. By default 1 s for a deadline and `seconds` for a window."""

    @property
    def least(self) -> float:
        if self.floor is not None:
            return self.floor
        return {"deadline": min(1, self.seconds), "window": self.seconds}.get(self.kind, 0)

    def scaled(self, seconds: float, scale: float) -> float:
        """A slow machine changes neither the build's periods nor a test's delays, and nothing shrinks a window."""
        if self.kind == "deadline":
            return seconds * scale
        if self.kind == "window":
            return seconds * max(scale, 1)
        return seconds


@dataclass(frozen=True)
class Deadline:
    """A length of time that knows which timings it came from, so that a message can say what to set."""

    seconds: float
    name: str

    @staticmethod
    def of(length: "Deadline | float") -> "Deadline":
        """A plain number is in seconds, and no scale stretches it."""
        if isinstance(length, Deadline):
            return length
        if not (isinstance(length, int | float) and 0 < length < math.inf):
            raise HarnessError(f'{length!r} is no length of time; give seconds, or `judge.timings["NAME"]`')
        return Deadline(length, "fixed in the test")

    def __add__(self, other: "Deadline") -> "Deadline":
        return Deadline(self.seconds + other.seconds, f"{self.name} + {other.name}")

    def __mul__(self, times: float) -> "Deadline":
        return Deadline(self.seconds * times, f"{times:g} x {self.name}")

    def __str__(self) -> str:
        return f"{self.seconds:g} s ({self.name})"


class Timings:
    """`timings["reaction"]` is that timing of the target."""

    def __init__(self, seconds: Mapping[str, float]) -> None:
        self.seconds = dict(seconds)

    def __getitem__(self, name: str) -> Deadline:
        if name not in self.seconds:
            raise unknown("timing", name, self.seconds)
        return Deadline(self.seconds[name], name)


def poll(probe: Callable[[], T | None], seconds: float) -> T | None:
    """The probe's first true value, or None once the time is up."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda value: not value),
        wait=tenacity.wait_exponential(multiplier=0.005, max=0.04),
        stop=tenacity.stop_after_delay(seconds),
        retry_error_callback=lambda state: None,
    )(probe)
