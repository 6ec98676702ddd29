"""What the RBAC among some manifests lets their workloads do."""

from collections.abc import Iterable

from pytest_spurconform.deploy import manifests
from pytest_spurconform.kube.client import Json, name_of

BINDINGS = ("RoleBinding", "ClusterRoleBinding")
ROLES = ("Role", "ClusterRole")
_EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
_CORE = _EVERYTHING | {"apiGroups": [""]}
# Near enough for what is asked here: Secrets, ConfigMaps, accounts and custom resources.
_BUILT_IN_RULES = {"cluster-admin": [_EVERYTHING], "admin": [_CORE], "edit": [_CORE], "view": []}


def account_of(workload: Json) -> str:
    pod_spec = manifests.pod_spec_of(workload)
    return str(pod_spec.get("serviceAccountName") or pod_spec.get("serviceAccount") or "default")


def accounts_in(binding: Json) -> list[Json]:
    return [one for one in binding.get("subjects") or [] if one.get("kind") == "ServiceAccount"]


def is_built_in(role: str) -> bool:
    return role in _BUILT_IN_RULES or role.startswith(("system:", "extension-apiserver-"))


class Grants:
    """Accounts and roles are matched by name alone, since an install may get its namespace later."""

    def __init__(self, objects: Iterable[Json], workloads: Iterable[Json]) -> None:
        objects = list(objects)
        accounts = set(map(account_of, workloads))
        self._roles = [obj for obj in objects if obj["kind"] in ROLES]
        self.bindings = [
            obj
            for obj in objects
            if obj["kind"] in BINDINGS and any(one.get("name") in accounts for one in accounts_in(obj))
        ]

    def allow(self, verb: str, group: str, resource: str, *, everywhere: bool = False) -> bool:
        asked = {"verbs": verb, "apiGroups": group, "resources": resource}
        for binding in self.bindings:
            if binding["kind"] == "ClusterRoleBinding" or not everywhere:
                for rule in self._rules(binding.get("roleRef") or {}):
                    if all({word, "*"} & set(rule.get(key) or []) for key, word in asked.items()):
                        return True
        return False

    def _rules(self, reference: Json) -> list[Json]:
        name = reference.get("name", "")
        named = [
            role for role in self._roles if (role["kind"], name_of(role)) == (reference.get("kind"), name)
        ]
        selectors = [{f"rbac.authorization.k8s.io/aggregate-to-{name}": "true"}]
        for role in named:
            aggregation = role.get("aggregationRule") or {}
            selectors += [one.get("matchLabels", {}) for one in aggregation.get("clusterRoleSelectors", [])]
        rules: list[Json] = list(_BUILT_IN_RULES.get(name, []))
        for role in self._roles:
            labels = role["metadata"].get("labels", {})
            if role in named or any(selector.items() <= labels.items() for selector in selectors):
                rules += role.get("rules") or []
        return rules
