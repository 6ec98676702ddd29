"""Which timings are in force for a profile, from its defaults, the target and the options."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pytest_spurconform._base.timings import Timing, Timings


@dataclass(frozen=True)
class TimingSettings:
    declared: Mapping[str, Timing]
    given: Mapping[str, float]
    scale: float
    of_reference: Mapping[str, float]
    """Only where nothing but the reference runs. It is quick, so its own timings may lie below the floors."""

    def in_force(self) -> Timings:
        seconds = {}
        for name in {*self.declared, *self.given}:
            unscaled = self._unscaled(name)
            # A test may use a target's own timing as a window, so no scale shortens it.
            timing = self.declared.get(name, Timing(unscaled, "a target's own", "window", floor=0))
            seconds[name] = max(timing.scaled(unscaled, self.scale), self._floor(name))
        return Timings(seconds)

    def overrides(self) -> dict[str, float]:
        """What the user has set, as it is before the scale."""
        changed = [name for name, seconds in self.given.items() if self.of_reference.get(name) != seconds]
        return {name: self._unscaled(name) for name in changed}

    def notices(self) -> Iterator[str]:
        for name, seconds in self.given.items():
            if seconds < self._floor(name):
                yield f"{name}={seconds:g}s is too short for a sound verdict, so {self._floor(name):g}s is used"

    def _unscaled(self, name: str) -> float:
        seconds = self.given[name] if name in self.given else self.declared[name].seconds
        return max(seconds, self._floor(name))

    def _floor(self, name: str) -> float:
        least = self.declared[name].least if name in self.declared else 0
        return min(least, self.of_reference.get(name, least))
