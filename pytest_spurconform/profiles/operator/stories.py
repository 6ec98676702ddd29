"""What a user does with the samples. Each story is a scenario, and only its `play` is disturbed."""

from collections.abc import Callable
from dataclasses import dataclass

from pytest_spurconform.profiles.operator.instances import Instances


@dataclass(frozen=True)
class Story:
    name: str
    """Completes "while the samples"."""
    asked_by: str
    """The requirement that fails if the story goes wrong with no fault."""
    play: Callable[[Instances], None]
    set_up: Callable[[Instances], None] = lambda _: None


def _make(samples: Instances) -> None:
    samples.create()
    samples.wait_until_ready()


def _make_and_edit(samples: Instances) -> None:
    _make(samples)
    for edit in samples.edits:
        samples.apply(edit)
        samples.wait_until_ready()


def _delete(samples: Instances) -> None:
    samples.delete()
    samples.wait_until_gone()


def _make_twice(samples: Instances) -> None:
    _make(samples)
    _delete(samples)
    samples.wait_until_children_rest()
    _make(samples)


LIFE = Story("are made and edited", "OP-1", _make_and_edit)
DELETION = Story("are deleted", "OP-10", _delete, set_up=_make)
SECOND_LIFE = Story("are deleted and made again", "OP-10", _make_twice)
