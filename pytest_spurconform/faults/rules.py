"""Faults on the wire, one class for each kind."""

import itertools
from dataclasses import dataclass, field
from typing import ClassVar, Self

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.faults.proxies import Proxies
from pytest_spurconform.history import probe_reads
from pytest_spurconform.history.records import Call, Json
from pytest_spurconform.history.waiter import Waiter

_ids = itertools.count(1)
_NOUNS = {"request": "requests", "reply": "replies", "event": "watch events"}


@dataclass(frozen=True)
class Aim:
    """Which traffic a rule acts on."""

    proxies: Proxies
    replica: str | None
    match: Json
    stage: str  # request, reply or event
    times: int | None = None
    skip: int = 0
    after: int | None = None

    def __post_init__(self) -> None:
        is_times_valid = self.times is None or (isinstance(self.times, int) and self.times > 0)
        if not (is_times_valid and isinstance(self.skip, int) and self.skip >= 0):
            raise HarnessError(
                f"`times` counts from 1 and `skip` from 0, but they are {self.times!r} and {self.skip!r}"
            )

    def __str__(self) -> str:
        wanted = [
            f"{key.removeprefix('request.')}={value}" for key, value in self.match.items() if key != "wire"
        ]
        return " ".join([_NOUNS[self.stage], *(["with", *wanted] if wanted else [])])


@dataclass(eq=False, repr=False)
class Rule:
    """A fault that is in force until it is lifted, its `with` block ends or the test does."""

    _action: ClassVar[str]  # as the proxy knows it
    _effect: ClassVar[str]  # as the report tells it
    _expires_watches: ClassVar[bool] = False

    _aim: Aim
    _waiter: Waiter
    _answer: Json = field(default_factory=dict)
    id: int = field(default_factory=lambda: next(_ids), init=False)
    calls: list[Call] = field(default_factory=list, init=False)
    """One entry for each firing."""
    _first_hit: object = field(default=None, init=False)

    @property
    def description(self) -> str:
        who = self._aim.replica or self._aim.proxies.component
        return f"the proxy of {who} {self._effect.format_map(self._answer)} {self._aim}"

    @property
    def fired(self) -> int:
        self._aim.proxies.flush(self._aim.replica)
        probe_reads.note("history")
        return len(self.calls)

    def arm(self) -> None:
        aim = self._aim
        aim.proxies.add(
            aim.replica,
            {
                "id": self.id,
                "action": self._action,
                "answer": self._answer,
                "stage": aim.stage,
                "match": aim.match,
                "times": aim.times,
                "skip": aim.skip,
                "after": aim.after,
            },
        )

    def record(self, call: Call, event: str) -> None:
        self._first_hit = self._first_hit or event or call
        self.calls.append(call)

    def proof(self) -> str | None:
        count = len(self.calls)
        return f"fired {count} time{'s' * (count > 1)}, first on {self._first_hit}" if count else None

    def wait_until_fired(self, times: int = 1, within: Deadline | float | None = None) -> Call:
        what = f"the fault to fire {times} time{'s' * (times > 1)}: {self.description}"
        self._waiter.wait_for(what, lambda: self.fired >= times, within, lambda: f"{self.fired} firings")
        return self.calls[times - 1]

    def lift(self) -> None:
        """Ends the fault. Held traffic goes on, a frozen watch catches up, and a gap ends in 410."""
        self._aim.proxies.lift(self.id, drop=False, expire=self._expires_watches)

    release = lift

    def drop(self) -> None:
        """Ends a hold by losing what it held."""
        self._aim.proxies.lift(self.id, drop=True, expire=self._expires_watches)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.lift()

    def __repr__(self) -> str:
        return f"<{self.description}>"


class Fail(Rule):
    _action = "fail"
    _effect = "answers {code} to"


class Hold(Rule):
    _action = "hold"
    _effect = "holds"


class Delay(Rule):
    _action = "delay"
    _effect = "delays by {seconds:g} s"


class Stale(Rule):
    _action = "stale"
    _effect = "gives the state at version {version} to"


class Drop(Rule):
    _action = "drop"
    _effect = "loses"


class Cut(Rule):
    _action = "cut"
    _effect = "cuts off"


class Freeze(Rule):
    _action = "hold"
    _effect = "stalls"


class DropEvents(Rule):
    _action = "drop"
    _effect = "withholds"


class Gap(DropEvents):
    _expires_watches = True


class Rewrite(Rule):
    _action = "rewrite"
    _effect = "rewrites"
