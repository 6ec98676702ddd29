"""The faults of one trial."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass

from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Call, Fault
from pytest_spurconform.history.waiter import Waiter


@dataclass(frozen=True)
class RequiredFault:
    """A fault without which the trial would prove nothing."""

    description: str
    proof: Callable[[], str | None]  # None while it has not fired


class Rulebook:
    def __init__(self, history: History, waiter: Waiter) -> None:
        self.history = history
        self.waiter = waiter
        self.required: list[RequiredFault] = []
        self._rules: dict[int, Rule] = {}

    def add(self, rule: Rule, *, must_fire: bool) -> Rule:
        self._rules[rule.id] = rule
        rule.arm()
        if must_fire:
            self.require(rule.description, rule.proof)
        return rule

    def require(self, description: str, proof: Callable[[], str | None]) -> None:
        self.required.append(RequiredFault(description, proof))
        self.history.append(Fault(time=time.monotonic(), text=description))

    def record_firing(self, rule_id: int, call: Call, event: str) -> None:
        if rule_id in self._rules:
            self._rules[rule_id].record(call, event)

    def lift_all(self) -> None:
        """Oldest first, and all of them though a proxy has died."""
        with contextlib.ExitStack() as lifting:
            for rule in reversed(list(self._rules.values())):
                lifting.callback(rule.lift)
