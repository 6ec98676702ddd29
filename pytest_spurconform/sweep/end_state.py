"""The objects that a scenario leaves, in a form that two runs can be compared in."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.deploy.component import INSTANCE
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.history.records import WRITES
from pytest_spurconform.kube.client import Json, Kube, Resource, name_of
from pytest_spurconform.sweep.noise import masked
from pytest_spurconform.sweep.sites import CHATTER

# By kind and then by field, its value in each object, sorted. The field "" has an entry for every object.
State = dict[str, dict[str, list[str]]]
# These tell how an object got to its state, which a fault is allowed to change.
_HISTORY = re.compile(r"(?i)time|message|reason|last|version|containerStatuses|hash|kopf")


def resource_named(kube: Kube, group: str, plural: str) -> Resource:
    versions = (
        [one["groupVersion"] for one in kube.request("GET", f"/apis/{group}")["versions"]]
        if group
        else ["v1"]
    )
    for version in versions:
        for served in kube.request("GET", f"/apis/{version}" if group else "/api/v1")["resources"]:
            if served["name"] == plural:
                return Resource(kube, version, served["kind"], plural, served["namespaced"])
    raise HarnessError(f"the cluster does not serve {plural} in the group {group!r}")


class Scope:
    """The objects that one run made or had its components write, and their like in the run's namespaces."""

    def __init__(self, deployment: Deployment, made: list[Json]) -> None:
        self._deployment = deployment
        self._made = made
        self._resources: dict[tuple[str, str], Resource] = {}  # by group and plural

    def state(self) -> State:
        named = {*self._made_by_the_test(), *self._made_by_components()}
        namespaces = {name_of(obj) for obj in self._made if obj["kind"] == "Namespace"}
        objects = []
        for key, resource in self._resources.items():
            for obj in resource.list():
                namespace = obj["metadata"].get("namespace", "")
                is_in_scope = namespace in namespaces or (key, namespace, name_of(obj)) in named
                is_plumbing = (
                    INSTANCE in obj["metadata"].get("labels", {}) or name_of(obj) == "kube-root-ca.crt"
                )
                if is_in_scope and not is_plumbing:
                    objects.append(obj)
        return state_of(objects)

    def _made_by_the_test(self) -> Iterator[tuple[tuple[str, str], str, str]]:
        for obj in self._made:
            resource = self._deployment.kube.resource(obj["apiVersion"], obj["kind"])
            key = (obj["apiVersion"].rpartition("/")[0], resource.plural)
            self._resources[key] = resource
            yield key, obj["metadata"].get("namespace", ""), name_of(obj)

    def _made_by_components(self) -> Iterator[tuple[tuple[str, str], str, str]]:
        for component in self._deployment.components.values():
            for call in component.api.calls(verb=WRITES):
                if call.code == 404 or not call.resource or CHATTER.fullmatch(call.resource):
                    continue
                key = (call.facts["group"], call.resource)
                if key not in self._resources:
                    self._resources[key] = resource_named(self._deployment.kube, *key)
                if call.verb == "create":
                    yield key, call.namespace, call.name


def state_of(objects: list[Json]) -> State:
    state: State = {}
    for obj in objects:
        metadata, spec = obj["metadata"], obj.get("spec") or {}
        fields = [
            ("", masked(name_of(obj))),
            ("being deleted", str("deletionTimestamp" in metadata)),
            ("finalizers", str(sorted(metadata.get("finalizers", [])))),
            ("spec.unschedulable", str(spec.get("unschedulable", False))),
            ("spec.taints", str(sorted(taint["key"] for taint in spec.get("taints") or []))),
            *_words("labels", metadata.get("labels")),
            *_words("status", obj.get("status")),
            *(_words("data", obj.get("data")) if obj["kind"] == "ConfigMap" else []),
        ]
        for field, value in fields:
            state.setdefault(obj["kind"], {}).setdefault(field, []).append(value)
    return {
        kind: {field: sorted(values) for field, values in fields.items()} for kind, fields in state.items()
    }


def _words(path: str, value: Any) -> Iterator[tuple[str, str]]:
    """Text and truth values. Numbers are mostly ids and counts of attempts."""
    if isinstance(value, dict):
        for key in (key for key in value if not _HISTORY.search(key)):
            yield from _words(f"{path}.{masked(key)}", value[key])
    elif isinstance(value, list):
        for item in value:
            yield from _words(f"{path}[{item.get('type', '') if isinstance(item, dict) else ''}]", item)
    elif isinstance(value, str | bool):
        yield path, masked(str(value))


def differences(clean: list[State], found: State) -> list[str]:
    """How `found` departs from what two clean runs agree on. A field that only `found` has is let by."""
    (first, second), said = clean, []
    for kind in sorted({*first, *second, *found}):
        one, other, now = (state.get(kind, {"": []}) for state in (first, second, found))
        if len(one[""]) != len(other[""]):
            continue
        if surplus := len(now[""]) - len(one[""]):
            odd = Counter(now[""]) - Counter(one[""]) if surplus > 0 else Counter(one[""]) - Counter(now[""])
            said.append(f"{abs(surplus)} {'extra' if surplus > 0 else 'missing'} {kind} ({', '.join(odd)})")
            continue
        for field, values in one.items():
            if field and values == other.get(field) and (lost := Counter(values) - Counter(now.get(field))):
                instead = ", ".join(Counter(now.get(field)) - Counter(values)) or "unset"
                said.append(f"{kind} {field} is {instead}, not {', '.join(lost)}")
    return said
