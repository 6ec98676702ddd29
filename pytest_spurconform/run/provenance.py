"""Which build each component was."""

import re

from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.history.records import ApiCall
from pytest_spurconform.report.model import ComponentOrigin
from pytest_spurconform.target.schema import Target


def origins(target: Target, profile: str, deployment: Deployment | None = None) -> list[ComponentOrigin]:
    found = []
    for name, spec in target.profiles[profile].components.items():
        origin = ComponentOrigin(
            name=name, origin="reference" if spec.is_borrowed else target.implementation.project
        )
        component = deployment.components.get(name) if deployment else None
        replicas = component.replicas if component else []
        if component and replicas:
            runtime = component.context.runtime
            origin.artifact, origin.digest = runtime.identify(replicas[0].pod, component.container)
        found.append(origin)
    return found


def client_version(deployment: Deployment) -> str | None:
    """The version that a component gives the API server in its User-Agent, as in `kube-scheduler/v1.34.3`."""
    for call in reversed(deployment.context.history.of(ApiCall)):
        if found := re.match(r"[^/]+/([\w.+-]+)", call.facts.get("agent", "")):
            return found[1]
    return None
