"""Which build each component was."""

from pytest_spurconform.deploy.deployment import Deployment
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
