"""Finds what installs an operator, its CRDs and its samples, in its project's folder."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.options import Options
from pytest_spurconform.deploy import charts, manifests
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.kube.client import Json
from pytest_spurconform.target.schema import ComponentSpec

_USUAL_INSTALLS = ("config/installation", "config/default", "dist/install.yaml")
_SAMPLES = "config/samples"
_OTHER_PEOPLES = ("vendor", "node_modules", "third_party", "target", "spurconform-report")
_TESTS = re.compile(r"test|e2e|conformance|hack|fixture")
_EXAMPLES = re.compile(r"sample|example|demo|[_-]cr\.")
_WORKLOAD = re.compile(rb"""^kind: *["']?(Deployment|StatefulSet)""", re.MULTILINE)
_LARGEST_FILE = 8_000_000


@dataclass(frozen=True)
class Install:
    path: Path
    objects: list[Json]

    @property
    def is_chart(self) -> bool:
        return _is_chart(self.path)

    @property
    def workloads(self) -> list[Json]:
        return [obj for obj in self.objects if obj["kind"] in manifests.WORKLOADS]

    @property
    def has_account(self) -> bool:
        """An operator needs RBAC, which tells its manifests from those of what it runs."""
        return any(obj["kind"] in ("RoleBinding", "ClusterRoleBinding") for obj in self.objects)


class Project:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise HarnessError(f"{root} is not a folder; --from takes the root of an operator's project")
        self.root = root.resolve()
        self.unreadable: dict[Path, str] = {}
        """What looked like an install, with why it could not be rendered."""

    @cached_property
    def install(self) -> Install | None:
        """The first that has a workload and its RBAC, or else the first with a workload."""
        fallback = None
        for path in dict.fromkeys(self._possible_installs()):
            try:
                found = Install(path, _render(path))
            except HarnessError as error:
                self.unreadable[path] = str(error)
                continue
            if found.workloads and found.has_account:
                return found
            fallback = fallback or (found if found.workloads else None)
        return None if self.unreadable else fallback  # or it is a mere part of what could not be rendered

    @cached_property
    def crd_paths(self) -> list[Path]:
        """Those that the install lacks."""
        if _crds(self.install.objects if self.install else []):
            return []
        files = [file for file in self._files if not self._is_test(file)]
        files = [file for file in files if _crds(self._holding(file, manifests.CRD.encode()))]
        folders = [file.parent for file in files]
        if not folders:
            return []
        fullest = max(folders, key=folders.count)
        chosen = [file for file in files if file.parent == fullest]
        return [fullest] if manifests.sources_in(fullest) == chosen else chosen

    @cached_property
    def crds(self) -> list[Json]:
        return _crds(manifests.read(self.crd_paths) or (self.install.objects if self.install else []))

    @cached_property
    def sample_files(self) -> list[Path]:
        """All that hold a resource of the operator's, the likeliest to be a sample first."""
        own = {(crd["spec"]["group"], crd["spec"]["names"]["kind"]) for crd in self.crds}
        found = []
        for file in self._files:
            objects = self._holding(file, *{group.encode() for group, _ in own})
            if any((manifests.group_of(obj), obj["kind"]) in own for obj in objects):
                found.append(file)

        def rank(file: Path) -> tuple[bool, bool, bool, int, int]:
            name = str(file.relative_to(self.root)).lower()
            is_elsewhere = not name.startswith(_SAMPLES)
            return is_elsewhere, self._is_test(file), not _EXAMPLES.search(name), name.count("/"), len(name)

        return sorted(found, key=rank)

    @cached_property
    def sample_paths(self) -> list[Path]:
        """All of config/samples. Examples elsewhere are alternatives more often than parts, so only the first."""
        folder = self.root / _SAMPLES
        usual = [file for file in self.sample_files if file.is_relative_to(folder)]
        if not usual:
            return self.sample_files[:1]
        try:
            return [folder] if manifests.read([folder]) else usual
        except HarnessError:
            return usual

    @cached_property
    def _files(self) -> list[Path]:
        found = []
        for folder, subfolders, names in os.walk(self.root):
            skipped = [*_OTHER_PEOPLES, *(("templates", "charts") if "Chart.yaml" in names else ())]
            subfolders[:] = sorted(
                name for name in subfolders if name not in skipped and not name.startswith(".")
            )
            found += [Path(folder, name) for name in sorted(names) if name.endswith((".yaml", ".yml"))]
        return [file for file in found if file.is_file() and file.stat().st_size < _LARGEST_FILE]

    def _possible_installs(self) -> Iterator[Path]:
        yield from filter(Path.exists, (self.root / path for path in _USUAL_INSTALLS))
        files = sorted(
            (file for file in self._files if not self._is_test(file)), key=lambda file: len(file.parts)
        )
        yield from (file.parent for file in files if file.name == "Chart.yaml")
        for file in files:
            if _WORKLOAD.search(_bytes_of(file)) and not _EXAMPLES.search(str(file.relative_to(self.root))):
                yield file
                if file.parent != self.root:
                    yield file.parent

    def _is_test(self, file: Path) -> bool:
        return bool(_TESTS.search(str(file.parent.relative_to(self.root))))

    def _holding(self, file: Path, *words: bytes) -> list[Json]:
        """Its objects, if it mentions one of the words. A project has much YAML that is not manifests."""
        text = _bytes_of(file)
        try:
            return manifests.parse(text, file) if any(word in text for word in words) else []
        except HarnessError:
            return []


def _bytes_of(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def _crds(objects: list[Json]) -> list[Json]:
    return [obj for obj in objects if obj["kind"] == manifests.CRD and "names" in obj.get("spec", {})]


def _is_chart(path: Path) -> bool:
    return (path / "Chart.yaml").is_file()


def _render(path: Path) -> list[Json]:
    if _is_chart(path):
        return charts.render(path, ComponentSpec(), "operator", ServedApis(f"v{Options().version}.0"))
    return manifests.read([path])
