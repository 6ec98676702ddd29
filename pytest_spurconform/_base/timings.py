"""Named deadlines, and the one polling loop."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import tenacity

from pytest_spurconform._base.errors import unknown

T = TypeVar("T")


@dataclass(frozen=True)
class Deadline:
    """A length of time that knows which timings it came from, so that a message can say what to set."""

    seconds: float
    name: str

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
