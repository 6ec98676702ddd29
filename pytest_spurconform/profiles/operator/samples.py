"""The samples of a target and their edits, as its files have them."""

import contextlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pytest_spurconform import specs
from pytest_spurconform._base.errors import BadSample, HarnessError, unknown
from pytest_spurconform.deploy import kubernetes_yaml, manifests
from pytest_spurconform.kube.client import Json, Resource, name_of
from pytest_spurconform.target.schema import ProfileSpec

Identity = tuple[str, str, str, str]  # group, kind, namespace and name


@dataclass(frozen=True)
class Edit:
    file: str
    objects: list[Json]


@dataclass(frozen=True)
class SampleFiles:
    objects: list[Json]
    edits: list[Edit]
    example_files: list[Path]

    @classmethod
    def of(cls, spec: ProfileSpec) -> Self:
        if not spec.samples:
            raise BadSample(
                "the profile operator has no sample; write a resource of the operator's into a file, "
                "and name that in the target: `samples: [FILE]`"
            )
        return cls(
            _read(spec.samples), [Edit(path.name, _read([path])) for path in spec.edits], spec.examples
        )

    @cached_property
    def examples(self) -> list[Json]:
        """Those that can be read: they only suggest values."""
        found = []
        for path in self.example_files:
            with contextlib.suppress(HarnessError):
                found += manifests.read_samples([path])
        return found

    def is_subject(self, obj: Json, custom: Sequence[Resource]) -> bool:
        """Whether it is of the operator's own kinds. If no sample is, all are."""
        own = {(one.group, one.kind) for one in custom}
        has_own = any((manifests.group_of(one), one["kind"]) in own for one in self.objects)
        return (manifests.group_of(obj), obj["kind"]) in own if has_own else obj["kind"] != "Namespace"


def check(spec: ProfileSpec) -> None:
    """Raises what can be known to be wrong before a cluster starts."""
    files = SampleFiles.of(spec)
    if isinstance(spec.ready, dict):
        edited = [obj for edit in files.edits for obj in edit.objects]
        kinds = {obj["kind"] for obj in files.objects + edited} - {"Namespace"}
        if strays := sorted(spec.ready.keys() - kinds):
            raise BadSample(f"`ready` takes the samples' kinds: {unknown('kind', strays[0], sorted(kinds))}")
    if "pauses" in spec.features and spec.pause is None:
        raise HarnessError("the feature pauses needs `pause`, as in `pause: spec.paused=true`")
    if "upgrades" in spec.features and spec.upgrades_from is None:
        raise HarnessError("the feature upgrades needs `upgradesFrom: FILE`, the older build's target")


def identity(obj: Json) -> Identity:
    namespace = obj["metadata"].get("namespace", "default")
    return manifests.group_of(obj), obj["kind"], namespace, name_of(obj)


def distinct(objects: Iterable[Json]) -> list[Json]:
    """Of samples that share a name, as the versions of one kind do, the first."""
    first: dict[Identity, Json] = {}
    for obj in objects:
        first.setdefault(identity(obj), obj)
    return list(first.values())


def merge_patch(before: Any, after: Any) -> Any:
    """What `kubectl apply` would send: all of `after`, and a null for each key that only `before` has."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return after
    return dict.fromkeys(before) | {key: merge_patch(before.get(key), value) for key, value in after.items()}


def as_data(changes: Iterable[specs.Change]) -> list[Json]:
    """As a saved plan holds them. One with no `to` removes its field."""
    return [{"at": list(one.path)} | ({} if one.is_removal else {"to": one.value}) for one in changes]


def with_changes(obj: Json, changes: Iterable[Json]) -> Json:
    return specs.applied(
        obj, [specs.Change(tuple(one["at"]), one.get("to"), "to" not in one) for one in changes]
    )


def pause_patch(pause: str, *, is_on: bool) -> Json:
    """`pause` is as in `spec.paused=true` or `metadata.labels.example.com/paused=yes`."""
    path, _, text = pause.partition("=")
    value: Any = text
    if found := re.fullmatch(r"(metadata)\.(labels|annotations)\.(.+)", path):
        keys = list(found.groups())
    else:
        keys = path.split(".")
        [value] = kubernetes_yaml.load_all(text, "the target's `pause`")
    patch: Any = value if is_on else None
    for key in reversed(keys):
        patch = {key: patch}
    return dict(patch)


def _read(paths: list[Path]) -> list[Json]:
    try:
        objects = distinct(manifests.read_samples(paths))
    except HarnessError as error:
        raise BadSample(f"cannot read a sample: {error}") from error
    if not objects:
        raise BadSample(f"there is no object in {', '.join(map(str, paths))}; name files that hold samples")
    return objects
