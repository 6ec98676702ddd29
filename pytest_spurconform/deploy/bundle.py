"""All that one profile of a target puts into a cluster, worked out before anything is created."""

import contextlib
import fnmatch
from collections.abc import Iterator, Mapping
from typing import Literal

from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform.deploy import certificates, charts, default_namespace, manifests
from pytest_spurconform.deploy.manifests import CRD, title_of
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.target import variables
from pytest_spurconform.target.profile import Route
from pytest_spurconform.target.schema import ComponentSpec

_MONITORING_GROUPS = (
    "monitoring.coreos.com",
    "monitoring.googleapis.com",
    "azmonitoring.coreos.com",
    "operator.victoriametrics.com",
    "grafana.integreatly.org",
    "integreatly.org",
)
_LATE_FIELDS = ("command", "crd_command", "image", "args", "extra_args", "env")
CERT_MANAGER = "the harness stands in for cert-manager"
_OMITTED = "the target omits it"
_Identity = tuple[str, str, str]  # group, Kind/name, namespace


@contextlib.contextmanager
def noting(problems: list[str], subject: str) -> Iterator[None]:
    """Adds what goes wrong to the list. The API server has not yet checked the shape of any object."""
    try:
        yield
    except HarnessError as error:
        problems.append(str(error))
    except (KeyError, TypeError, AttributeError) as error:
        problems.append(f"{subject} lacks a field or has one of the wrong type ({error!r}); correct it")


class Bundle:
    """It goes on past each problem, so that all of them can be told at once."""

    def __init__(
        self,
        components: Mapping[str, ComponentSpec],
        values: Mapping[str, str],
        apis: ServedApis,
        *,
        runs_containers: bool,
        older: "Bundle | None" = None,
    ) -> None:
        """With `older`, it is an upgrade of that one."""
        self.action: charts.Action = "upgrade" if older else "install"
        self.specs = {name: _filled(spec, values) for name, spec in components.items()}
        self.workloads: dict[str, Json] = {}
        """The Deployment or StatefulSet of each component."""
        self.containers: dict[str, Json] = {}
        """The container under test, within that workload."""
        self.left_out: dict[str, str] = {}
        """Why, by Kind/name."""
        self.crd_copies: list[Json] = []
        """Each CRD as often as the target gives it. Of each name, the last is installed."""
        self.problems: list[str] = []
        self.is_whole = True
        """Every manifest could be read, so what is not here is really missing."""
        self._values = values
        self._namespace = values["namespace"]
        self._apis = apis
        self._objects: dict[_Identity, Json] = {}
        self._of_charts: set[_Identity] = set()
        self._moved: dict[str, str] = {}  # the namespace of each Kind/name that was given none
        self._authority: certificates.Authority = older._authority if older else certificates.Authority()

        own = {name: self._read(spec) for name, spec in self.specs.items()}
        for name, spec in self.specs.items():  # last, so that a CRD which the target names wins
            with self._reading():
                self._add(manifests.crds_of(name, spec), self._namespace)
        self._omit()
        for name, identities in own.items():
            with noting(self.problems, f"the workload of component {name}"):
                self._choose_workload(name, identities)
        with noting(self.problems, "a CRD, a webhook or a Job"):
            self._follow_moved_objects()
            self._make_certificates()
            self._leave_out_what_cannot_work(runs_containers)

    @property
    def objects(self) -> list[Json]:
        """In the order of the manifests. All but CRDs and Namespaces have a namespace, whether or not one applies."""
        return list(self._objects.values())

    @property
    def crds(self) -> list[Json]:
        return [obj for obj in self.objects if obj["kind"] == CRD]

    def raise_problems(self) -> None:
        if self.problems:
            raise HarnessError("\n".join(self.problems))

    def counterpart(self, obj: Json) -> Json | None:
        """This bundle's version of another's object."""
        return self._objects.get(_identity(obj))

    def dropped_by(self, newer: "Bundle") -> list[Json]:
        """What `helm upgrade` would delete. `kubectl apply` deletes nothing."""
        of_charts = [obj for key, obj in self._objects.items() if key in self._of_charts]
        return [obj for obj in of_charts if not (newer.counterpart(obj) or charts.outlives_its_chart(obj))]

    def hooks(self, moment: Literal["pre", "post"]) -> list[Json]:
        """The Jobs and Pods to run before or after the rest."""
        hooks = filter(charts.is_hook_to_run, self.objects)
        return [hook for hook in hooks if f"{moment}-{self.action}" in charts.hook_events(hook)]

    def is_component(self, obj: Json) -> bool:
        return any(obj is workload for workload in self.workloads.values())

    def ports(self, name: str) -> dict[str, int]:
        listed = self.containers[name].get("ports", [])
        named = {port["name"]: port["containerPort"] for port in listed if "name" in port}
        return named | self.specs[name].ports

    def check_routes(self, routes: Mapping[str, Route]) -> None:
        for name, route in routes.items():
            with noting(self.problems, f"the container of component {route.to}"):
                self._check_route(name, route)

    def _check_route(self, name: str, route: Route) -> None:
        for end in (route.via, route.to):
            if end not in self.specs:
                raise unknown(f"component in route {name}:", end, self.specs)
        if route.to in self.containers and route.port not in self.ports(route.to):
            raise HarnessError(
                f"route {name} leads to the port {route.port} of component {route.to}, which has none such; "
                f"give that component `ports: {{{route.port}: NUMBER}}`"
            )

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        before = len(self.problems)
        with noting(self.problems, "a manifest"):
            yield
        self.is_whole &= len(self.problems) == before

    def _read(self, spec: ComponentSpec) -> list[_Identity]:
        objects = []
        for path in spec.manifests:
            for source in manifests.sources_in(path):
                with self._reading():
                    objects += manifests.read([source])
        chart_begins = len(objects)
        if spec.chart:
            with self._reading():
                objects += charts.render(spec.chart, spec, self._namespace, self._apis, self.action)
        if not spec.verbatim:
            objects = variables.fill(objects, self._values)
        workloads = [obj for obj in objects if obj["kind"] in manifests.WORKLOADS]
        chosen = [obj for obj in workloads if spec.workload in (None, name_of(obj))]
        home = chosen[0]["metadata"].get("namespace", self._namespace) if chosen else self._namespace
        identities = self._add(objects, home)
        self._of_charts.update(map(_identity, objects[chart_begins:]))
        return identities

    def _add(self, objects: list[Json], namespace: str) -> list[_Identity]:
        """Of an object that is given twice the last counts, as with `kubectl apply`."""
        for obj in objects:
            if obj["kind"] == CRD:
                self.crd_copies.append(obj)
            elif obj["kind"] != "Namespace" and "namespace" not in obj["metadata"]:
                obj["metadata"]["namespace"] = namespace
                self._moved[title_of(obj)] = namespace
            self._objects[_identity(obj)] = obj
        return list(dict.fromkeys(map(_identity, objects)))

    def _leave_out(self, obj: Json, reason: str) -> None:
        del self._objects[_identity(obj)]
        self.left_out[title_of(obj)] = reason

    def _omit(self) -> None:
        titles = [title_of(obj) for obj in self.objects]
        patterns = [pattern for spec in self.specs.values() for pattern in spec.omit]
        for obj in self.objects:
            if _matches(title_of(obj), patterns):
                self._leave_out(obj, _OMITTED)
            elif obj["kind"] in manifests.WORKLOADS:
                with noting(self.problems, title_of(obj)):
                    titles += self._omit_containers(manifests.pod_spec_of(obj), patterns)
        for pattern in patterns if self.is_whole else []:
            if not any(_matches(title, [pattern]) for title in titles):
                self.problems.append(str(unknown("object to omit", pattern, titles)))

    def _omit_containers(self, pod_spec: Json, patterns: list[str]) -> list[str]:
        """Returns the titles of all that the pod had."""
        titles = []
        for field in pod_spec.keys() & {"initContainers", "containers"}:
            for container in list(pod_spec[field]):
                title = f"Container/{container['name']}"
                titles.append(title)
                if _matches(title, patterns):
                    pod_spec[field].remove(container)
                    self.left_out[title] = _OMITTED
        return titles

    def _choose_workload(self, name: str, own: list[_Identity]) -> None:
        spec = self.specs[name]
        workloads = {key: obj for key, obj in self._objects.items() if obj["kind"] in manifests.WORKLOADS}
        candidates = {name_of(workloads[key]): workloads[key] for key in own if key in workloads}
        if spec.workload:
            candidates = {name_of(obj): obj for obj in workloads.values()} | candidates
        if not (self.is_whole or spec.workload in candidates or len(candidates) == 1):
            return  # it may be in what could not be read
        if spec.workload and spec.workload not in candidates:
            raise unknown(f"workload of component {name}", spec.workload, candidates)
        if not spec.workload and len(candidates) > 1:
            raise HarnessError(
                f"component {name} has several workloads; set `workload` to one of {list(candidates)}"
            )
        workload = (
            candidates[spec.workload or next(iter(candidates))] if candidates else self._add_plain(name)
        )
        if self.is_component(workload):
            raise HarnessError(f"two components run {title_of(workload)}; give {name} another `workload`")
        containers = {one["name"]: one for one in workload["spec"]["template"]["spec"]["containers"]}
        if not containers:
            raise HarnessError(f"{title_of(workload)} has no container; give it one")
        if spec.container and spec.container not in containers:
            raise unknown(f"container of component {name}", spec.container, containers)
        self.containers[name] = containers[spec.container or next(iter(containers))]
        self.workloads[name] = workload

    def _add_plain(self, name: str) -> Json:
        pod = {
            "serviceAccountName": name,
            "terminationGracePeriodSeconds": 10,
            "containers": [{"name": name}],
        }
        template = {"metadata": {"labels": {"app": name}}, "spec": pod}
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
        metadata = {"name": name, "namespace": self._namespace}
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": dict(metadata)}
        self._objects.setdefault(_identity(account), account)
        workload = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}
        self._add([workload], self._namespace)
        return workload

    def _follow_moved_objects(self) -> None:
        moved = dict(self._moved)
        for workload in self.workloads.values():
            if title_of(workload) in moved:  # its account may be `default`, which no manifest holds
                account = manifests.pod_spec_of(workload).get("serviceAccountName", "default")
                moved.setdefault(f"ServiceAccount/{account}", moved[title_of(workload)])
        for obj in self.objects:
            if obj["metadata"].get("namespace") == "default":
                moved.pop(title_of(obj), None)
        default_namespace.follow(self.objects, moved)

    def _make_certificates(self) -> None:
        authority = self._authority
        calls = [(obj, certificates.certgen_call(obj)) for obj in self.objects]
        for job, call in calls:
            if call:
                subcommand, flags = call
                self._leave_out(job, "the harness does what it would do")
                if subcommand == "create":
                    self._add([authority.certgen_create(job, flags)], self._namespace)
                else:
                    authority.certgen_patches.append(flags)
        for flags in authority.certgen_patches:
            authority.certgen_patch(flags, self.objects)
        if self._has_cert_manager():
            return
        for obj in self.objects:
            if manifests.group_of(obj) == certificates.GROUP and obj["kind"] == "Certificate":
                with noting(self.problems, title_of(obj)):
                    self._add([authority.secret_for(obj, self.objects)], self._namespace)
        authority.inject(self.objects)

    def _has_cert_manager(self) -> bool:
        if any(map(certificates.is_cert_manager, self.objects)):
            return True
        wanted = [obj for obj in self.objects if manifests.group_of(obj) == certificates.GROUP]
        return any(map(self._apis.serves, wanted))

    def _leave_out_what_cannot_work(self, runs_containers: bool) -> None:
        own_kinds: set[tuple[str, str]] = set()
        for crd in self.crds:
            spec = crd["spec"]
            served = [version["name"] for version in spec.get("versions", []) if version["served"]]
            own_kinds |= {(f"{spec['group']}/{version}", spec["names"]["kind"]) for version in served}
        for obj in self.objects:
            group = manifests.group_of(obj)
            if charts.is_hook_to_run(obj) and not runs_containers:
                self._leave_out(obj, "it is a chart's hook, and this cluster runs no images")
            elif (obj["apiVersion"], obj["kind"]) in own_kinds or self._apis.serves(obj):
                continue
            elif group == certificates.GROUP:
                self._leave_out(obj, CERT_MANAGER)
            elif group in _MONITORING_GROUPS:
                self._leave_out(obj, f"the cluster does not serve {group}")
            elif self.is_whole:
                self.problems.append(
                    f"the cluster does not serve {obj['kind']} in {obj['apiVersion']}; "
                    f"add its CRD to `crds`, or write `omit: [{title_of(obj)}]`"
                )


def _identity(obj: Json) -> _Identity:
    return manifests.group_of(obj), title_of(obj), obj["metadata"].get("namespace", "")


def _matches(title: str, patterns: list[str]) -> bool:
    wholes = [pattern if "/" in pattern else f"{pattern}/*" for pattern in patterns]
    return any(fnmatch.fnmatchcase(title.casefold(), whole.casefold()) for whole in wholes)


def _filled(spec: ComponentSpec, values: Mapping[str, str]) -> ComponentSpec:
    return spec.model_copy(
        update={field: variables.fill(getattr(spec, field), values) for field in _LATE_FIELDS}
    )
