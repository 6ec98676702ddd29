"""A project's resources of the operator's kinds, the best first sample first."""

import json
import math
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cli.init.dependencies import Dependencies, Piece
from pytest_spurconform.cli.init.installs import BUILT_IN_APIS, Install
from pytest_spurconform.cli.init.project import EXAMPLE_WORDS, Project, words_of
from pytest_spurconform.cli.init.quick_start import QuickStart
from pytest_spurconform.deploy import manifests, olm
from pytest_spurconform.deploy.crd_schemas import CrdSchemas
from pytest_spurconform.kube.client import Json, name_of

_PLAIN = {
    "minimal",
    "basic",
    "simple",
    "simplest",
    "hello",
    "standalone",
    "quickstart",
    "quick",
    "base",
    "default",
}
_WRONG = re.compile(
    r"(invalid|illegal|broken|failed|failing)\w*|bad|fails?|error|wrong|deprecated|old|legacy|patch(es)?"
)
_MINOR_KIND = re.compile(
    r"Backup|Restore|Snapshot|Config|Binding|Request|Template|Class|Policy|Rule|Monitor$"
)
_NEEDS_MORE_THAN_A_BARE_CLUSTER = re.compile(
    r'"(storageClass(Name)?|nodeSelector|[\w.]+/[gt]pu|schedulerName)": ["{\d]|"https://'
    r'|"<[^"]+>"|\.\.\."'  # left for the reader to fill in
)
_MOST_EXAMPLES = 30
_MOST_WEIGHED = 40


class Examples:
    def __init__(self, project: Project, install: Install) -> None:
        self._project = project
        self._install = install
        self._schemas = CrdSchemas(install.objects + install.crds)
        self._guide = QuickStart(project)
        self.dependencies = Dependencies(project, install, self._schemas)
        self.unusable: dict[Path, str] = {}
        """Files that are meant as samples, each with the reason."""
        self._pieces = list(self._usable())
        self._scores = {id(piece): self._score(piece) for piece in self._pieces}

    @cached_property
    def ranked(self) -> list[Piece]:
        """Only the best few are worth the search for what they need."""
        ranked = sorted(self._pieces, key=lambda piece: -self._scores[id(piece)])
        best = sorted(ranked[:_MOST_WEIGHED], key=lambda piece: self._burden(piece) - self._scores[id(piece)])
        return best + ranked[_MOST_WEIGHED:]

    def others(self, samples: list[Piece]) -> list[Path]:
        """Files with more resources of the samples' kinds: those that add the most fields, and what they need."""
        kinds = {obj["kind"] for piece in samples for obj in self._own(piece)}
        seen = set().union(*map(self._fields, samples))
        left = [one for one in self.ranked if one.is_file and kinds & {obj["kind"] for obj in one.objects}]
        taken = [piece.path for piece in samples if piece.is_file]
        fields = {one.path: self._fields(one) for one in left if not _is_wrong(self._project, one.path)}
        pieces = {one.path: one for one in left if one.path in fields and one.path not in taken}
        chosen: dict[Path, None] = {}
        while pieces and len(chosen) < _MOST_EXAMPLES:
            best = max(pieces, key=lambda path: (not self._project.is_test(path), len(fields[path] - seen)))
            seen |= fields[best]
            needed, _ = self.dependencies.of([pieces.pop(best)])
            chosen |= dict.fromkeys([best, *(one.path for one in needed if one.is_file)])
        return [path for path in chosen if path not in taken]

    def refusal(self, objects: list[Json]) -> str | None:
        for obj in objects:
            if not BUILT_IN_APIS.serves(obj) and (reason := self._schemas.refusal(obj)):
                return f"{manifests.title_of(obj)}: {reason}"
        return None

    def _usable(self) -> Iterator[Piece]:
        for piece in self._found():
            if reason := self.refusal(piece.objects):
                if piece.is_file:
                    self.unusable[piece.path] = reason
            elif self._own(piece) and not any(obj["kind"] == manifests.CRD for obj in piece.objects):
                yield piece

    def _found(self) -> Iterator[Piece]:
        project = self._project
        groups = "|".join(map(re.escape, self._schemas.groups)) or "$^"
        of_ours = re.compile(rf"""apiVersion\\?["']?: *\\?["']?({groups})/""")
        for file, text in project.texts.items():
            is_sample = file.parent.name == "samples" and file.parent.parent.name == "config"
            if (
                not (is_sample or of_ours.search(text))
                or file.stem.lower() == "kustomization"
                or project.is_patch(file)
            ):
                continue
            try:
                objects = manifests.read_samples([file])
            except HarnessError as error:
                self.unusable[file] = str(error).replace(f"{file} ", "it ")
                continue
            if olm.EXAMPLES in text:
                yield from (Piece(file, [obj], is_file=False) for obj in objects)
            else:
                yield Piece(file, objects)
        yield from (Piece(page, objects, is_file=False) for page, objects in self._guide.shown)

    def _own(self, piece: Piece) -> list[Json]:
        return list(filter(self._schemas.defines, piece.objects))

    def _fields(self, piece: Piece) -> set[str]:
        return {path for obj in self._own(piece) for path in _leaves(obj.get("spec"), obj["kind"])}

    def _score(self, piece: Piece) -> float:
        own = self._own(piece)
        main = max(own, key=lambda obj: self._kind_scores[obj["kind"]])
        size = sum(len(list(_leaves(obj.get("spec"), ""))) for obj in own)
        return (
            self._kind_scores[main["kind"]]
            + self._place_score(piece, main)
            + self._schemas.is_stored_version(main)
            - math.log2(max(size, 4)) / 2
            - (len(piece.objects) - 1) / 4
            - bool(main["metadata"].get("annotations"))
            - 6 * _is_scaffold(main)
            - 2 * bool(_NEEDS_MORE_THAN_A_BARE_CLUSTER.search(json.dumps(own)))
        )

    @cached_property
    def _kind_scores(self) -> dict[str, float]:
        """The main kind is the one that most examples hold, and that the operator is named after."""
        counts = {
            kind: sum(1 if self._project.is_test(file) else 4 for file in self._project.holding(kind))
            for kind in self._schemas.kinds
        }
        names = [*map(name_of, self._install.workloads), *self._schemas.groups, self._project.root.name]
        words = set(words_of(names)) - {"operator", "controller", "manager", "cluster", "io", "k8s"}
        scores = {}
        for kind, count in counts.items():
            likeness = (kind.lower() in words) + (kind.lower().removesuffix("cluster") in words)
            likeness += kind.lower().startswith(tuple(word for word in words if len(word) > 3))
            is_minor = bool(_MINOR_KIND.search(kind))
            scores[kind] = 4 * count / max(*counts.values(), 1) + likeness - 4 * is_minor
        return scores

    def _place_score(self, piece: Piece, main: Json) -> float:
        project = self._project
        if not piece.is_file:
            return 1.5 if piece.path.suffix not in (".yaml", ".yml", ".json") else -1
        path = project.relative(piece.path)
        words = set(words_of(path.with_suffix("")))
        # Any other word in its name, or in a folder among the examples, tells of a special case.
        expected = " ".join([main["kind"], main["apiVersion"], *_PLAIN, *EXAMPLE_WORDS]).lower()
        own_name = re.split(r"(?:ex|s)amples?/", str(path.with_suffix("")))[-1]
        own_name = own_name if project.is_example(piece.path.parent) else path.stem
        extra = [word for word in words_of(own_name) if word not in expected and not word.isdigit()]
        return (
            3 * (piece.path in self._guide.applied)
            + 1.5 * (piece.path in self._guide.named)
            + (manifests.title_of(main) in self._guide.titles)
            + 2 * bool(words & _PLAIN)
            + project.is_example(piece.path)
            + (path.parent.parts[-2:] == ("config", "samples"))
            - min(len(extra), 4) / 2
            - len(path.parts) / 4
            - 4 * project.is_test(piece.path)
            - 6 * _is_wrong(project, piece.path)
        )

    def _burden(self, piece: Piece) -> float:
        needed, missing = self.dependencies.of([piece])
        lacks_own_kind = any(one.kind in self._schemas.kinds for one in missing)
        needs_a_refused_one = any(self.refusal(one.objects) for one in needed)
        lack = sum(3 if one.is_surely_read else 0.5 for one in missing)
        return min(len(needed), 2) / 2 + min(lack, 4) + 10 * (lacks_own_kind or needs_a_refused_one)


def _is_wrong(project: Project, file: Path) -> bool:
    return any(map(_WRONG.fullmatch, words_of(project.relative(file))))


def _is_scaffold(obj: Json) -> bool:
    """As a generator leaves it. `spec: {}` is what a person writes when the defaults will do."""
    return obj.get("spec", {}) in (None, {"foo": "bar"})


def _leaves(value: object, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    else:
        yield path
