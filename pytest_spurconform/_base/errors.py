"""The two ways a requirement can go wrong, and the hint for a mistyped name."""

import difflib
import sys
from collections.abc import Iterable


def why_not_here() -> str | None:
    """To be asked before the rest is imported, which needs `fcntl` and process groups."""
    return "Windows is not supported; use WSL" if sys.platform == "win32" else None


class HarnessError(Exception):
    """No verdict can be given. The message names the cause and the mend."""


class NotStarted(HarnessError):
    """A component did not come up."""


class BadSample(HarnessError):
    """A sample cannot be read or made, so none of its profile's requirements can be judged."""


class GaveUp(HarnessError):
    """A wait that only sets a test up ran out of time."""

    def __init__(self, what: str, within: object, seen: object = "") -> None:
        super().__init__(f"gave up after {within} waiting for {what}{f'; last seen: {seen}' if seen else ''}")
        self.what = what
        self.within = within
        self.seen = seen

    def as_failure(self) -> "Nonconformance":
        """For when it turns out that the build owed what was waited for."""
        return Nonconformance(f"{self.what}, within {self.within}", str(self.seen or "it did not happen"))


class Nonconformance(AssertionError):
    """The build owes a behaviour and did not show it."""

    def __init__(self, expected: str, observed: str) -> None:
        super().__init__(f"expected: {expected}\nobserved: {observed}")
        self.expected = expected
        self.observed = observed
        self.blocked_by: str | None = None  # the requirement that asks for what was missing


def unknown(what: str, name: str, known: Iterable[str]) -> HarnessError:
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return HarnessError(f"unknown {what} {name!r}; did you mean {by_folded[nearest[0]]!r}?")
    return HarnessError(f"unknown {what} {name!r}; choose from: {', '.join(by_folded.values()) or 'none'}")
