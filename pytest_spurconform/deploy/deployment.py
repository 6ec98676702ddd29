"""One profile of a target, running in a cluster. It is the unit of isolation."""

import time
from collections.abc import Callable, Mapping, Sequence

from pytest_spurconform._base.errors import unknown
from pytest_spurconform.deploy import dialled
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
        self.keeps_restarted_pods = False
        """One whose process a trial has restarted serves the next trial too."""
        self.reset_at = 0.0
        self.last_hooks: list[Callable[[], None]] = []
        """What is left of an install or an upgrade, since it may need the components. `start()` runs them."""
        self._dialled: dict[str, str] = {}

    def __getitem__(self, name: str) -> Component:
        if name not in self.components:
            raise unknown("component", name, self.components)
        return self.components[name]

    def start(self) -> None:
        """Brings every component to the target's number of ready replicas."""
        for component in self.components.values():
            component.start(wait=False)
        while self.last_hooks:
            self.last_hooks[0]()
            del self.last_hooks[0]  # only now, or the next test would take one that failed for done
        for component in self.components.values():
            component.wait_until_ready()
        self.connector.update()

    def dialled_pods(self) -> list[str]:
        """The simulated pods, and their Services, that a component has tried to reach since it was installed.

        Each is like `192.0.2.7:6379 (pod NAMESPACE/db-0)` or `db.NAMESPACE.svc (Service NAMESPACE/db)`. Ask while they
        exist: later a pod is only an address, and a Service is not known. Empty where pods really run.
        """
        targets = self.context.runtime.dials()
        if targets is None:
            return []
        components = self.components.values()
        for component in components:
            targets += dialled.in_log(component.log())
        new = [target for target in dict.fromkeys(targets) if target not in self._dialled]
        if new:
            services = self.kube.resource("v1", "Service").list()
            own_pods = [replica.pod for component in components for replica in component.replicas]
            self._dialled = self._dialled | dialled.describe(new, self.pods.objects, services, own_pods)
        return list(self._dialled.values())

    def reset(self) -> None:
        """Forgets the last trial."""
        for component in self.components.values():
            component.reset(needs_new_pods=self.needs_new_pods, keeps_restarted=self.keeps_restarted_pods)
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
