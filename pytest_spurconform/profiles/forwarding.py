"""Keeps a driver's released names working after they have moved."""

from collections.abc import Mapping
from operator import attrgetter
from typing import TYPE_CHECKING, ClassVar


def moved_to(part: str, *names: str) -> dict[str, str]:
    """For names that are now found, unchanged, on that attribute of the driver."""
    return {name: f"{part}.{name}" for name in names}


class Forwarding:
    """Type checkers see only today's names, so that they still catch a mistyped one."""

    _moved: ClassVar[Mapping[str, str]] = {}
    """Each released name, with its path from the driver: {"apply_job": "jobs.apply"}."""

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in self._moved:
                return attrgetter(self._moved[name])(self)
            return object.__getattribute__(self, name)  # raises the usual error
