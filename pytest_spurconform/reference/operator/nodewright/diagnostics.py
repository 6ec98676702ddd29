"""What only the log tells: lists too long for a message, and mistakes in the spec."""

import logging

from pytest_spurconform.reference.operator.nodewright import barrier
from pytest_spurconform.reference.operator.nodewright.model import Host, Rollout

log = logging.getLogger(__name__)


def long_lists(hosts: list[Host]) -> list[str]:
    holders = {host.name: list(map(barrier.pod_name, barrier.holders(host))) for host in hosts}
    held = [name for name, pods in holders.items() if pods]
    lists = {"held nodes": held} | {f"pods that hold {name}": holders[name] for name in held}
    return [
        f"{what}: {', '.join(sorted(names))}"
        for what, names in lists.items()
        if len(names) > barrier.LIST_LIMIT
    ]


def mistakes(rollout: Rollout) -> list[str]:
    return [
        f"{package.name} can never run: it depends on {name}, which is not among the packages"
        for package in rollout.packages.values()
        for name in package.spec.get("dependsOn", {})
        if name not in rollout.packages
    ]


class Diagnostics:
    """Logs each line on the pass on which it becomes true."""

    def __init__(self) -> None:
        self._logged: dict[str, list[str]] = {}

    def update(self, rollout: Rollout, hosts: list[Host]) -> None:
        lines = long_lists(hosts) + mistakes(rollout)
        for line in lines:
            if self.is_news(rollout, line):
                log.warning("%s: %s", rollout.name, line)
        self._logged[rollout.name] = lines

    def is_news(self, rollout: Rollout, line: str) -> bool:
        return line not in self._logged.get(rollout.name, [])

    def forget(self, name: str) -> None:
        self._logged.pop(name, None)
