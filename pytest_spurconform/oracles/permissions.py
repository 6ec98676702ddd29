"""Permissions that a build lacks, and those that it never uses."""

from collections import defaultdict
from collections.abc import Iterable

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import WRITES, ApiCall, Json
from pytest_spurconform.oracles.symptom import Symptom

_FEWEST_READS_OF_A_NEED = 3  # an optional API is probed once or twice, but an informer keeps asking
# Frameworks look these up to learn what there is, keep asking for a minute, and work without them.
_ONLY_LOOKED_UP = (
    "customresourcedefinitions",
    "apiservices",
    "namespaces",
    "kopfpeerings",
    "clusterkopfpeerings",
)
_BY_RBAC = " cannot "


def missing(history: History) -> list[Symptom]:
    """Since each process began: many ask only once."""
    refusals = defaultdict(list)
    for call in history.of(ApiCall, since=0):
        if is_denied(call):
            refusals[call.component, call.verb, _resource_of(call)].append(call)
    found = []
    for (component, verb, resource), calls in refusals.items():
        keeps_asking = len(calls) >= _FEWEST_READS_OF_A_NEED and resource not in _ONLY_LOOKED_UP
        if verb in WRITES or keeps_asking:
            what = f"{component} may not {verb} {resource}"
            found.append(Symptom("forbidden", what, what, found=calls[0].message))
    return found


def is_denied(call: ApiCall) -> bool:
    return call.code == 403 and _BY_RBAC in call.message and bool(call.resource) and not call.faulted


def unused(history: History, component: str, rules: Iterable[Json]) -> list[str]:
    """For RBAC's `rules`: each resource that was never asked for, and of the others the verbs that write."""
    calls = [call for call in history.of(ApiCall, since=0) if call.component == component]
    used = {(call.facts.get("group"), _resource_of(call), call.verb) for call in calls}
    # An apply that makes the object needs `create`.
    used |= {
        (call.facts.get("group"), _resource_of(call), "create") for call in calls if call.facts.get("apply")
    }
    if any(call.facts.get("group") == "rbac.authorization.k8s.io" and call.verb in WRITES for call in calls):
        return []  # it may grant only what it holds itself
    idle: defaultdict[str, set[str]] = defaultdict(set)
    for rule in rules:
        groups = rule.get("apiGroups", [])
        in_its_groups = [(name, verb) for group, name, verb in used if group in groups or "*" in groups]
        for resource in rule.get("resources", []):
            # The API server itself asks for `finalizers`, on behalf of a caller that sets an owner.
            if "*" not in resource and not resource.endswith("/finalizers"):
                asked = {verb for name, verb in in_its_groups if name == resource}
                granted = set(rule["verbs"]) & set(WRITES) if asked else set(rule["verbs"])
                idle[resource] |= granted - asked
    return [f"{resource} ({', '.join(sorted(verbs))})" for resource, verbs in sorted(idle.items()) if verbs]


def _resource_of(call: ApiCall) -> str:
    return "/".join(filter(None, [call.resource, call.facts.get("subresource")]))
