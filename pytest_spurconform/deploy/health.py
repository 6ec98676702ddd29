"""Keeps asking whether the cluster, the proxies, this process and the build are running, and records when not."""

import contextlib
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Literal, Self

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.context import Context
from pytest_spurconform.deploy.proxy_connector import ProxyConnector
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.history.records import Stall
from pytest_spurconform.history.waiter import Monitor
from pytest_spurconform.kube.watch import Watch
from pytest_spurconform.proxy import scheduling

_USUAL_PERIOD = 0.25
_SHORTEST_PERIOD = 0.04
_SAMPLES_A_WINDOW = 5
_PROMPT_SECONDS = 0.05  # an answer within this is no stall


class HealthMonitor(Monitor):
    def __init__(
        self,
        context: Context,
        cluster: ClusterInfo,
        components: Mapping[str, Component],
        connector: ProxyConnector,
        pods: Watch,
    ) -> None:
        self.watches: list[Watch] = []
        """Those that feed the history now."""
        self._context = context
        self._cluster = cluster
        self._components = components
        self._connector = connector
        self._pods = pods
        self._period = _USUAL_PERIOD
        self._sampled_at = time.monotonic()
        self._due = self._sampled_at
        self._sampling = threading.Lock()
        self._rescheduled = threading.Event()
        self._is_over = False
        self._failure: Exception | None = None

    @contextlib.contextmanager
    def running(self) -> Iterator[Self]:
        self._context.waiter.monitor = self
        threading.Thread(target=self._run, daemon=True).start()
        try:
            yield self
        finally:
            self._is_over = True
            self._context.waiter.monitor = Monitor()

    def check(self) -> None:
        self._cluster.check_processes()
        self._connector.check()
        self._context.runtime.check()
        if self._context.simulation:
            self._context.simulation.check()
        agent = self._context.node_agent
        if failure := agent.failure:
            agent.failure = None
            raise HarnessError(f"the node agent has failed: {failure}") from failure
        if self._failure:
            raise HarnessError(f"stalls can no longer be noticed: {self._failure!r}") from self._failure
        for watch in [self._pods, *self.watches]:
            if watch.failure:
                raise HarnessError(f"{watch} has died: {watch.failure}") from watch.failure

    def catch_up(self) -> None:
        for component in self._components.values():
            component.proxies.flush()
        for watch in list(self.watches):
            watch.catch_up(self._context.waiter.timings["reaction"].seconds)

    @contextlib.contextmanager
    def watching_closely(self, seconds: float) -> Iterator[None]:
        before = self._period
        self._period = min(before, max(seconds / _SAMPLES_A_WINDOW, _SHORTEST_PERIOD))
        try:
            self.record_stalls()
            self._rescheduled.set()
            yield
        finally:
            self._period = before

    def record_stalls(self) -> None:
        with self._sampling:
            began = time.monotonic()
            self._note_delay("pytest", since=self._due)
            self._sample_cluster()
            for component in self._components.values():
                for replica in component.replicas:
                    self._sample_replica(component, replica)
                if len(component.replicas) < component.wanted_replicas:
                    self._note(component.name, "down", since=self._sampled_at)
            self._sampled_at = began  # not its end, or a long stall would be recorded with gaps
            self._due = time.monotonic() + self._period

    def _run(self) -> None:
        try:
            while not self._is_over:
                self._rescheduled.wait(self._due - time.monotonic())
                self._rescheduled.clear()
                if time.monotonic() >= self._due and not self._is_over:
                    self.record_stalls()
        except Exception as error:
            self._failure = error

    def _sample_cluster(self) -> None:
        asked = time.monotonic()
        try:
            # Such a read goes through to etcd.
            self._context.kube.request("GET", "/api/v1/namespaces/default")
        except HarnessError:
            self._note("the API server", "stalled", since=self._sampled_at)
        else:
            self._note_delay("the API server", since=asked)
        for program, (pid, _) in self._cluster.pids.items():
            if scheduling.is_stopped(pid):
                self._note(f"the cluster's {program}", "stalled", since=self._sampled_at)

    def _sample_replica(self, component: Component, replica: Replica) -> None:
        if not (replica.link and replica.is_running):
            self._note(replica.name, "down", since=self._sampled_at)
            return
        asked = time.monotonic()
        sample = {}
        with contextlib.suppress(HarnessError):  # its silence is a delay, and check() tells of its death
            sample = replica.link.do(
                "sample", pids=self._context.runtime.pids(replica.pod, component.container)
            )
        if replica.is_leaving:  # it was the test that stopped it
            return
        self._note_delay(f"the proxy of {replica}", since=asked)
        if sample.get("stood_still"):
            self._note(replica.name, "stalled", since=self._sampled_at)
        elif sample.get("waited", 0) > _SHORTEST_PERIOD / 4:
            self._note(replica.name, "starved", since=time.monotonic() - sample["waited"])

    def _note_delay(self, who: str, *, since: float) -> None:
        if time.monotonic() - since > _PROMPT_SECONDS:
            self._note(who, "stalled", since=since)

    def _note(self, who: str, cause: Literal["stalled", "starved", "down"], *, since: float) -> None:
        self._context.history.append(Stall(time=since, until=time.monotonic(), who=who, cause=cause))
