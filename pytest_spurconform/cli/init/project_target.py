"""The target file for an operator's project, and what was chosen for it."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform.cli.init.project import Project
from pytest_spurconform.deploy import manifests
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.profiles import registry
from pytest_spurconform.profiles.operator import samples

_MAIN = "operator"
_RBAC_PROXY = "kube-rbac-proxy"
_MAIN_CONTAINER = "kubectl.kubernetes.io/default-container"


class ProjectTarget:
    """`home` is the target file's folder, where its paths start."""

    def __init__(self, root: Path, home: Path, given: dict[str, str]) -> None:
        self._project = Project(root)
        self._home = home.resolve()
        install = self._project.install
        if install is None:
            causes = "".join(
                f"\n{self._relative(path)}: {why}" for path, why in list(self._project.unreadable.items())[:1]
            )
            raise HarnessError(
                f"found no Deployment of an operator in {root}: none in config/default, in a Helm chart or in a "
                f"YAML file. Run this in the project's root, or generate its manifests first.{causes}"
            )
        self._install = install
        self._components = _by_component(install.workloads)
        self._variables = {
            _variable(name, what): "" for name in self._components for what in ("binary", "image")
        }
        self._variables["version"] = "dev"
        for name, value in given.items():
            if name not in self._variables:
                raise unknown("variable of this target", name, self._variables)
            self._variables[name] = (
                self._relative(Path(value).resolve()) if name.endswith("binary") else value
            )

    @property
    def run_options(self) -> str:
        lacking = [name for name, value in self._variables.items() if name.endswith("binary") and not value]
        return "".join(f" --spur-var {name}=PATH" for name in lacking)

    def lines(self) -> Iterator[str]:
        name = json.dumps(self._project.root.name)
        yield f'implementation: {{organization: {name}, project: {name}, version: "${{version}}"}}'
        yield "variables:  # --spur-var NAME=VALUE sets one: a binary for the local cluster, an image for kind"
        yield from (f"  {key}: {json.dumps(value)}" for key, value in self._variables.items())
        yield "profiles:"
        yield "  operator:"
        yield f"    samples: {self._listed(self._project.sample_paths)}  # its resources, and what they depend on"
        yield "    # edits: [bigger.yaml]  # later versions of those objects"
        yield "    # ready: condition=Ready  # as for `kubectl wait --for`"
        yield "    # retains: [Secret]  # kinds that rightly outlive a sample"
        yield f"    # features: [{', '.join(registry.get('operator').features)}]"
        yield "    components:"
        for component, workload in self._components.items():
            yield f"      {component}:"
            yield from (f"        {line}" for line in self._component_lines(component, workload))

    def choices(self) -> Iterator[str]:
        project = self._project
        for path, why in project.unreadable.items():
            yield f"Passed over {self._relative(path)}: {why}"
        yield f"{'Chart:' if self._install.is_chart else 'Manifests:':<11}{self._relative(self._install.path)}"
        for component, workload in self._components.items():
            yield f"Component: {component}, which is {manifests.title_of(workload)}"
            containers = _containers_of(workload)
            if len(containers) > 1:
                yield f"           of {', '.join(containers)}, the container under test is {_main_container(workload)}"
        kinds = ", ".join(crd["spec"]["names"]["kind"] for crd in project.crds)
        source = f", from {self._named(project.crd_paths)}" if project.crd_paths else ""
        yield (
            f"CRDs:      {kinds}{source}"
            if kinds
            else "CRDs:      none found; if it has any, add `crds: [PATH]`"
        )
        if not project.sample_paths:
            yield "Samples:   none found; write a resource of the operator's into a file, and name it under `samples`"
            return
        objects = manifests.read(project.sample_paths)
        kept = samples.distinct(objects)
        yield f"Samples:   {', '.join(map(manifests.title_of, kept))}, from {self._named(project.sample_paths)}"
        for obj in objects:
            if not any(obj is one for one in kept):
                yield f"           {manifests.title_of(obj)} in {obj['apiVersion']} is left out: that name is taken"
        others = [
            file for file in project.sample_files if not any(map(file.is_relative_to, project.sample_paths))
        ]
        if others:
            yield f"           {len(others)} more to choose from, such as {self._relative(others[0])}"

    def _component_lines(self, component: str, workload: Json) -> Iterator[str]:
        yield f'command: ["${{{_variable(component, "binary")}}}"]'
        yield f"image: ${{{_variable(component, 'image')}}}"
        if component == _MAIN:
            path = self._install.path
            yield (
                f"chart: {json.dumps(self._relative(path))}"
                if self._install.is_chart
                else f"manifests: {self._listed([path])}"
            )
            if self._project.crd_paths:
                yield f"crds: {self._listed(self._project.crd_paths)}"
        if len(self._components) > 1:
            yield f"workload: {json.dumps(name_of(workload))}"
        containers = _containers_of(workload)
        if _RBAC_PROXY in containers and len(containers) > 1:
            yield f"omit: [Container/{_RBAC_PROXY}]  # it only guards the metrics, and `local` cannot run it"
            containers.remove(_RBAC_PROXY)
        if _main_container(workload) in containers[1:]:
            yield f"container: {json.dumps(_main_container(workload))}"

    def _relative(self, path: Path) -> str:
        relative = os.path.relpath(path, self._home)
        return relative if os.sep in relative or path.is_dir() else f".{os.sep}{relative}"

    def _named(self, paths: Iterable[Path]) -> str:
        return ", ".join(map(self._relative, paths))

    def _listed(self, paths: Iterable[Path]) -> str:
        return json.dumps([self._relative(path) for path in paths], ensure_ascii=False)


def _by_component(workloads: list[Json]) -> dict[str, Json]:
    """The main one first. The others are named by what sets their names apart."""

    def rank(workload: Json) -> tuple[bool, int]:
        return not re.search("(operator|controller|manager)$", name_of(workload)), len(name_of(workload))

    main, *others = sorted(workloads, key=rank)
    shared = os.path.commonprefix([name_of(one).split("-") for one in workloads])  # noqa: RUF071
    named = {"-".join(name_of(one).split("-")[len(shared) :]) or name_of(one): one for one in others}
    return {_MAIN: main} | {f"other-{name}" if name == _MAIN else name: one for name, one in named.items()}


def _variable(component: str, what: str) -> str:
    return what if component == _MAIN else f"{component}-{what}"


def _containers_of(workload: Json) -> list[str]:
    return [one.get("name", "") for one in manifests.pod_spec_of(workload).get("containers", [])]


def _main_container(workload: Json) -> str | None:
    containers = [name for name in _containers_of(workload) if name != _RBAC_PROXY]
    metadata = workload.get("spec", {}).get("template", {}).get("metadata") or {}
    named = (metadata.get("annotations") or {}).get(_MAIN_CONTAINER)
    return named if named in containers else next(iter(containers), None)
