"""One profile of a target, running in a cluster. It is the unit of isolation."""

import time
from collections.abc import Mapping, Sequence

from pytest_spurconform._base.errors import unknown
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.context import Context
from pytest_spurconform.deploy.health import HealthMonitor
from pytest_spurconform.deploy.proxy_connector import ProxyConnector
from pytest_spurconform.kube.client import Json
from pytest_spurconform.kube.watch import Watch
from pytest_spurconform.target.profile import Profile


class Deployment:
    """A profile's components: `deployment["operator"]`. It is no Kubernetes Deployment, though most parts are one.

    Nothing runs until `start()`.
    """

    def __init__(
        self,
        *,
        profile: Profile,
        context: Context,
        components: Mapping[str, Component],
        connector: ProxyConnector,
        monitor: HealthMonitor,
        pods: Watch,
        namespace: str,
        version: str,
        left_out: Mapping[str, str],
        crd_copies: Sequence[Json],
        features: frozenset[str],
        settings: Mapping[str, str],
    ) -> None:
        self.profile = profile
        self.context = context
        self.kube = context.kube
        self.timings = context.waiter.timings
        self.components = components
        self.connector = connector
        self.monitor = monitor
        self.pods = pods
        """Every pod of the cluster."""
        self.namespace = namespace
        self.version = version
        """The API server's."""
        self.left_out = left_out
        """The objects of the manifests that were not installed, as Kind/name, each with the reason."""
        self.crd_copies = crd_copies
        """Each CRD as often as the target gives it. Of each name, the last is installed."""
        self.features = features
        self.settings = settings
        self.needs_new_pods = False
        """A trial may have left the components in a state that the next must not meet."""
        self.reset_at = 0.0

    def __getitem__(self, name: str) -> Component:
        if name not in self.components:
            raise unknown("component", name, self.components)
        return self.components[name]

    def start(self) -> None:
        """Brings every component to the target's number of ready replicas."""
        for component in self.components.values():
            component.start(wait=False)
        for component in self.components.values():
            component.wait_until_ready()
        self.connector.update()

    def reset(self) -> None:
        """Forgets the last trial."""
        for component in self.components.values():
            component.reset(needs_new_pods=self.needs_new_pods)
        self.needs_new_pods = False
        self.reset_at = time.monotonic()

    def flush(self) -> None:
        """Returns once all traffic so far has been recorded."""
        for component in self.components.values():
            component.proxies.flush()

    def now(self) -> float:
        """A time for `since` that is later than all traffic so far, whatever the proxies' clocks say."""
        self.flush()
        return time.monotonic()
