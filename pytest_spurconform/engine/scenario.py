"""A scenario as data. One that is a test or a command has only a name, and runs by other means."""

from typing import Any

from pydantic import Field

from pytest_spurconform.report.model import Model


class Action(Model):
    do: str
    args: dict[str, Any] = Field(default_factory=dict)
    like: "Scenario | None" = None
    """Things must now be as they are at the end of that scenario."""


class Scenario(Model):
    name: str  # PROFILE/NAME. Two scenarios of one name are the same.
    about: str = ""
    """What happens in it, as a clause."""
    set_up: list[Action] = Field(default_factory=list)
    """No fault reaches these."""
    actions: list[Action] = Field(default_factory=list)
    is_alone: bool = False
    """It disturbs the whole process, so no other can run beside it."""
    is_generated: bool = False
    """It has a spec that nobody has tried, which may crash the build or never work."""

    @property
    def likes(self) -> list["Scenario"]:
        return [action.like for action in self.actions if action.like]


def do(action: str, /, *, like: Scenario | None = None, **args: Any) -> Action:
    return Action(do=action, args=args, like=like)
