"""A rolling update, by the cluster's own Deployment controller, to workers that get no runtimes."""

import itertools
import math
from dataclasses import dataclass

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.kube.client import Json, is_true, name_of
from pytest_spurconform.profiles.substrate.status import WorkerStatus
from pytest_spurconform.profiles.substrate.workers import Substrate


def floor_of(spec: Json) -> int:
    """The fewest available replicas that a Deployment's strategy allows, rounded as Kubernetes does."""
    rolling = spec.get("strategy", {}).get("rollingUpdate")
    if not rolling:
        return 0

    def amount(key: str) -> float:
        value = rolling[key]
        return float(int(value.rstrip("%")) * spec["replicas"] / 100 if isinstance(value, str) else value)

    surge = math.ceil(amount("maxSurge"))
    unavailable = math.floor(amount("maxUnavailable"))
    return max(int(spec["replicas"]) - (unavailable if surge or unavailable else 1), 0)


@dataclass(frozen=True)
class RolloutResult:
    counts: list[int]  # of old workers that were Ready and not terminating, at each change
    workers: list[WorkerStatus]  # those that are left, old and new
    has_stalled: bool

    @property
    def usable(self) -> int:
        return sum(worker.is_ready for worker in self.workers)

    @property
    def fewest_usable(self) -> int:
        return min(*self.counts, self.usable)

    def __str__(self) -> str:
        course = "stalled" if self.has_stalled else "went on"
        loss = f"left {self.usable} usable" if self.usable else "lost every usable worker"
        summary = f"old workers in service went {' -> '.join(map(str, self.counts))}; the rollout {course} and {loss}"
        return "\n".join([summary, *map(str, self.workers)])


class Rollout:
    """Starts with a pool of usable workers, of the target's size but at least two."""

    def __init__(self, substrate: Substrate) -> None:
        self._substrate = substrate
        self._pool = substrate.pool
        self._judge = substrate.judge
        self._old = substrate.usable_workers(max(self._pool.manifest["spec"].get("replicas", 1), 2))
        self.floor = floor_of(self._deployment()["spec"])
        if not self.floor:
            raise HarnessError(
                "the worker's strategy lets a rollout end every replica at once, so there is nothing to judge; "
                "use a Deployment with a RollingUpdate whose maxUnavailable is below its replicas"
            )
        size = len(self._old)
        self._judge.wait_for(
            f"the Deployment to count {size} available replicas",
            lambda: self._deployment()["status"].get("availableReplicas") == size,
            substrate.timings["startup"],
        )
        self._changes_before = 0

    def begin_without_runtimes(self) -> None:
        self._changes_before = len(self._substrate.pods.history)
        self._pool.roll()
        first = self._pool.wait("a worker of the new template", self._new)[0]
        self._substrate.note_withheld_file(self._substrate.wait_until_registered(first))

    def watch_to_its_end(self) -> RolloutResult:
        """It has stalled if no new worker turns Ready for two probes. If one does, it is left to run its course."""
        substrate = self._substrate
        has_gone_on = self._judge.observe(self._is_any_new_ready, substrate.two_probes)
        if has_gone_on:
            self._judge.observe(self._has_replaced_all, substrate.timings["startup"] * len(self._old))
        workers = [substrate.look(worker) for worker in self._pool.replicas if worker.is_running]
        result = RolloutResult(self._counts(), workers, has_stalled=not has_gone_on)
        self._judge.note("worker", "change", str(result))
        return result

    def _deployment(self) -> Json:
        workload = self._pool.workload
        if not workload:
            raise HarnessError("the worker's Deployment was deleted during the test")
        return workload

    def _new(self) -> list[Replica]:
        return [worker for worker in self._pool.replicas if worker not in self._old and worker.is_running]

    def _is_any_new_ready(self) -> bool:
        return any(worker.is_ready or self._substrate.look(worker).readyz == 200 for worker in self._new())

    def _has_replaced_all(self) -> bool:
        seen = [self._substrate.look(worker) for worker in self._new()]
        return not self._counts()[-1] and [one.record.state for one in seen] == ["ACTIVE"] * len(self._old)

    def _counts(self) -> list[int]:
        serving = {worker.name: True for worker in self._old}
        counts = [len(serving)]
        for change in self._substrate.pods.history[self._changes_before :]:
            pod = change.object
            if name_of(pod) in serving:
                is_leaving = change.type == "DELETED" or "deletionTimestamp" in pod["metadata"]
                serving[name_of(pod)] = is_true(pod, "Ready") and not is_leaving
                counts.append(sum(serving.values()))
        return [count for count, _ in itertools.groupby(counts)]
