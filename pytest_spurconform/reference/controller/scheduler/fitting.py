"""Whether a pod fits a Node, and how much it wants to be there."""

from collections.abc import Sequence
from decimal import Decimal

from pytest_spurconform.reference.common.kube import Json, quantity
from pytest_spurconform.reference.common.objects import meets

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


def fits(pod: Json, node: Json, neighbours: Sequence[Json]) -> bool:
    spec = pod["spec"]
    labels = node["metadata"].get("labels", {})
    required = _affinity(pod).get("requiredDuringSchedulingIgnoredDuringExecution")
    taints = node["spec"].get("taints", []) + [_CORDON] * node["spec"].get("unschedulable", False)
    return (
        spec.get("nodeSelector", {}).items() <= labels.items()
        and (not required or any(_selects(term, node) for term in required["nodeSelectorTerms"]))
        and all(_tolerates(pod, taint) for taint in taints if taint["effect"] != "PreferNoSchedule")
        and _has_room(node, pod, neighbours)
    )


def preference(pod: Json, node: Json) -> int:
    wishes = _affinity(pod).get("preferredDuringSchedulingIgnoredDuringExecution", [])
    return sum(wish["weight"] for wish in wishes if _selects(wish["preference"], node))


def _affinity(pod: Json) -> Json:
    return dict(pod["spec"].get("affinity", {}).get("nodeAffinity", {}))


def _selects(term: Json, node: Json) -> bool:
    labels = node["metadata"].get("labels", {})
    fields = {"metadata.name": node["metadata"]["name"]}
    checks = [_holds(rule, labels) for rule in term.get("matchExpressions", [])]
    checks += [_holds(rule, fields) for rule in term.get("matchFields", [])]
    return bool(checks) and all(checks)


def _holds(rule: Json, labels: Json) -> bool:
    """A node selector can also compare numbers."""
    if rule["operator"] not in ("Gt", "Lt"):
        return meets(labels, rule)
    try:
        excess = int(labels.get(rule["key"], "")) - int(rule["values"][0])
    except ValueError:
        return False
    return excess > 0 if rule["operator"] == "Gt" else excess < 0


def _tolerates(pod: Json, taint: Json) -> bool:
    return any(
        toleration.get("key") in (None, taint["key"])
        and toleration.get("effect") in (None, taint["effect"])
        and (toleration.get("operator") == "Exists" or toleration.get("value") == taint.get("value"))
        for toleration in pod["spec"].get("tolerations", [])
    )


def _has_room(node: Json, pod: Json, neighbours: Sequence[Json]) -> bool:
    allocatable = node["status"].get("allocatable", {})
    taken = [_requests(other) for other in neighbours]
    return all(
        amount + sum(other.get(name, 0) for other in taken) <= quantity(allocatable.get(name, 0))
        for name, amount in _requests(pod).items()
        if amount
    )


def _requests(pod: Json) -> dict[str, Decimal]:
    total = {"pods": Decimal(1)}
    for container in pod["spec"]["containers"]:
        for name, amount in container.get("resources", {}).get("requests", {}).items():
            total[name] = total.get(name, 0) + quantity(amount)
    return total
