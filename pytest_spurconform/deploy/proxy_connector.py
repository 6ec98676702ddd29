"""Connects to each new replica's proxy, and keeps gRPC routes pointed at live pods."""

import socket
import threading
from collections.abc import Mapping

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.context import Context
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.faults.link import Link
from pytest_spurconform.history.records import Call
from pytest_spurconform.proxy import CONTROL_PORT, FIRST_ROUTE_PORT
from pytest_spurconform.target.profile import Route


def route_ports(routes: Mapping[str, Route]) -> dict[str, int]:
    """Where a proxy listens for each route."""
    return {name: FIRST_ROUTE_PORT + index for index, name in enumerate(routes)}


class ProxyConnector:
    def __init__(
        self, context: Context, components: Mapping[str, Component], routes: Mapping[str, Route], token: str
    ) -> None:
        self.routes = routes
        self.route_ports = route_ports(routes)
        self._context = context
        self._components = components
        self._token = token
        self._failure: Exception | None = None
        self._changed = threading.Event()
        self._is_closed = False
        self._lock = threading.Lock()
        self._upstreams_sent: dict[Link, dict[str, str]] = {}
        threading.Thread(target=self._run, daemon=True).start()

    def notice(self) -> None:
        self._changed.set()

    def check(self) -> None:
        if failure := self._failure:
            self._failure = None
            raise HarnessError(f"the harness could not steer a proxy: {failure}") from failure
        for component in self._components.values():
            for replica in component.replicas:
                if replica.link and not replica.link.alive and self._is_still_wanted(replica):
                    raise HarnessError(f"the proxy beside {replica} has died, so its traffic is not known")

    def close(self) -> None:
        self._is_closed = True
        self._changed.set()
        for link in list(self._upstreams_sent):
            link.close()

    def update(self) -> None:
        with self._lock:
            self._upstreams_sent = {link: sent for link, sent in self._upstreams_sent.items() if link.alive}
            for component in self._components.values():
                for replica in component.replicas:
                    if replica.link or replica.proxy_has_started:
                        self._update(component, replica)

    def _run(self) -> None:
        while self._changed.wait() and not self._is_closed:
            self._changed.clear()
            try:
                self.update()
            except Exception as error:
                self._failure = error

    def _update(self, component: Component, replica: Replica) -> None:
        link = replica.link or self._connect(component, replica)
        if link is None:
            return
        upstreams = self._upstreams(component, replica)
        if self._upstreams_sent.get(link) != upstreams:
            link.do("route", upstreams=upstreams)
            self._upstreams_sent[link] = upstreams
        if replica.link is None:
            component.proxies.attach(link)
            replica.link = link
            self._context.history.notify()

    def _connect(self, component: Component, replica: Replica) -> Link | None:
        try:
            connection = socket.create_connection(self._context.runtime.address(replica.pod, CONTROL_PORT))
        except OSError:
            if self._is_still_wanted(replica):
                raise
            return None
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        simulation = self._context.simulation
        return Link(
            component.name,
            replica.name,
            connection,
            token=self._token,
            contract=self._context.contract,
            history=self._context.history,
            on_fired=self._record_firing,
            on_exec=simulation.pods.answer_exec if simulation else None,
        )

    def _record_firing(self, rule_id: int, call: Call, event: str) -> None:
        self._context.rulebook.record_firing(rule_id, call, event)

    def _upstreams(self, component: Component, replica: Replica) -> dict[str, str]:
        found = {}
        for name, route in self.routes.items():
            if route.via != component.name:
                continue
            peer = self._components[route.to]
            candidates = [replica] if peer is component else peer.replicas
            if ip := next((candidate.ip for candidate in candidates if candidate.ip), None):
                found[name] = f"{ip}:{peer.port(route.port)}"
        return found

    def _is_still_wanted(self, replica: Replica) -> bool:
        # Asks the server, since the watch may not yet have told of a deletion.
        pod = self._context.kube.refresh(replica.pod)
        is_same_pod = pod is not None and pod["metadata"]["uid"] == replica.pod["metadata"]["uid"]
        is_deleted = pod is not None and "deletionTimestamp" in pod["metadata"]
        return is_same_pod and not is_deleted and not replica.is_leaving
