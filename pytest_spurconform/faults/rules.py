"""A component's rules, kept in step across its replicas' proxies."""

import itertools
import threading
from typing import Any, Self

from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.faults.link import Link, Recording
from pytest_spurconform.history.records import Call
from pytest_spurconform.testing.judge import Judge

_ids = itertools.count(1)


class Rule:
    """A fault that is in force until it is lifted, its `with` block ends or the test does."""

    def __init__(self, book: "Rulebook", description: str, replica: str | None, **spec: Any) -> None:
        self.description, self.replica = description, replica
        self.spec = {"id": next(_ids), **spec}
        self.calls: list[Call] = []  # one entry for each firing
        self._events: list[str] = []
        self._book = book
        self.expires_watches = False

    @property
    def fired(self) -> int:
        self._book.flush(self.replica)
        return len(self.calls)

    def record(self, call: Call, event: str) -> None:
        self._events.append(event)
        self.calls.append(call)

    def proof(self) -> str | None:
        if not (fired := len(self.calls)):
            return None
        return f"fired {fired} time{'s' * (fired > 1)}, first on {self._events[0] or self.calls[0]}"

    def wait_until_fired(self, times: int = 1, within: Deadline | None = None) -> Call:
        what = f"the fault to fire {times} time{'s' * (times > 1)}: {self.description}"
        self._book.judge.wait_for(what, lambda: self.fired >= times, within, lambda: f"{self.fired} firings")
        return self.calls[times - 1]

    def lift(self) -> None:
        """Ends the fault. Held traffic goes on, a frozen watch catches up, and a gap ends in 410."""
        self._book.lift(self, drop=False)

    release = lift

    def drop(self) -> None:
        """Ends a hold by losing what it held."""
        self._book.lift(self, drop=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.lift()


class Rulebook:
    def __init__(self, component: str, judge: Judge) -> None:
        self.component, self.judge = component, judge
        self.recording = Recording(self._fired)
        self.links: dict[str, Link] = {}
        self._in_force: dict[int, Rule] = {}
        self._of_this_test: dict[int, Rule] = {}
        self._lock = threading.RLock()

    def attach(self, link: Link) -> None:
        """Gives a new replica's proxy the rules in force, and only then lets its traffic flow."""
        with self._lock:
            for rule in self._in_force.values():
                if rule.replica in (None, link.replica):
                    link.do("add", rule=rule.spec)
            link.do("open")
            self.links[link.replica] = link

    def add(self, rule: Rule, *, must_fire: bool) -> Rule:
        with self._lock:
            self._in_force[rule.spec["id"]] = self._of_this_test[rule.spec["id"]] = rule
            self._tell(rule.replica, "add", rule=rule.spec)
        if must_fire:
            self.judge.fault(rule.description, rule.proof)
        return rule

    def lift(self, rule: Rule, *, drop: bool) -> None:
        with self._lock:
            if self._in_force.pop(rule.spec["id"], None):
                self._tell(rule.replica, "lift", id=rule.spec["id"], drop=drop, expire=rule.expires_watches)

    def flush(self, replica: str | None = None) -> None:
        """Returns once all traffic so far is in the recording."""
        self._tell(replica, "flush")

    def clear(self) -> None:
        for rule in list(self._in_force.values()):
            self.lift(rule, drop=False)
        self.flush()  # traffic is dated on arrival, so what is still on its way would count for the next test
        self._of_this_test.clear()

    def _tell(self, replica: str | None, command: str, **arguments: Any) -> None:
        for link in list(self.links.values()):
            if replica in (None, link.replica):
                link.do(command, **arguments)

    def _fired(self, rule_id: int, call: Call, event: str) -> None:
        if rule := self._of_this_test.get(rule_id):
            rule.record(call, event)
