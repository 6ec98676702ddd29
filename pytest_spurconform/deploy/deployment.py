"""One profile of a target, installed in a cluster. It is the unit of isolation."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from filelock import FileLock

from pytest_spurconform import protocol
from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform._base.timings import Timings
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kubelet_runtime import KubeletRuntime
from pytest_spurconform.cluster.local.pod_files import POD_IP
from pytest_spurconform.cluster.local.runtime import ProcessRuntime
from pytest_spurconform.cluster.node_agent import NodeAgent
from pytest_spurconform.deploy import guards, manifests
from pytest_spurconform.deploy.component import INSTANCE, Component
from pytest_spurconform.deploy.context import Site
from pytest_spurconform.deploy.installation import Installation
from pytest_spurconform.deploy.proxy_connector import ProxyConnector
from pytest_spurconform.deploy.sidecar import SidecarInjector
from pytest_spurconform.history.records import Call
from pytest_spurconform.kube.client import Json, Kube, name_of
from pytest_spurconform.kube.watch import Change, Watch
from pytest_spurconform.profiles import Profile
from pytest_spurconform.proxy import FIRST_ROUTE_PORT
from pytest_spurconform.target import variables
from pytest_spurconform.target.schema import ComponentSpec, ProfileSpec
from pytest_spurconform.testing.judge import Judge


class Deployment:
    """`deployment["operator"]` is a component. Nothing runs until `start()`."""

    def __init__(
        self, kube: Kube, cluster: ClusterInfo, profile: Profile, spec: ProfileSpec, timings: Timings
    ) -> None:
        self.kube, self.profile, self.timings = kube, profile, timings
        self.version: str = kube.request("GET", "/version")["gitVersion"]
        self.features = frozenset(spec.features)
        self.namespace = spec.namespace or names.fresh(f"spurconform-{profile.name}")
        self.components: dict[str, Component] = {}
        self.judge = Judge(timings, self.check_harness, self._calls)
        self.is_spoiled = False  # the next test then gets new pods
        self.has_reached_a_test = False  # until then, one failed start stands for the whole profile
        self._cluster, self._spec = cluster, spec
        self.routes = {**profile.routes, **spec.routes}
        self.route_ports = {name: FIRST_ROUTE_PORT + index for index, name in enumerate(self.routes)}
        self._wiring: ProxyConnector | None = None
        with contextlib.ExitStack() as held:
            self._install(held)
            self._held = held.pop_all()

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
        self.update_routes()

    def update_routes(self) -> None:
        assert self._wiring
        self._wiring.update()

    def begin_test(self) -> None:
        is_spoiled, self.is_spoiled = self.is_spoiled, False
        for component in self.components.values():
            component.reset(is_spoiled=is_spoiled)
        self.judge.begin()

    def end_test(self) -> None:
        with self.cleaning():
            for component in self.components.values():
                component.rules.clear()

    def flush(self) -> None:
        """Returns once all traffic so far has been recorded."""
        for component in self.components.values():
            component.rules.flush()

    def now(self) -> float:
        """A time for `since`. Traffic is dated on arrival, so what is on its way has to arrive first."""
        self.flush()
        return time.monotonic()

    @contextlib.contextmanager
    def cleaning(self) -> Iterator[None]:
        """Tidying that fails changes no verdict; it costs the next test a fresh start."""
        try:
            yield
        except HarnessError:
            self.is_spoiled = True

    def check_harness(self) -> None:
        self._cluster.check_processes()
        if self._wiring:
            self._wiring.check()
            self.runtime.check()
            if failure := self.agent.failure or self.pods.failure:
                self.agent.failure = None
                raise HarnessError(f"the node agent has failed: {failure}")

    def close(self) -> None:
        self._held.close()

    def _calls(self) -> Iterator[Call]:
        """All but those that a proxy took with it, which will never end."""
        for component in self.components.values():
            yield from (call for call in list(component.rules.recording.calls) if call.ended)
            for link in list(component.rules.links.values()):
                yield from link.open_calls if link.alive else []

    def _install(self, held: contextlib.ExitStack) -> None:
        # Operators watch the whole cluster, so it holds one deployment of a profile at a time.
        held.enter_context(FileLock(Path(self._cluster.folder, f"{self.profile.name}.lock")))
        self.installation = Installation(self.kube, self.judge, self.profile.name, self._cluster)
        self.installation.remove()
        held.callback(self._uninstall)
        self.agent = held.enter_context(contextlib.closing(NodeAgent(self.kube, self.installation.labels)))
        self.pods = Watch(self.kube.pods, remember=0, on_change=self._notice)
        held.callback(self.pods.close)
        is_local = self._cluster.kind == "local"
        self.runtime = (
            ProcessRuntime(self.kube, self.agent) if is_local else KubeletRuntime(self.kube, self._cluster)
        )
        held.callback(self.runtime.close)

        values = self._late_values()
        self.settings: dict[str, str] = variables.fill(
            {**self.profile.settings, **self._spec.settings}, values
        )
        specs = {name: _filled(spec, values) for name, spec in self._spec.components.items()}
        objects = {
            name: variables.fill(manifests.of(spec, self.namespace), values) for name, spec in specs.items()
        }
        crds = [crd for name, spec in specs.items() for crd in manifests.crds_of(name, spec)]
        bundled = [obj for group in objects.values() for obj in group if obj["kind"] == manifests.CRD]
        self.installation.install_crds(bundled + crds)
        self.installation.ensure_namespace(self.namespace)

        site = Site(self.kube, self.judge, self.runtime, self.installation, self._contract())
        injector = SidecarInjector(self.runtime, site.contract)
        self.components = {
            name: self._add_component(site, injector, name, spec, objects[name])
            for name, spec in specs.items()
        }
        self._wiring = ProxyConnector(self.components, self.routes, injector.token)
        held.callback(self._wiring.close)
        held.callback(self._remove_components)

    def _add_component(
        self, site: Site, injector: SidecarInjector, name: str, spec: ComponentSpec, objects: list[Json]
    ) -> Component:
        workload, others = manifests.split(name, spec, objects)
        namespace = workload["metadata"].setdefault("namespace", self.namespace)
        for wanted in {namespace, *(name_of(obj) for obj in others if obj["kind"] == "Namespace")}:
            self.installation.ensure_namespace(wanted)
        for obj in [*others, injector.secret(name, namespace)]:
            if obj["kind"] in guards.WEBHOOKS:
                groups = [
                    resource.api_version.partition("/")[0] for resource in self.installation.custom_resources
                ]
                guards.confine_webhooks(obj, self.installation.labels, groups)
            if obj["kind"] in (*guards.WEBHOOKS, "APIService") and self._cluster.kind == "local":
                raise HarnessError(
                    f"{obj['kind']} {name_of(obj)} needs a Service, which the local cluster cannot route to; "
                    "leave it out, or use --spur-cluster kind"
                )
            if obj["kind"] not in ("Namespace", manifests.CRD):
                self.installation.create(obj, namespace)

        pod_spec = workload["spec"]["template"]["spec"]
        container = manifests.container_of(name, spec, pod_spec)
        routes = {route: port for route, port in self.route_ports.items() if self.routes[route].via == name}
        injector.inject(pod_spec, container, name, spec, routes)
        if self._cluster.kind == "existing":
            guards.refuse_second_copy(container["image"], self.pods.objects, INSTANCE)
        if spec.replicas:
            workload["spec"]["replicas"] = spec.replicas
        ports = {port["name"]: port["containerPort"] for port in container.get("ports", []) if "name" in port}
        return Component(name, site, workload, container["name"], ports | spec.ports)

    def _late_values(self) -> dict[str, str]:
        return {
            "namespace": self.namespace,
            "listen": self.runtime.listen,
            "podIP": f"$({POD_IP})",
            "clusterBin": self._cluster.binaries,
            "clusterVersion": self.version,
            **{f"route.{name}": f"{self.runtime.loopback}:{port}" for name, port in self.route_ports.items()},
        }

    def _contract(self) -> protocol.Protocol | None:
        if self._spec.protocol:
            return protocol.Protocol(self._spec.protocol.read_bytes())
        return protocol.load(self.profile.protocol) if self.profile.protocol else None

    def _notice(self, change: Change) -> None:
        self.agent.notice(change)
        for component in self.components.values():
            component.notice(change)
        if self._wiring:
            self._wiring.notice()

    def _remove_components(self) -> None:
        with contextlib.suppress(HarnessError):
            for component in self.components.values():
                component.remove()

    def _uninstall(self) -> None:
        self._wiring = None
        with contextlib.suppress(HarnessError):  # the cluster may be what broke; the next start tries again
            self.installation.remove()


def _filled(spec: ComponentSpec, values: Mapping[str, str]) -> ComponentSpec:
    late = ("command", "crd_command", "image", "args", "env")
    return spec.model_copy(update={field: variables.fill(getattr(spec, field), values) for field in late})
