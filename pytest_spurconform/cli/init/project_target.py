"""The target file for an operator's project, and what was chosen for it."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from pytest_spurconform._base.errors import HarnessError, unknown
from pytest_spurconform.cli.init.components import MAIN, Component, components_of, entry_point
from pytest_spurconform.cli.init.dependencies import Piece
from pytest_spurconform.cli.init.examples import Examples
from pytest_spurconform.cli.init.installs import Installs
from pytest_spurconform.cli.init.programs import Programs
from pytest_spurconform.cli.init.project import Project
from pytest_spurconform.deploy import manifests
from pytest_spurconform.kube.client import name_of
from pytest_spurconform.profiles import registry

_RUNNERS_UP = 3
_MOST_UNUSABLE = 4


@dataclass(frozen=True)
class Named:
    """What the user chose, and `init` need not."""

    install: list[Path]
    values: list[Path]
    samples: list[Path]
    variables: dict[str, str]


class ProjectTarget:
    def __init__(self, root: Path, file: Path, named: Named) -> None:
        self._project = Project(root)
        self._home = file.parent.resolve()
        self._samples_copy = self._home / f"{file.stem}-samples.yaml"
        self._install_copy = self._home / f"{file.stem}-manifests.yaml"
        self._installs = Installs(self._project, named.install, named.values)
        if not self._installs.ranked:
            raise self._no_install(named.install or [root])
        self._install = self._installs.ranked[0]
        self._components = components_of(self._install)
        self._examples = Examples(self._project, self._install)
        chosen = [self._named_sample(path) for path in named.samples] or self._examples.ranked[:1]
        needed, self._missing = self._examples.dependencies.of(chosen)
        self._samples = [*chosen, *needed]
        self._variables: dict[str, str] = {}
        self._commands: dict[str, list[str]] = {}
        self._files: dict[str, Sequence[Path]] = {}
        self._choose_programs()
        self._variables["version"] = "dev"
        for name, value in named.variables.items():
            if name not in self._variables:
                raise unknown("variable of this target", name, self._variables)
            self._variables[name] = (
                self._relative(Path(value).resolve()) if name.endswith("binary") else value
            )

    @property
    def run_options(self) -> str:
        lacking = [name for name, value in self._variables.items() if name.endswith("binary") and not value]
        return "".join(f" --spur-var {name}=PATH" for name in lacking)

    @property
    def copies(self) -> dict[Path, str]:
        """The files to write beside the target, for what the project has in no file that a target could name."""
        install = self._install
        pieces = {
            self._samples_copy: [piece for piece in self._samples if not piece.is_file],
            self._install_copy: [Piece(install.path, install.objects)] if install.mend else [],
        }
        return {file: "".join(map(self._copy_of, own)) for file, own in pieces.items() if own}

    def lines(self) -> Iterator[str]:
        name = _quoted(self._project.root.name)
        yield f'implementation: {{organization: {name}, project: {name}, version: "${{version}}"}}'
        yield "variables:  # --spur-var NAME=VALUE sets one: a binary for the local cluster, an image for kind"
        yield from (f"  {key}: {_quoted(value)}" for key, value in self._variables.items())
        yield "profiles:"
        yield "  operator:"
        files = dict.fromkeys(piece.path if piece.is_file else self._samples_copy for piece in self._samples)
        yield f"    samples: {self._listed(files)}  # its resources, and what they depend on"
        yield from (f"    # samples: {self._listed([path])}" for path in self._other_samples())
        if others := self._examples.others(self._samples):
            yield "    examples:  # generated edits take their values from these"
            yield from (f"      - {_quoted(self._relative(path))}" for path in others)
        yield "    # edits: [bigger.yaml]  # later versions of the samples"
        yield "    # ready: condition=Ready  # as for `kubectl wait --for`"
        yield "    # retains: [Secret]  # kinds that rightly outlive a sample"
        yield f"    # features: [{', '.join(registry.get('operator').features)}]"
        yield "    components:"
        for component in self._components:
            yield f"      {component.name}:"
            yield from (f"        {line}" for line in self._component_lines(component))

    def choices(self) -> Iterator[str]:
        for label, texts in (
            ("Chart:" if self._install.is_chart else "Manifests:", self._install_choices()),
            *(("Component:", self._component_choices(one)) for one in self._components),
            ("CRDs:", self._crd_choices()),
            ("Samples:", self._sample_choices()),
        ):
            yield from (f"{'' if index else label:<11}{text}" for index, text in enumerate(texts))

    def _no_install(self, places: list[Path]) -> HarnessError:
        unreadable = list(self._installs.unreadable.items())[:_RUNNERS_UP]
        causes = "".join(f"\n{self._relative(path)}: {why}" for path, why in unreadable)
        return HarnessError(
            f"found no Deployment of an operator in {', '.join(map(str, places))}. Run this in the project's root, "
            f"generate its manifests first, or name them with --manifests, or --chart and --values.{causes}"
        )

    def _named_sample(self, path: Path) -> Piece:
        objects = manifests.read_samples([path])
        if not objects:
            raise HarnessError(
                f"there is no object in {path}; give --samples a file with the operator's resource"
            )
        return Piece(path, objects)

    def _choose_programs(self) -> None:
        programs = Programs(self._project, self._install.path)
        main = self._components[0]
        for component in self._components:
            is_same_program = entry_point(component.container) == entry_point(main.container)
            owner = main if is_same_program else component
            program = programs.of(component.container, name_of(owner.workload), is_main=owner is main)
            self._variables.setdefault(owner.variable("binary"), self._word(program.binary or ""))
            self._variables[component.variable("image")] = ""
            arguments = [self._word(word).replace("${", "$${") for word in program.arguments]
            self._commands[component.name] = [f"${{{owner.variable('binary')}}}", *arguments]
            self._files[component.name] = program.files

    def _install_choices(self) -> Iterator[str]:
        install = self._install
        yield self._named(install.paths) + (f", with {self._named(install.values)}" if install.values else "")
        if install.mend:
            copy = self._relative(self._install_copy)
            yield f"kustomize refuses it, so it is rendered {install.mend} into {copy}, which will not follow your edits"
        others = [one.path for one in self._installs.ranked[1:] if one.merit[0] or not install.merit[0]]
        if others:
            yield f"runners-up (--chart, --manifests): {self._named(others[:_RUNNERS_UP])}"
        for path, why in list(self._installs.unreadable.items())[:_RUNNERS_UP]:
            yield f"passed over {self._relative(path)}: {' '.join(why.split())[:300]}"

    def _component_choices(self, component: Component) -> Iterator[str]:
        yield f"{component.name}, which is {manifests.title_of(component.workload)}"
        if len(component.containers) > 1:
            names = ", ".join(one.get("name", "") for one in component.containers)
            yield f"of {names}, the container under test is {component.container.get('name')}"
        if binary := self._variables.get(component.variable("binary")):
            is_there = os.sep not in binary or (self._home / binary).exists()
            command = " ".join([binary, *self._commands[component.name][1:]])
            yield f"it runs {command}{'' if is_there else ', which you must build first'}"

    def _crd_choices(self) -> Iterator[str]:
        install = self._install
        kinds = ", ".join(dict.fromkeys(crd["spec"]["names"]["kind"] for crd in install.crds))
        source = f", from {self._named(install.crd_paths)}" if install.crd_paths else ""
        yield f"{kinds}{source}" if kinds else "none found; if it has any, add `crds: [PATH]`"

    def _sample_choices(self) -> Iterator[str]:
        if not self._samples:
            yield "none found; write a resource of the operator's into a file, and name it under `samples`"
        for piece in self._samples:
            titles = ", ".join(map(manifests.title_of, piece.objects))
            copied = "" if piece.is_file else f", copied into {self._relative(self._samples_copy)}"
            yield f"{titles}, from {self._relative(piece.path)}{copied}"
            if reason := self._examples.refusal(piece.objects):
                yield f"a run cannot make {reason}"
        for reference in self._missing:
            yield f"{reference.field} names {reference.title}; unless the operator makes that, add it to `samples`"
        if others := self._other_samples():
            yield f"runners-up (--samples): {self._named(others)}"
        project = self._project
        unusable = list(self._examples.unusable.items())
        if self._samples:  # then what is not meant as an example is of no interest
            unusable = [
                (file, why)
                for file, why in unusable
                if project.is_example(file) and not project.is_test(file)
            ]
        yield from (f"cannot use {self._relative(file)}: {why}" for file, why in unusable[:_MOST_UNUSABLE])
        if len(unusable) > _MOST_UNUSABLE:
            yield f"and {len(unusable) - _MOST_UNUSABLE} more; `doctor` checks any that you name"

    def _other_samples(self) -> list[Path]:
        taken = [piece.path for piece in self._samples]
        others = [one.path for one in self._examples.ranked if one.is_file and one.path not in taken]
        return others[:_RUNNERS_UP]

    def _component_lines(self, component: Component) -> Iterator[str]:
        install = self._install
        yield f"command: {_quoted(self._commands[component.name])}"
        if files := self._files[component.name]:
            yield f"files: {self._listed(files)}  # copied to where the program starts"
        yield f"image: ${{{component.variable('image')}}}"
        if component.name == MAIN:
            if install.is_chart:
                yield f"chart: {_quoted(self._relative(install.path))}"
            else:
                yield f"manifests: {self._listed([self._install_copy] if install.mend else install.paths)}"
            if install.values:
                yield f"chartValues: {self._listed(install.values)}"
            if install.crd_paths:
                yield f"crds: {self._listed(install.crd_paths)}"
        if len(self._components) > 1:
            yield f"workload: {_quoted(name_of(component.workload))}"
        if component.sidecars:
            omitted = [f"Container/{name}" for name in component.sidecars]
            yield f"omit: {_quoted(omitted)}  # `local` has no program for it; on kind this line can go"
        if len(component.containers) > 1:
            yield f"container: {_quoted(component.container.get('name'))}"

    def _copy_of(self, piece: Piece) -> str:
        documents = yaml.safe_dump_all(piece.objects, sort_keys=False)
        return f"---\n# From {_quoted(self._relative(piece.path))}\n{documents}"

    def _word(self, word: Path | str) -> str:
        return self._relative(word) if isinstance(word, Path) else word

    def _relative(self, path: Path) -> str:
        relative = os.path.relpath(path, self._home)
        return relative if os.sep in relative or path.is_dir() else f".{os.sep}{relative}"

    def _named(self, paths: Iterable[Path]) -> str:
        return ", ".join(map(self._relative, paths))

    def _listed(self, paths: Iterable[Path]) -> str:
        return _quoted([self._relative(path) for path in paths])


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
