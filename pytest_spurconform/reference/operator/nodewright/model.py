"""A NodeWright resource and its Nodes, read for what is left to do."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property

from pytest_spurconform.reference.common.kube import Json, Resource
from pytest_spurconform.reference.common.objects import meets

GROUP = "nodewright.nvidia.com"
NODEWRIGHTS = Resource(f"{GROUP}/v1alpha1", "nodewrights")
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def selects(selector: Json, obj: Json) -> bool:
    """An empty LabelSelector selects everything."""
    labels = obj["metadata"].get("labels") or {}
    has_labels = all(pair in labels.items() for pair in selector.get("matchLabels", {}).items())
    return has_labels and all(meets(labels, rule) for rule in selector.get("matchExpressions", []))


def seconds(duration: str) -> float:
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(r"([\d.]+)(ms|s|m|h)", duration))


def digest(*parts: object) -> str:
    """For names that a repeated pass arrives at again, so that nothing is made twice."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Package:
    name: str
    spec: Json

    @property
    def key(self) -> str:
        return f"{self.name}|{self.spec['version']}"

    @property
    def is_unwanted(self) -> bool:
        return bool(self.spec.get("uninstall", {}).get("apply"))

    @property
    def stages(self) -> list[str]:
        if self.is_unwanted:
            return ["uninstall", *(["uninstall-interrupt"] if "interrupt" in self.spec else [])]
        return ["apply", "config", *(["interrupt", "post-interrupt"] if "interrupt" in self.spec else [])]


class Rollout:
    """One NodeWright resource."""

    def __init__(self, resource: Json) -> None:
        self.resource = resource
        self.name: str = resource["metadata"]["name"]
        self.uid: str = resource["metadata"]["uid"]
        self.spec: Json = resource.get("spec", {})
        self.status: Json = resource.get("status", {})
        self.packages = {
            name: Package(name, spec) for name, spec in sorted(self.spec.get("packages", {}).items())
        }

    def is_paused(self) -> bool:
        return self._is_marked("pause")

    def is_disabled(self) -> bool:
        return self._is_marked("disable")

    @property
    def halt(self) -> str | None:
        """The status of a rollout that has been told to start nothing."""
        if self.is_disabled():
            return "disabled"
        return "paused" if self.is_paused() else None

    def selects_node(self, node: Json) -> bool:
        return selects(self.spec.get("nodeSelectors", {}), node)

    def condition(self, type: str) -> Json | None:
        return next((one for one in self.status.get("conditions", []) if one["type"] == type), None)

    def key(self, name: str) -> str:
        """The key of one of this resource's annotations on a Node."""
        return f"{GROUP}/{name}_{self.name}"

    def _is_marked(self, name: str) -> bool:
        return bool(self.resource["metadata"].get("annotations", {}).get(f"{GROUP}/{name}") == "true")


class Host:
    """A Node, as one rollout sees it. Its progress is kept in its own annotations."""

    def __init__(self, rollout: Rollout, node: Json, pods: list[Json]) -> None:
        self.rollout = rollout
        self.node = node
        self.pods = pods
        self.name: str = node["metadata"]["name"]
        self.state: dict[str, Json] = json.loads(self.annotation("nodeState") or "{}")

    def annotation(self, name: str) -> str | None:
        annotations: dict[str, str] = self.node["metadata"].get("annotations", {})
        return annotations.get(self.rollout.key(name))

    def is_ignored(self) -> bool:
        return bool(self.node["metadata"].get("labels", {}).get(f"{GROUP}/ignore") == "true")

    def is_done_with(self, package: Package) -> bool:
        if package.is_unwanted:
            return package.key not in self.state
        return self.state.get(package.key, {}).get("state") == "complete"

    @property
    def has_every_package(self) -> bool:
        return all(map(self.is_done_with, self.rollout.packages.values()))

    @property
    def is_complete(self) -> bool:
        return self.has_every_package and not self.annotation("cordon")

    @cached_property
    def package(self) -> Package | None:
        """The package to work on: one that has begun, else the first whose dependencies are installed."""
        left = [package for package in self.rollout.packages.values() if not self.is_done_with(package)]
        begun = (package for package in left if self._stage_of(package))
        return next(begun, None) or next(filter(self.may_begin, left), None)

    @property
    def stage(self) -> str | None:
        """The stage under way."""
        return self._stage_of(self.package) if self.package else None

    def needs_drain(self) -> bool:
        return self.package is not None and "interrupt" in self.package.spec and not self.stage

    def may_begin(self, package: Package) -> bool:
        needed = [self.rollout.packages.get(name) for name in package.spec.get("dependsOn", {})]
        return package.is_unwanted or all(
            one and not one.is_unwanted and self.is_done_with(one) for one in needed
        )

    def _stage_of(self, package: Package) -> str | None:
        stage: str | None = self.state.get(package.key, {}).get("stage")
        return stage if stage in package.stages else None
