"""Faults to seed into the reference, one module or package a profile. Each replaces a small, named policy."""

import json
import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

Policy = TypeVar("Policy", bound=Callable[..., Any])


class Mutant:
    """`caught_by` maps each requirement that must fail to a pattern that its `observed` must show.

    It is empty for a mutant that only the sweep finds. Every requirement must fail on one that `does_nothing`.
    """

    def __init__(
        self, name: str, summary: str, caught_by: dict[str, str], *, does_nothing: bool = False
    ) -> None:
        self.name = name
        self.summary = summary
        self.caught_by = caught_by
        self.does_nothing = does_nothing
        self._replacements: list[tuple[object, str, object]] = []

    def replaces(self, owner: object, name: str) -> Callable[[Policy], Policy]:
        getattr(owner, name)  # a renamed policy must not leave a mutant that changes nothing

        def remember(policy: Policy) -> Policy:
            self._replacements.append((owner, name, policy))
            return policy

        return remember

    def seed(self) -> None:
        for owner, name, policy in self._replacements:
            setattr(owner, name, policy)


def _of(profile: str) -> list[Mutant]:
    return [
        value for value in vars(import_module(f"{__name__}.{profile}")).values() if isinstance(value, Mutant)
    ]


def seed(profile: str, name: str) -> None:
    {mutant.name: mutant for mutant in _of(profile)}[name].seed()


def listing() -> str:
    return json.dumps(
        [
            {
                "name": mutant.name,
                "profile": module.name,
                "summary": mutant.summary,
                "caught_by": mutant.caught_by,
                "does_nothing": mutant.does_nothing,
            }
            for module in pkgutil.iter_modules(__path__)
            for mutant in _of(module.name)
        ]
    )
