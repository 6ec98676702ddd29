"""Installs one profile of a target, and takes it out again."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Timings
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.node_agent import NodeAgent
from pytest_spurconform.cluster.runtime import POD_IP
from pytest_spurconform.cluster.simulation import lifecycle
from pytest_spurconform.deploy import charts, garbage_collector, guards, hooks, manifests
from pytest_spurconform.deploy.bundle import Bundle
from pytest_spurconform.deploy.component import INSTANCE, Component
from pytest_spurconform.deploy.context import Context
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.deploy.health import HealthMonitor
from pytest_spurconform.deploy.installation import Installation
from pytest_spurconform.deploy.proxy_connector import ProxyConnector, route_ports
from pytest_spurconform.deploy.served_apis import DiscoveredApis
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
from pytest_spurconform.target.schema import ProfileSpec


@contextlib.contextmanager
def installed(
    kube: Kube, cluster: ClusterInfo, profile: Profile, spec: ProfileSpec, timings: Timings
) -> Iterator[Deployment]:
    with upgradable(kube, cluster, profile, spec, timings) as (deployment, _):
        yield deployment


@contextlib.contextmanager
def upgradable(
    kube: Kube, cluster: ClusterInfo, profile: Profile, spec: ProfileSpec, timings: Timings
) -> Iterator[tuple[Deployment, Callable[[ProfileSpec], None]]]:
    """Also gives a function that applies another build over this one, and leaves its components stopped."""
    with contextlib.ExitStack() as held:
        held.enter_context(_exclusive(cluster, profile.name))
        context = _new_context(held, kube, cluster, profile, spec, timings)
        context.simulation = held.enter_context(
            lifecycle.running(
                kube,
                cluster,
                context.node_agent,
                context.runtime,
                context.installation.labels,
                is_wanted=profile.simulates_workloads,
            )
        )
        if context.simulation:
            context.simulation.pods.long_lived = spec.long_lived_pods
        installer = _Installer(context, cluster, profile, spec)
        deployment = installer.install(held)
        yield deployment, functools.partial(installer.upgrade, deployment)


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
    _installed: Bundle

    def __init__(self, context: Context, cluster: ClusterInfo, profile: Profile, spec: ProfileSpec) -> None:
        self._context = context
        self._cluster = cluster
        self._profile = profile
        self._spec = spec
        self._installation = context.installation
        self._namespace = spec.namespace or names.fresh(f"spurconform-{profile.name}")
        self._apis = DiscoveredApis(context.kube)
        self._routes = {**profile.routes, **spec.routes}
        self._injector = SidecarInjector(context.runtime, context.contract)

    def install(self, held: contextlib.ExitStack) -> Deployment:
        context = self._context
        bundle = self._installed = self._bundle(self._spec)
        bundle.check_routes(self._routes)
        components = self._create_components(held, bundle)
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
        deployment = Deployment(
            profile=self._profile,
            context=context,
            components=components,
            connector=connector,
            monitor=monitor,
            pods=pods,
            namespace=self._namespace,
            version=self._apis.version,
            left_out=bundle.left_out,
            crd_copies=bundle.crd_copies,
            features=frozenset(self._spec.features),
            settings=variables.fill({**self._profile.settings, **self._spec.settings}, self._late_values()),
        )
        deployment.last_hooks = self._last_hooks(bundle)
        return deployment

    def upgrade(self, deployment: Deployment, spec: ProfileSpec) -> None:
        older = self._installed
        bundle = self._installed = self._bundle(spec, older)
        bundle.raise_problems()
        if bundle.specs.keys() != deployment.components.keys():
            raise HarnessError(
                f"an upgrade needs the same components in both targets: {', '.join(bundle.specs)}"
            )
        self._create_namespaces(bundle.objects)
        for obj in sorted(bundle.objects, key=lambda obj: (obj["kind"] != manifests.CRD, _turn(obj))):
            if obj["kind"] == "Namespace" or manifests.annotation(obj, charts.INSTALL_ONLY):
                continue
            if obj in bundle.hooks("pre"):
                hooks.run(self._context, obj)
            elif not (bundle.is_component(obj) or charts.is_hook_to_run(obj)):
                self._confine(obj)
                self._installation.apply(_replacing(older.counterpart(obj) or {}, obj), self._namespace)
        for name, component in deployment.components.items():
            component.become(self._component(name, bundle))
            for obj in self._injector.objects(name, component.namespace):
                self._installation.apply(obj, component.namespace)
        for obj in older.dropped_by(bundle):
            if present := self._context.kube.refresh(obj):
                self._installation.delete(present)
        deployment.last_hooks = self._last_hooks(bundle)

    def _bundle(self, spec: ProfileSpec, older: Bundle | None = None) -> Bundle:
        runs_containers = self._cluster.runs_containers
        return Bundle(
            spec.components, self._late_values(), self._apis, runs_containers=runs_containers, older=older
        )

    def _last_hooks(self, bundle: Bundle) -> list[Callable[[], None]]:
        return [functools.partial(hooks.run, self._context, hook) for hook in bundle.hooks("post")]

    def _late_values(self) -> dict[str, str]:
        runtime = self._context.runtime
        return {
            "namespace": self._namespace,
            "listen": runtime.listen,
            "podIP": f"$({POD_IP})",
            "clusterBin": self._cluster.binaries,
            "clusterVersion": self._apis.version,
            **{
                f"route.{name}": f"{runtime.loopback}:{port}"
                for name, port in route_ports(self._routes).items()
            },
        }

    def _create_components(self, held: contextlib.ExitStack, bundle: Bundle) -> dict[str, Component]:
        bundle.raise_problems()
        components = {name: self._component(name, bundle) for name in bundle.specs}
        self._installation.install_crds(bundle.crds)
        self._create_namespaces(bundle.objects)
        self._prepare_garbage_collector(held)
        for name, component in components.items():
            for obj in self._injector.objects(name, component.namespace):
                self._installation.create(obj, component.namespace)
        for obj in sorted(bundle.objects, key=_turn):
            if obj["kind"] in ("Namespace", manifests.CRD):
                continue
            if obj in bundle.hooks("pre"):
                hooks.run(self._context, obj)
            elif not (bundle.is_component(obj) or charts.is_hook_to_run(obj)):
                self._confine(obj)
                self._installation.create(obj, self._namespace)
        return components

    def _prepare_garbage_collector(self, held: contextlib.ExitStack) -> None:
        is_reference = all(spec.is_reference for spec in self._spec.components.values())
        deletes_what_it_made = is_reference and not self._profile.simulates_workloads
        if deletes_what_it_made or not self._installation.custom_resources:
            return
        if self._cluster.runs_containers:
            garbage_collector.wait_for_discovery(self._context.kube, self._installation, self._namespace)
        else:
            garbage_collector.start_another(held, self._cluster)

    def _component(self, name: str, bundle: Bundle) -> Component:
        spec = bundle.specs[name]
        workload = bundle.workloads[name]
        container = bundle.containers[name]
        routes = {
            route: port
            for route, port in route_ports(self._routes).items()
            if self._routes[route].via == name
        }
        self._injector.inject(manifests.pod_spec_of(workload), container, name, spec, routes)
        if self._cluster.belongs_to_user:
            guards.refuse_second_copy(container["image"], self._context.kube.pods.list(), INSTANCE)
        if spec.replicas:
            workload["spec"]["replicas"] = spec.replicas
        return Component(name, self._context, workload, container["name"], bundle.ports(name))

    def _create_namespaces(self, objects: list[Json]) -> None:
        used = [self._namespace, *(obj["metadata"].get("namespace") for obj in objects)]
        wanted: dict[str, Json] = {name: {} for name in used if name}
        wanted |= {name_of(obj): obj["metadata"] for obj in objects if obj["kind"] == "Namespace"}
        for name, metadata in wanted.items():
            self._installation.ensure_namespace(name, metadata)

    def _confine(self, obj: Json) -> None:
        installation = self._installation
        # A profile that simulates no workloads may run beside other profiles.
        has_neighbours = self._cluster.belongs_to_user or not self._profile.simulates_workloads
        if has_neighbours and obj["kind"] in manifests.WEBHOOKS:
            groups = [resource.api_version.partition("/")[0] for resource in installation.custom_resources]
            guards.confine_webhooks(obj, installation.labels, groups)


def _turn(obj: Json) -> int:
    """A webhook would refuse the objects after it, since nothing answers it until the components start."""
    return 1 if obj["kind"] in (*manifests.WEBHOOKS, "APIService") else 0


def _replacing(old: Json, new: Json) -> Json:
    """A merge patch that also removes the fields which `new` has dropped, and leaves those that others have set."""
    patch = dict(new)
    for field, before in old.items():
        after = new.get(field)
        if after is None and field in ("labels", "annotations"):
            after = {}
        if isinstance(before, dict) and isinstance(after, dict):
            after = _replacing(before, after)
        patch[field] = after
    return patch
