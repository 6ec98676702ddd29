"""Installs one profile of a target, and takes it out again."""

import contextlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Timings
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.node_agent import NodeAgent
from pytest_spurconform.cluster.runtime import POD_IP
from pytest_spurconform.deploy import guards, manifests
from pytest_spurconform.deploy.component import INSTANCE, Component
from pytest_spurconform.deploy.context import Context
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.deploy.health import HealthMonitor
from pytest_spurconform.deploy.installation import Installation
from pytest_spurconform.deploy.proxy_connector import ProxyConnector, route_ports
from pytest_spurconform.deploy.sidecar import SidecarInjector
from pytest_spurconform.faults.rulebook import Rulebook
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Change
from pytest_spurconform.history.waiter import Waiter
from pytest_spurconform.kube.client import Json, Kube, name_of
from pytest_spurconform.kube.watch import Watch
from pytest_spurconform.protocol import Contract
from pytest_spurconform.target import variables
from pytest_spurconform.target.profile import Profile
from pytest_spurconform.target.schema import ComponentSpec, ProfileSpec


@contextlib.contextmanager
def installed(
    kube: Kube, cluster: ClusterInfo, profile: Profile, spec: ProfileSpec, timings: Timings
) -> Iterator[Deployment]:
    with contextlib.ExitStack() as held:
        held.enter_context(_exclusive(cluster, profile.name))
        context = _new_context(held, kube, cluster, profile, spec, timings)
        yield _Installer(context, cluster, profile, spec).install(held)


@contextlib.contextmanager
def _exclusive(cluster: ClusterInfo, profile: str) -> Iterator[None]:
    """Operators watch the whole cluster, so it holds one deployment of a profile at a time."""
    lock = FileLock(Path(cluster.folder, f"{profile}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another run of {profile} on this cluster to end", file=sys.__stderr__)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _new_context(
    held: contextlib.ExitStack,
    kube: Kube,
    cluster: ClusterInfo,
    profile: Profile,
    spec: ProfileSpec,
    timings: Timings,
) -> Context:
    history = History()
    waiter = Waiter(history, timings)
    installation = Installation(kube, waiter, profile.name, cluster)
    installation.remove()
    held.callback(_uninstall, installation, cluster)
    node_agent = held.enter_context(contextlib.closing(NodeAgent(kube, installation.labels)))
    runtime = provide.runtime(kube, cluster, node_agent)
    held.callback(runtime.close)
    descriptor_set = spec.protocol or profile.protocol
    contract = Contract(descriptor_set.read_bytes()) if descriptor_set else None
    return Context(
        kube, runtime, node_agent, installation, contract, history, waiter, Rulebook(history, waiter)
    )


def _uninstall(installation: Installation, cluster: ClusterInfo) -> None:
    try:
        installation.remove()
    except HarnessError as error:  # the cluster may be what broke, and that changes no verdict
        if not cluster.is_disposable:
            print(f"spurconform: {error}\nThe next run of this profile tries again.", file=sys.__stderr__)


def _remove(component: Component) -> None:
    with contextlib.suppress(HarnessError):
        component.remove()


class _Installer:
    def __init__(self, context: Context, cluster: ClusterInfo, profile: Profile, spec: ProfileSpec) -> None:
        self._context = context
        self._cluster = cluster
        self._profile = profile
        self._spec = spec
        self._installation = context.installation
        self._namespace = spec.namespace or names.fresh(f"spurconform-{profile.name}")
        self._version: str = context.kube.request("GET", "/version")["gitVersion"]
        self._routes = {**profile.routes, **spec.routes}
        self._injector = SidecarInjector(context.runtime, context.contract)

    def install(self, held: contextlib.ExitStack) -> Deployment:
        context = self._context
        values = self._late_values()
        components = self._create_components(values)
        connector = ProxyConnector(context, components, self._routes, self._injector.token)
        held.callback(connector.close)

        def on_pod_change(change: Change) -> None:
            context.node_agent.notice(change)
            for component in components.values():
                component.notice(change)
            connector.notice()
            context.history.notify()

        pods = held.enter_context(contextlib.closing(Watch(context.kube.pods, on_change=on_pod_change)))
        for component in components.values():
            held.callback(_remove, component)
        monitor = held.enter_context(
            HealthMonitor(context, self._cluster, components, connector, pods).running()
        )
        return Deployment(
            profile=self._profile,
            context=context,
            components=components,
            connector=connector,
            monitor=monitor,
            pods=pods,
            namespace=self._namespace,
            version=self._version,
            features=frozenset(self._spec.features),
            settings=variables.fill({**self._profile.settings, **self._spec.settings}, values),
        )

    def _late_values(self) -> dict[str, str]:
        runtime = self._context.runtime
        return {
            "namespace": self._namespace,
            "listen": runtime.listen,
            "podIP": f"$({POD_IP})",
            "clusterBin": self._cluster.binaries,
            "clusterVersion": self._version,
            **{
                f"route.{name}": f"{runtime.loopback}:{port}"
                for name, port in route_ports(self._routes).items()
            },
        }

    def _create_components(self, values: Mapping[str, str]) -> dict[str, Component]:
        specs = {name: _filled(spec, values) for name, spec in self._spec.components.items()}
        objects = {}
        crds = []
        for name, spec in specs.items():
            objects[name] = variables.fill(manifests.of(spec, self._namespace), values)
            crds += [obj for obj in objects[name] if obj["kind"] == manifests.CRD]
        for name, spec in specs.items():  # last, so that a CRD which the target names wins over a bundled one
            crds += manifests.crds_of(name, spec)
        self._installation.install_crds(crds)
        self._installation.ensure_namespace(self._namespace)
        return {name: self._create_component(name, spec, objects[name]) for name, spec in specs.items()}

    def _create_component(self, name: str, spec: ComponentSpec, objects: list[Json]) -> Component:
        workload, others = manifests.split(name, spec, objects)
        namespace = workload["metadata"].setdefault("namespace", self._namespace)
        self._create_supporting_objects([*others, *self._injector.objects(name, namespace)], namespace)
        pod_spec = workload["spec"]["template"]["spec"]
        container = manifests.container_of(name, spec, pod_spec)
        routes = {
            route: port
            for route, port in route_ports(self._routes).items()
            if self._routes[route].via == name
        }
        self._injector.inject(pod_spec, container, name, spec, routes)
        if self._cluster.belongs_to_user:
            guards.refuse_second_copy(container["image"], self._context.kube.pods.list(), INSTANCE)
        if spec.replicas:
            workload["spec"]["replicas"] = spec.replicas
        ports = {port["name"]: port["containerPort"] for port in container.get("ports", []) if "name" in port}
        return Component(name, self._context, workload, container["name"], ports | spec.ports)

    def _create_supporting_objects(self, objects: list[Json], namespace: str) -> None:
        installation = self._installation
        for wanted in {namespace, *(name_of(obj) for obj in objects if obj["kind"] == "Namespace")}:
            installation.ensure_namespace(wanted)
        groups = [resource.api_version.partition("/")[0] for resource in installation.custom_resources]
        for obj in objects:
            if obj["kind"] in guards.WEBHOOKS:
                guards.confine_webhooks(obj, installation.labels, groups)
            if obj["kind"] in (*guards.WEBHOOKS, "APIService") and not self._cluster.runs_containers:
                raise HarnessError(
                    f"{obj['kind']} {name_of(obj)} needs a Service, which the local cluster cannot route to; "
                    "leave it out, or use --spur-cluster kind"
                )
            if obj["kind"] not in ("Namespace", manifests.CRD):
                installation.create(obj, namespace)


def _filled(spec: ComponentSpec, values: Mapping[str, str]) -> ComponentSpec:
    late = ("command", "crd_command", "image", "args", "env")
    return spec.model_copy(update={field: variables.fill(getattr(spec, field), values) for field in late})
