"""The doctor's findings about one profile of a target."""

from collections.abc import Iterator

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cli.doctor.bindings_check import BindingsCheck
from pytest_spurconform.cli.doctor.finding import Finding
from pytest_spurconform.cli.doctor.rehearsal import Rehearsal
from pytest_spurconform.cli.doctor.samples_check import SamplesCheck
from pytest_spurconform.cluster.kind import engine
from pytest_spurconform.cluster.local import vendor_pod
from pytest_spurconform.cluster.local.runtime import command_of
from pytest_spurconform.deploy import manifests
from pytest_spurconform.deploy.bundle import Bundle, noting
from pytest_spurconform.deploy.obstacles import Obstacles
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.kube.client import Kube
from pytest_spurconform.profiles import registry
from pytest_spurconform.target.schema import ProfileSpec


class ProfileCheck:
    def __init__(
        self,
        name: str,
        spec: ProfileSpec,
        apis: ServedApis,
        throwaway: Kube | None,
        cluster: str,
        *,
        fetch: bool,
    ) -> None:
        self._name = name
        self._spec = spec
        self._apis = apis
        self._components = spec.components
        self._cluster = cluster
        self._fetch = fetch
        values = {
            "namespace": spec.namespace or names.fresh(f"spurconform-{name}"),
            "clusterVersion": apis.version,
        }
        runs_containers = cluster != "local"
        self._bundle = Bundle(spec.components, values, apis, runs_containers=runs_containers)
        self._bundle.check_routes({**registry.get(name).routes, **spec.routes})
        self._obstacles = Obstacles(self._bundle, apis, runs_containers=runs_containers)
        self._rehearsal = Rehearsal(throwaway, self._bundle) if throwaway else None

    def findings(self) -> Iterator[Finding]:
        for title, reason in self._bundle.left_out.items():
            yield Finding("note", self._name, f"{title} is left out: {reason}")
        problems = list(self._bundle.problems)
        with noting(problems, "a webhook or its Service"):
            problems.extend(self._obstacles.of_webhooks())
        if self._rehearsal:
            with noting(problems, "an object"):
                problems.extend(self._rehearsal.refused_objects())
        if self._bundle.is_whole:
            with noting(problems, "a binding"):
                yield from BindingsCheck(self._name, self._bundle, self._apis).findings()
        if self._bundle.is_whole and self._spec.samples:
            with noting(problems, "a sample, a role or a CRD"):
                is_new = self._cluster in ("local", "kind")
                check = SamplesCheck(
                    self._spec, self._bundle, self._apis, self._rehearsal, is_new_cluster=is_new
                )
                yield from check.findings()
        for problem in dict.fromkeys(problems):
            yield Finding("PROBLEM", self._name, problem)
        for component in self._components:
            yield from self._component(component)

    def _component(self, name: str) -> Iterator[Finding]:
        subject = f"{self._name} {name}"
        problems: list[str] = []
        program = ""
        with noting(problems, "its container"):
            program = self._program(name) if self._cluster == "local" else self._image(name)
        if name in self._bundle.workloads:
            known = len(problems)
            with noting(problems, "its pod"):
                problems.extend(self._obstacles.of_component(name))
                if self._rehearsal and len(problems) == known:  # or it would say the same in other words
                    problems.extend(self._rehearsal.refused_pod(name))
            with noting(problems, "its pod"):
                problems.extend(self._cluster_limits(name))
        for problem in dict.fromkeys(problems):
            yield Finding("PROBLEM", subject, problem)
        if name in self._bundle.workloads and not problems:
            yield Finding("ok", subject, "the reference" if self._components[name].is_reference else program)

    def _program(self, name: str) -> str:
        spec = self._components[name]
        is_known_later = "${" in "".join(spec.command[:1])
        return spec.command[0] if is_known_later else command_of(name, spec)[0]

    def _image(self, name: str) -> str:
        spec = self._components[name]
        if spec.is_reference or name not in self._bundle.containers:
            return ""
        image: str = spec.image or self._bundle.containers[name].get("image", "")
        if not image:
            raise HarnessError("it has no `image`; give one, or on Linux use --spur-cluster local")
        if self._fetch and self._cluster != "existing" and "${" not in image:
            engine.ensure_image(image, "the component's `image`")
        return image

    def _cluster_limits(self, name: str) -> Iterator[str]:
        pod_spec = manifests.pod_spec_of(self._bundle.workloads[name])
        if self._cluster != "local":
            if pod_spec.get("hostPID"):
                yield (
                    "the proxy cannot tell a pod's processes apart under hostPID; "
                    "remove that, or on Linux use --spur-cluster local"
                )
            return
        yield from vendor_pod.obstacles(
            pod_spec, self._bundle.containers[name], self._bundle.specs[name].command
        )
