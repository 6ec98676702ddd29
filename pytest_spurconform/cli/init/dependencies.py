"""Finds, in a project, the objects that its samples name."""

import copy
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_spurconform.cli.init.installs import BUILT_IN_APIS, NAMESPACE, Install
from pytest_spurconform.cli.init.project import Project, nearness
from pytest_spurconform.deploy import manifests, rbac, references
from pytest_spurconform.deploy.crd_schemas import CrdSchemas
from pytest_spurconform.deploy.manifests import title_of
from pytest_spurconform.deploy.references import Reference
from pytest_spurconform.kube.client import Json, name_of

_PASSIVE = (*references.CORE_PLURALS, *rbac.ROLES, *rbac.BINDINGS, "Namespace")
_LARGEST_PROVIDER = 200_000


@dataclass(frozen=True)
class Piece:
    path: Path
    objects: list[Json]
    is_file: bool = True
    """They are all that the file holds, so a target can name it. Others have to be copied out."""


class Dependencies:
    def __init__(self, project: Project, install: Install, schemas: CrdSchemas) -> None:
        self._project = project
        self._install = install
        self._schemas = schemas

    def of(self, samples: list[Piece]) -> tuple[list[Piece], list[Reference]]:
        """What the project has of all that they need, and what it lacks."""
        pieces = list(samples)
        missing = []
        for piece in pieces:  # it grows
            for obj in filter(self._schemas.defines, piece.objects):
                for reference in self._named_by(obj, piece.path):
                    if any(title_of(held) == reference.title for one in pieces for held in one.objects):
                        continue
                    found = self._provided(reference, obj, piece.path)
                    pieces += [one for one in found or [] if one not in pieces]
                    missing += [reference] if found is None else []
        return pieces[len(samples) :], missing

    def _named_by(self, obj: Json, file: Path) -> list[Reference]:
        """Whatever a field is called, the name of a Secret or ConfigMap in the same folder is no accident.

        Nor is `cluster: simple`, where the project has a Cluster of that name or the field's description says so.
        """
        named = references.named_by(obj, self._schemas.kinds)
        for field, value, description in _texts(obj.get("spec"), self._schemas.schema(obj), "spec"):
            stem = field.rpartition(".")[2].lower().removesuffix("name")
            for kind in self._schemas.kinds:
                reference = Reference(kind, value, field)
                is_held = stem and kind.lower().endswith(stem) and reference.title in self._index
                is_described = re.search(rf"\b[Nn]ame of (an?|the) `?{kind}\b", description)
                if kind != obj["kind"] and (is_held or is_described) and reference not in named:
                    named.append(reference)
        for name in sorted(set(re.findall(r'[nN]ame": "([^"]+)"', json.dumps(obj.get("spec"))))):
            for reference in (Reference("Secret", name, "spec"), Reference("ConfigMap", name, "spec")):
                offers = self._index.get(reference.title, [])
                if any(
                    place.parent == file.parent and _namespace(one) == _namespace(obj)
                    for place, one in offers
                ):
                    named.append(reference)
        return named

    def _provided(self, reference: Reference, asker: Json, near: Path) -> list[Piece] | None:
        for obj in self._install.objects:
            if title_of(obj) == reference.title:
                return self._from_install(obj, asker)
        project = self._project
        offers = [
            (file, obj)
            for file, obj in self._index.get(reference.title, [])
            if _namespace(obj) == _namespace(asker) and (project.is_test(near) or not project.is_test(file))
        ]
        if not offers:
            return None
        file, obj = max(offers, key=lambda offer: (nearness(offer[0], near), -len(offer[0].parts)))
        neighbours = [
            one for offers in self._index.values() for one in offers if one[0].parent == file.parent
        ]
        wanted = _with_rbac(obj, [obj for _, obj in neighbours])
        files = dict.fromkeys(file for file, obj in neighbours if any(obj is one for one in wanted))
        return [self._piece(file, wanted) for file in files]

    def _from_install(self, obj: Json, asker: Json) -> list[Piece]:
        """It is beside the operator, and the samples of one that watches everywhere are not."""
        resource = (manifests.group_of(asker), self._schemas.plural(asker))
        is_elsewhere = self._install.grants.allow("watch", *resource, everywhere=True)
        if not is_elsewhere or obj["metadata"].get("namespace", NAMESPACE) != NAMESPACE:
            return []
        copies = copy.deepcopy(_with_rbac(obj, self._install.objects))
        copies = [one for one in copies if not one["kind"].startswith("Cluster")]
        for one in copies:
            one["metadata"] = {"name": name_of(one), "namespace": _namespace(asker)}
            for account in rbac.accounts_in(one):
                account.pop("namespace", None)  # which means the binding's own
        return [Piece(self._install.path, copies, is_file=False)]

    def _piece(self, file: Path, wanted: list[Json]) -> Piece:
        objects = self._project.objects_in(file)
        if all(obj in wanted or (obj["kind"] in _PASSIVE and BUILT_IN_APIS.serves(obj)) for obj in objects):
            return Piece(file, objects)
        return Piece(file, [obj for obj in objects if obj in wanted], is_file=False)

    @cached_property
    def _index(self) -> dict[str, list[tuple[Path, Json]]]:
        """By Kind/name."""
        index: dict[str, list[tuple[Path, Json]]] = {}
        for file in self._project.holding(*_PASSIVE, *self._schemas.kinds):
            if len(self._project.texts[file]) < _LARGEST_PROVIDER:
                for obj in self._project.objects_in(file):
                    if BUILT_IN_APIS.serves(obj) or self._schemas.defines(obj):
                        index.setdefault(title_of(obj), []).append((file, obj))
        return index


def _texts(value: object, holder: Json, field: str) -> Iterator[tuple[str, str, str]]:
    """Each string outside lists, with its field and its description. `holder` is the schema around the field."""
    schema = holder.get("properties", {}).get(field.rpartition(".")[2], {})
    if isinstance(value, str):
        yield field, value, schema.get("description", "")
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from _texts(item, schema, f"{field}.{key}")


def _namespace(obj: Json) -> str:
    return str(obj["metadata"].get("namespace", "default"))


def _with_rbac(obj: Json, others: list[Json]) -> list[Json]:
    found: dict[str, Json] = {}
    for one in (obj, *(_rbac_of(name_of(obj), others) if obj["kind"] == "ServiceAccount" else [])):
        found.setdefault(title_of(one), one)
    return list(found.values())


def _rbac_of(account: str, others: list[Json]) -> Iterator[Json]:
    for binding in others:
        if binding["kind"] in rbac.BINDINGS and account in [
            one.get("name") for one in rbac.accounts_in(binding)
        ]:
            role = binding.get("roleRef") or {}
            yield from (one for one in others if title_of(one) == f"{role.get('kind')}/{role.get('name')}")
            yield binding
