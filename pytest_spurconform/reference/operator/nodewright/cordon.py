"""Whose cordon a Node has. Each rollout that needs one signs it with an annotation."""

from pytest_spurconform.reference.operator.nodewright.model import GROUP, Host


def signatures(host: Host) -> list[str]:
    return [key for key in host.node["metadata"].get("annotations", {}) if key.startswith(f"{GROUP}/cordon_")]


def is_foreign(host: Host) -> bool:
    """Someone else has cordoned the Node, and may have a reason that outlasts any rollout."""
    return not signatures(host)


def is_in_place(host: Host) -> bool:
    """A foreign cordon serves as it is. It is not signed, and so is never lifted."""
    return bool(host.node["spec"].get("unschedulable") and (host.annotation("cordon") or is_foreign(host)))


def is_shared(host: Host) -> bool:
    return len(signatures(host)) > 1
