"""Chooses among the ways to install an operator that a project holds."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_spurconform._base import processes, tools
from pytest_spurconform._base.options import Options
from pytest_spurconform.cli.init import old_kustomization
from pytest_spurconform.cli.init.project import Project, nearness, text_of, words_of
from pytest_spurconform.deploy import charts, kubernetes_yaml, manifests, olm, rbac
from pytest_spurconform.deploy.bundle import noting
from pytest_spurconform.deploy.crd_schemas import is_crd
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.kube.client import Json, name_of
from pytest_spurconform.report.text import printable
from pytest_spurconform.target.schema import ComponentSpec

NAMESPACE = "spurconform-init"
"""Where a chart is rendered for."""
BUILT_IN_APIS = ServedApis(f"v{Options().version}.0")
_USUAL = ("config/installation", "config/default", "dist/install.yaml")
_OWN_VALUES = ("values/*.y*ml", "ci/*.y*ml", "values?*.y*ml")
_MOST_RENDERED = 12
_MOST_RUNNERS_UP = 4
_MOST_VALUES = 4


@dataclass
class Install:
    paths: list[Path]
    values: list[Path]
    objects: list[Json]
    crd_paths: list[Path] = field(default_factory=list)
    """Of the CRDs that it does not ship."""
    crds: list[Json] = field(default_factory=list)
    merit: tuple[int, bool, bool] = (0, False, False)
    """Between equals, the place in the project decides."""
    mend: str = ""
    """What was done to a kustomization to render it. Then a target cannot name it, but only a copy of its objects."""

    @property
    def path(self) -> Path:
        return self.paths[0]

    @property
    def is_chart(self) -> bool:
        return _is_chart(self.path)

    @property
    def workloads(self) -> list[Json]:
        return [obj for obj in self.objects if obj["kind"] in manifests.WORKLOADS]

    @cached_property
    def grants(self) -> rbac.Grants:
        return rbac.Grants(self.objects, self.workloads)

    def control_over(self, crds: list[Json]) -> int:
        """2 if it may write the status of one, as a controller does; 1 if it may only watch, as a console does."""
        resources = [(crd["spec"]["group"], crd["spec"]["names"]["plural"]) for crd in crds]
        watched = [
            (group, plural) for group, plural in resources if self.grants.allow("watch", group, plural)
        ]
        for group, plural in watched:
            if any(self.grants.allow(verb, group, f"{plural}/status") for verb in ("update", "patch")):
                return 2
        return int(bool(watched))

    def weigh(self) -> None:
        has_rbac = any(obj["kind"] in rbac.BINDINGS for obj in self.objects)
        accounts = {name_of(obj) for obj in self.objects if obj["kind"] == "ServiceAccount"} | {"default"}
        is_whole = all(rbac.account_of(workload) in accounts for workload in self.workloads)
        self.merit = (self.control_over(self.crds), has_rbac, is_whole)

    @property
    def is_ideal(self) -> bool:
        return self.merit == (2, True, True)


class Installs:
    def __init__(self, project: Project, named: list[Path], values: list[Path]) -> None:
        self._project = project
        self._values = values
        self.unreadable: dict[Path, str] = {}
        """What looked like an install, with why it could not be rendered."""
        places = iter([named] if named else [[path] for path in dict.fromkeys(self._places())])
        found: list[Install] = []
        for paths in itertools.islice(places, _MOST_RENDERED):
            found += self._tried(paths)
            if found and found[-1].is_ideal:
                found += self._runners_up([path for path, *_ in places], found[-1])
                break
        if self.unreadable:  # or a mere part of that would be taken for the whole
            found = [one for one in found if one.merit[1]]
        found.sort(key=lambda one: one.merit, reverse=True)
        self.ranked = found[:1] + [one for one in found[1:] if not _overlap(one.path, found[0])]

    def _places(self) -> Iterator[Path]:
        """The likeliest first."""
        project = self._project
        chart_folders = [file.parent for file in project.files if file.name == "Chart.yaml"]
        if self._values:
            yield from sorted(chart_folders, key=self._oddness)
            return
        yield from filter(Path.exists, (project.root / path for path in _USUAL))
        kustomizations = [file.parent for file in project.files if file.stem.lower() == "kustomization"]
        usual = [folder for folder in kustomizations if folder.as_posix().endswith(_USUAL)]
        bundles = [file.parent for file in project.holding(olm.CSV) if olm.folder_of(file.parent)]
        loose = [file for file in project.holding(*manifests.WORKLOADS) if file.parent not in bundles]
        folders = [file.parent for file in loose]
        bundles.sort(key=_version, reverse=True)
        places = [*chart_folders, *usual, *loose, *bundles[:1], *folders, *kustomizations]
        yield from sorted((path for path in places if not project.is_test(path)), key=self._oddness)

    def _oddness(self, path: Path) -> tuple[bool, bool]:
        is_release = bool(re.search(r"\d+\.\d+", str(self._project.relative(path))))  # so of an older build
        return self._project.is_example(path), is_release

    def _tried(self, paths: list[Path]) -> list[Install]:
        problems: list[str] = []
        for values in self._value_sets(paths[0]):
            with noting(problems, "a manifest"):
                _build_own_dependencies(paths[0])
                return self._completed(Install(paths, values, self._render(paths, values)))
        if len(paths) == 1 and _is_usual_kustomization(paths[0]):
            with noting(problems, "a manifest"):
                objects, mend = old_kustomization.rendered(paths[0])
                return self._completed(Install(paths, [], objects, mend=mend))
        self.unreadable[paths[0]] = problems[0]
        return []

    def _runners_up(self, places: list[Path], best: Install) -> list[Install]:
        """Other kustomizations are mostly overlays, and may fetch their bases."""
        places = [
            path for path in places if _is_usual_kustomization(path) or not manifests.is_kustomization(path)
        ]
        found = []
        for path in [path for path in places if not _overlap(path, best)][:_MOST_RUNNERS_UP]:
            with noting([], "a manifest"):
                found += self._completed(Install([path], self._values, self._render([path], self._values)))
        return found

    def _completed(self, install: Install) -> list[Install]:
        if not install.workloads:
            return []
        self._find_crds(install)
        install.weigh()
        return [install]

    def _value_sets(self, path: Path) -> Iterator[list[Path]]:
        yield self._values
        if _is_chart(path) and not self._values:
            own = [file for pattern in _OWN_VALUES for file in sorted(path.glob(pattern))]
            yield from ([file] for file in own[:_MOST_VALUES])

    def _render(self, paths: list[Path], values: list[Path]) -> list[Json]:
        if _is_chart(paths[0]):
            spec = ComponentSpec.model_validate({"chartValues": values})
            return charts.render(paths[0], spec, NAMESPACE, BUILT_IN_APIS)
        return manifests.read(paths)

    def _find_crds(self, install: Install) -> None:
        """Its own; else the nearest folder of those that it may watch; else the nearest."""
        install.crds = list(filter(is_crd, install.objects))
        if install.crds:
            return
        project = self._project
        by_folder: dict[Path, list[Path]] = {}
        for file in project.holding(manifests.CRD):
            if "openAPIV3Schema" in project.texts[file] and not project.is_test(file):
                by_folder.setdefault(file.parent, []).append(file)

        def rank(folder: Path) -> tuple[int, bool, int]:
            is_named = not {"crd", "crds"}.isdisjoint(words_of(project.relative(folder)))
            return nearness(folder, install.path), is_named, len(by_folder[folder])

        for folder in sorted(by_folder, key=rank, reverse=True)[:_MOST_RENDERED]:
            files = [file for file in by_folder[folder] if any(map(is_crd, project.objects_in(file)))]
            files = [file for file in files if all(map(is_crd, project.objects_in(file)))] or files[:1]
            crds = [obj for file in files for obj in project.objects_in(file) if is_crd(obj)]
            is_watched = install.control_over(crds) > 0
            if crds and (is_watched or not install.crds):
                install.crds = crds
                install.crd_paths = [folder] if manifests.sources_in(folder) == files else files
            if is_watched:
                return


def _build_own_dependencies(chart: Path) -> None:
    """If they are all in the project, and not built yet. Others are for the user to fetch."""
    file = chart / "Chart.yaml"
    for described in kubernetes_yaml.load_all(text_of(file), file)[:1]:
        sources = [one.get("repository", "") for one in described.get("dependencies") or []]
        if sources and all(one.startswith("file://") for one in sources) and not any(chart.glob("charts/*")):
            print(printable(f"Running helm dependency build {chart}"))
            argv: list[str | Path] = [tools.find("helm"), "dependency", "build", "--skip-refresh", chart]
            processes.run(argv, timeout=manifests.RENDER_SECONDS)


def _overlap(path: Path, install: Install) -> bool:
    """Whether it is a part of the install, or a folder that holds it."""
    whole = install.path.parent if manifests.is_kustomization(install.path) else install.path
    return install.path.is_relative_to(path) or (path.is_relative_to(whole) and not _is_chart(path))


def _is_usual_kustomization(path: Path) -> bool:
    return path.as_posix().endswith(_USUAL) and manifests.is_kustomization(path)


def _is_chart(path: Path) -> bool:
    return (path / "Chart.yaml").is_file() or path.suffix == ".tgz"


def _version(bundle: Path) -> tuple[bool, list[int]]:
    """The one with no version in its path is the one that the project builds."""
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", "/".join(bundle.parts[-2:]))
    is_generated = not {"bases", "templates"} & set(bundle.parts[-2:])
    return is_generated, list(map(int, found.groups())) if found else [10**9]
