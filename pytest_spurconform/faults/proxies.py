"""The proxies of one component's replicas, kept in step with each other."""

import threading
from typing import Any

from pytest_spurconform.faults.link import Link
from pytest_spurconform.history.records import Json


class Proxies:
    """Wherever a method takes a replica's name, None stands for every replica."""

    def __init__(self, component: str) -> None:
        self.component = component
        self._links: dict[str, Link] = {}
        self._in_force: dict[int, tuple[str | None, Json]] = {}
        self._lock = threading.RLock()

    def links(self, replica: str | None) -> list[Link]:
        return [link for link in list(self._links.values()) if link.alive and replica in (None, link.replica)]

    def attach(self, link: Link) -> None:
        """Gives a new replica's proxy the rules in force, and only then lets its traffic flow."""
        with self._lock:
            for replica, rule in self._in_force.values():
                if replica in (None, link.replica):
                    link.do("add", rule=rule)
            link.do("open")
            self._links = {name: old for name, old in self._links.items() if old.alive} | {link.replica: link}

    def add(self, replica: str | None, rule: Json) -> None:
        with self._lock:
            self._in_force[rule["id"]] = (replica, rule)
            self._tell(replica, "add", rule=rule)

    def lift(self, rule_id: int, *, drop: bool, expire: bool) -> None:
        with self._lock:
            if rule_id in self._in_force:
                replica, _ = self._in_force.pop(rule_id)
                self._tell(replica, "lift", id=rule_id, drop=drop, expire=expire)

    def flush(self, replica: str | None = None) -> None:
        """Returns once all traffic so far is in the history."""
        self._tell(replica, "flush")

    def _tell(self, replica: str | None, command: str, **arguments: Any) -> None:
        for link in self.links(replica):
            link.do(command, **arguments)
