"""What the components log from a certain time on."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.oracles.crashes import PANIC

_OVERLAP = 400  # characters by which the place in a log is found again after its beginning was dropped


class Logs:
    def __init__(self, deployment: Deployment, since: float) -> None:
        """Of a pod that came after `since`, all is news."""
        self._deployment = deployment
        self._read: dict[str, str] = {}  # by replica
        self._panicking: dict[str, str] = {}  # by component: the scope whose stack may go on
        self._lock = threading.Lock()
        self._unread()
        for component in deployment.components.values():
            for replica in component.replicas:
                if replica.since > since and not replica.restarts:
                    self._read.pop(replica.name, None)

    def news(self, scope_in: Callable[[str], str]) -> Iterator[tuple[str, str, str]]:
        """Passages, each with its component and the scope that it names. A stack goes with its panic."""
        for component, text in self._unread():
            lines = [(self._scope_of(component, line, scope_in(line)), line) for line in text.splitlines()]
            for scope, passage in itertools.groupby(lines, key=lambda pair: pair[0]):
                yield component, scope, "\n".join(line for _, line in passage)

    def _scope_of(self, component: str, line: str, named: str) -> str:
        if named or PANIC.search(line):
            self._panicking[component] = named if PANIC.search(line) else ""
        return named or self._panicking.get(component, "")

    def _unread(self) -> list[tuple[str, str]]:
        found = []
        with self._lock:
            for name, component in self._deployment.components.items():
                for replica in component.all_replicas:
                    with contextlib.suppress(HarnessError):  # its pod may have gone
                        log = replica.log()
                        log = log[: log.rfind("\n") + 1]
                        found.append((name, _after(self._read.get(replica.name, ""), log)))
                        self._read[replica.name] = log
        return found


def _after(earlier: str, log: str) -> str:
    if log.startswith(earlier):
        return log[len(earlier) :]
    return log.rpartition(earlier[-_OVERLAP:])[2]
