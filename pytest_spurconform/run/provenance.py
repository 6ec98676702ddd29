"""Which build each component was."""

import re

from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.report.model import ComponentOrigin
from pytest_spurconform.run.config import RunConfig


def origins(plan: RunConfig, profile: str, deployment: Deployment | None = None) -> list[ComponentOrigin]:
    found = []
    for name, spec in plan.target.profiles[profile].components.items():
        origin = ComponentOrigin(
            name=name, origin="reference" if spec.is_reference else plan.target.implementation.project
        )
        if deployment and (replicas := deployment[name].replicas):
            origin.artifact, origin.digest = deployment.runtime.identify(
                replicas[0].pod, deployment[name].container
            )
        found.append(origin)
    return found


def client_version(deployment: Deployment) -> str | None:
    """The version that a component gives the API server in its User-Agent, as in `kube-scheduler/v1.34.3`."""
    for component in deployment.components.values():
        for call in list(component.rules.recording.calls)[-1:]:
            if found := re.match(r"[^/]+/([\w.+-]+)", call.facts.get("agent", "")):
                return found[1]
    return None
