"""The RBAC rules that a target's manifests give a component."""

from pytest_spurconform.cluster.info import OWNER
from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.manifests import pod_spec_of
from pytest_spurconform.kube.client import Json

_RBAC = "rbac.authorization.k8s.io/v1"


def rules_of(component: Component) -> list[Json]:
    kube = component.context.kube
    account = (component.namespace, pod_spec_of(component.manifest).get("serviceAccountName", "default"))
    rules: list[Json] = []
    for kind in ("RoleBinding", "ClusterRoleBinding"):
        for binding in kube.resource(_RBAC, kind).list(labels=OWNER):
            if account in [(one.get("namespace"), one["name"]) for one in binding.get("subjects") or []]:
                reference = binding["roleRef"]
                role = kube.resource(_RBAC, reference["kind"]).get(
                    reference["name"], binding["metadata"].get("namespace")
                )
                rules += (role or {}).get("rules") or []
    return rules
