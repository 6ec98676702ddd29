"""The components of a target, from the workloads of an install."""

import os
import re
from dataclasses import dataclass

from pytest_spurconform.cli.init.installs import Install
from pytest_spurconform.deploy import manifests
from pytest_spurconform.kube.client import Json, name_of

MAIN = "operator"
_MAIN_NAME = re.compile("(operator|controller|manager)$")
_MAIN_CONTAINER = "kubectl.kubernetes.io/default-container"


@dataclass(frozen=True)
class Component:
    name: str
    workload: Json

    @property
    def containers(self) -> list[Json]:
        return list(manifests.pod_spec_of(self.workload).get("containers", []))

    @property
    def container(self) -> Json:
        """The one under test."""
        metadata = self.workload.get("spec", {}).get("template", {}).get("metadata", {})
        named = metadata.get("annotations", {}).get(_MAIN_CONTAINER)

        def rank(container: Json) -> tuple[bool, bool, bool]:
            name = container.get("name", "")
            return "proxy" in name, name != named, not _MAIN_NAME.search(name)

        return min(self.containers, key=rank, default={})

    @property
    def sidecars(self) -> list[str]:
        """Those that run another program, which `local` does not have, beside it or before it."""
        own = entry_point(self.container)
        others = [*manifests.pod_spec_of(self.workload).get("initContainers", []), *self.containers]
        return [one.get("name", "") for one in others if entry_point(one) != own]

    def variable(self, what: str) -> str:
        return what if self.name == MAIN else f"{self.name}-{what}"


def entry_point(container: Json) -> tuple[str | None, list[str]]:
    return container.get("image"), container.get("command", [])[:1]


def components_of(install: Install) -> list[Component]:
    """The main one first. The others are named by what sets their names apart."""

    def rank(workload: Json) -> tuple[bool, int]:
        return not _MAIN_NAME.search(name_of(workload)), len(name_of(workload))

    main, *others = sorted(install.workloads, key=rank)
    shared = os.path.commonprefix([name_of(one).split("-") for one in install.workloads])  # noqa: RUF071
    named = {"-".join(name_of(one).split("-")[len(shared) :]) or name_of(one): one for one in others}
    rest = [Component(f"other-{name}" if name == MAIN else name, one) for name, one in named.items()]
    return [Component(MAIN, main), *rest]
