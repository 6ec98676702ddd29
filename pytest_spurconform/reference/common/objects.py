"""What Kubernetes' objects have in common: conditions, phases, label selectors and times."""

from datetime import UTC, datetime

from pytest_spurconform.reference.common.kube import Json


def is_true(obj: Json, condition_type: str) -> bool:
    conditions = obj.get("status", {}).get("conditions", [])
    return any(one["type"] == condition_type and one["status"] == "True" for one in conditions)


def has_ended(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def meets(labels: Json, expression: Json) -> bool:
    """For one of a selector's `matchExpressions`: In, NotIn, Exists or DoesNotExist."""
    key = expression["key"]
    operator = expression["operator"]
    if operator in ("In", "NotIn"):
        is_listed = labels.get(key) in expression.get("values", [])
        return is_listed if operator == "In" else not is_listed
    return key in labels if operator == "Exists" else key not in labels


def time_now() -> str:
    """As a Time, such as a condition's."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def micro_time_now() -> str:
    """As a MicroTime, such as a Lease's or an Event's."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
