"""What all runs against one deployment share."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.engine.expected import Expected
from pytest_spurconform.engine.observer import Observer


@dataclass
class Stage:
    observer: Observer
    expected: Expected
    hide: Callable[[str], str]
    """Takes secrets out of a step's words, by which a saved plan finds its place."""
    sleep: Deadline | None = None
    """For how long the build may do nothing at all and then go on, if that is longer than `recovery`."""
    still: float = 1
    """With no change for this long, the build has done what it does at once."""
    quiet: float = 3  # client-go waits up to this long before it lists again
    """With no change for this long, what is still lacking is late."""
    lease: str | None = None
    retired: set[str] = field(default_factory=set)
    """The scopes of earlier runs. What the build still does about those is no part of a later one."""
    has_been_ready: bool = False
    """The samples have once, so whatever keeps them from it later is the build's doing."""
    written: list[str] = field(default_factory=list)
    """The resources that the build writes for its samples."""
    upgrade: Callable[[], None] = lambda: None
    takes_turns: bool = False
    """A generated spec has crashed the build, so such runs now make one change at a time, to show which does."""
