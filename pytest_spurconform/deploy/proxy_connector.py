"""Connects to each new replica's proxy, and keeps gRPC routes pointed at live pods."""

import socket
import threading
from collections.abc import Mapping

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.faults.link import Link
from pytest_spurconform.profiles import Route
from pytest_spurconform.proxy import CONTROL_PORT


class ProxyConnector:
    def __init__(self, components: Mapping[str, Component], routes: Mapping[str, Route], token: str) -> None:
        self._components, self._routes, self._token = components, routes, token
        self._failure: Exception | None = None
        self._changed = threading.Event()
        self._is_closed = False
        self._lock = threading.Lock()
        self._routed: dict[Link, dict[str, str]] = {}
        threading.Thread(target=self._run, daemon=True).start()

    def notice(self) -> None:
        self._changed.set()

    def check(self) -> None:
        if self._failure:
            failure, self._failure = self._failure, None
            raise HarnessError(f"the harness could not steer a proxy: {failure}")
        for component in self._components.values():
            for replica in component.replicas:
                if replica.link and not replica.link.alive and _is_still_wanted(component, replica):
                    raise HarnessError(f"the proxy beside {replica} has died, so its traffic is not known")

    def close(self) -> None:
        self._is_closed = True
        self._changed.set()
        for link in list(self._routed):
            link.close()

    def update(self) -> None:
        with self._lock:
            self._routed = {link: sent for link, sent in self._routed.items() if link.alive}
            for component in self._components.values():
                for replica in component.replicas:
                    if replica.link or replica.proxy_has_started:
                        self._wire(component, replica)

    def _run(self) -> None:
        while self._changed.wait() and not self._is_closed:
            self._changed.clear()
            try:
                self.update()
            except Exception as error:
                self._failure = error

    def _wire(self, component: Component, replica: Replica) -> None:
        link = replica.link
        if link is None:
            try:
                connection = socket.create_connection(
                    component.site.runtime.address(replica.pod, CONTROL_PORT)
                )
            except OSError:
                if _is_still_wanted(component, replica):
                    raise
                return
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link = Link(
                replica.name, connection, self._token, component.site.contract, component.rules.recording
            )
        upstreams = self._upstreams(component, replica)
        if self._routed.get(link) != upstreams:
            link.do("route", upstreams=upstreams)
            self._routed[link] = upstreams
        if replica.link is None:
            component.rules.attach(link)
            replica.link = link

    def _upstreams(self, component: Component, replica: Replica) -> dict[str, str]:
        found = {}
        for name, route in self._routes.items():
            if route.via == component.name:
                peer = self._components[route.to]
                for pod in [replica] if peer is component else reversed(peer.replicas):
                    if pod.ip:
                        found[name] = f"{pod.ip}:{peer.port(route.port)}"
        return found


def _is_still_wanted(component: Component, replica: Replica) -> bool:
    # Asks the server, since the watch may not yet have told of a deletion.
    pod = component.site.kube.refresh(replica.pod)
    return (
        pod is not None
        and pod["metadata"]["uid"] == replica.pod["metadata"]["uid"]
        and ("deletionTimestamp" not in pod["metadata"] and not replica.is_leaving)
    )
