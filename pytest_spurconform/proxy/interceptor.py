"""Matches traffic against the rules, and reports it to the harness."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


def matches(wanted: Json, facts: Json) -> bool:
    """Every wanted fact is there. A list allows any of its values."""
    return all(
        any(_holds(key, one, facts) for one in (value if isinstance(value, list) else [value]))
        for key, value in wanted.items()
    )


def _holds(key: str, value: Any, facts: Json) -> bool:
    if key == "containing":
        return str(value).encode() in facts["body"]
    if key == "scope":
        return any(value in facts.get(part, "") for part in ("namespace", "name"))
    return bool(facts.get(key) == value)


def scalar_fields(message: Any) -> Json:
    values = {field.name: getattr(message, field.name) for field in message.DESCRIPTOR.fields}
    return {name: value for name, value in values.items() if isinstance(value, str | int | float)}


@dataclass
class WireRule:
    """A rule as the harness sends it."""

    id: int
    action: str  # fail, drop, hold, delay, cut, stale or rewrite
    stage: str  # request, reply or event
    match: Json
    times: int | None = None
    skip: int = 0
    answer: Json = field(default_factory=dict)  # what the action needs, such as a code
    after: int | None = None  # it sleeps until that rule has fired
    lifted: asyncio.Event = field(default_factory=asyncio.Event)

    def claims(self, stage: str, facts: Json) -> bool:
        if stage != self.stage or self.times == 0 or self.after or not matches(self.match, facts):
            return False
        if self.skip:
            self.skip -= 1
            return False
        if self.times is not None:
            self.times -= 1
        return True


class Interceptor:
    def __init__(self) -> None:
        self.rules: dict[int, WireRule] = {}
        self.upstreams: dict[str, str] = {}
        # Traffic waits while no harness listens: none goes unrecorded, and a leftover pod is harmless.
        self.attached = asyncio.Event()
        self.send: Callable[[Json], Awaitable[None]] | None = None
        self._ids = itertools.count(1)
        self._open_execs: dict[int, asyncio.Future[Json | None]] = {}

    async def report(self, type: str, **fields: Any) -> None:
        if self.send:
            await self.send({"type": type, "at": time.monotonic(), **fields})

    async def begin(self, facts: Json, **more: Any) -> int:
        await self.attached.wait()
        call = next(self._ids)
        await self.report("call", id=call, facts=facts, **more)
        return call

    async def intercept(self, call: int, stage: str, facts: Json) -> WireRule | None:
        """The rule that decides this traffic's fate, after any hold. None lets it pass."""
        claimed = (
            rule for rule in self.rules.values() if rule.action != "rewrite" and rule.claims(stage, facts)
        )
        if (rule := next(claimed, None)) is None:
            return None
        for follower in self.rules.values():
            if follower.after == rule.id:
                follower.after = None
        await self.report("fired", id=call, rule=rule.id, name=facts.get("name"), event=facts.get("event"))
        if rule.action == "hold":
            await rule.lifted.wait()
        elif rule.action == "delay":
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(rule.lifted.wait(), rule.answer["seconds"])
        return None if rule.action in ("hold", "delay") else rule

    async def ask_exec(self, call: int, container: str, command: list[str]) -> Json | None:
        """The result that the harness gives a command, or None if the container is no simulated one that runs."""
        self._open_execs[call] = asyncio.get_running_loop().create_future()
        try:
            await self.report("exec", id=call, container=container, command=command)
            return await self._open_execs[call]
        finally:
            del self._open_execs[call]

    def answer_exec(self, call: int, result: Json | None) -> None:
        waiting = self._open_execs.get(call)
        if waiting and not waiting.done():
            waiting.set_result(result)

    def lift(self, rule_id: int, *, drop: bool) -> None:
        if rule := self.rules.pop(rule_id, None):
            if drop:
                rule.action = "drop"
            rule.lifted.set()
