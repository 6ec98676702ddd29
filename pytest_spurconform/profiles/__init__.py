"""What each upstream contract asks of a target. Every module here defines one `PROFILE`."""

import functools
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module

CUSTOM = "custom"  # a target's own components, tested with no profile of ours


@dataclass(frozen=True)
class Timing:
    seconds: float
    meaning: str


@dataclass(frozen=True)
class Route:
    """gRPC traffic that passes through the proxy of `via` on its way to a named port of `to`."""

    via: str
    to: str
    port: str


COMMON_TIMINGS = {
    "startup": Timing(60, "a component becomes ready, or stops"),
    "reaction": Timing(15, "a component acts on a change that it watches"),
    "cleanup": Timing(15, "a deleted object is gone"),
    "recovery": Timing(60, "the longest that a component backs off; a sweep adds it to each wait"),
}


@dataclass(frozen=True)
class Profile:
    name: str
    prefix: str = ""
    rank: int = 0  # its place in lists and reports
    components: tuple[str, ...] = ()
    timings: Mapping[str, Timing] = field(default_factory=dict)
    features: Mapping[str, str] = field(default_factory=dict)  # name: meaning
    settings: Mapping[str, str] = field(default_factory=dict)  # name: default
    routes: Mapping[str, Route] = field(default_factory=dict)
    protocol: str | None = None  # a descriptor set in protocol/
    provisional: bool = False  # no real build has been run against it

    @property
    def all_timings(self) -> dict[str, Timing]:
        return {**COMMON_TIMINGS, **self.timings}


@functools.cache
def known() -> dict[str, Profile]:
    found = [import_module(f"{__name__}.{m.name}").PROFILE for m in pkgutil.iter_modules(__path__) if m.ispkg]
    return {profile.name: profile for profile in sorted(found, key=lambda profile: profile.rank)}


def get(name: str) -> Profile:
    return Profile(CUSTOM) if name == CUSTOM else known()[name]


def owner_of(requirement_id: str) -> str:
    prefix = requirement_id.rpartition("-")[0]
    return next((profile.name for profile in known().values() if profile.prefix == prefix), CUSTOM)
