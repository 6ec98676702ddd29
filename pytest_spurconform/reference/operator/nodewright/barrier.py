"""The wait before a drain: which pods hold a Node, and the words that report it."""

from pytest_spurconform.reference.common.kube import Json, key_of
from pytest_spurconform.reference.operator.nodewright.model import Host, selects

REASON = "NonInterruptPodsRunning"
LIST_LIMIT = 10


def is_on(selector: Json) -> bool:
    # Elsewhere an empty selector selects everything. Here it would hold every busy Node for ever.
    return any(selector.values())


def is_at_work(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Pending", "Running")


def holders(host: Host) -> list[Json]:
    """The pods for which the Node's drain waits."""
    selector = host.rollout.spec.get("podNonInterruptLabels", {})
    if not (host.needs_drain() and is_on(selector)):
        return []
    return [pod for pod in host.pods if selects(selector, pod) and is_at_work(pod)]


def in_order(names: list[str]) -> list[str]:
    """A message must not change with the order of a cache."""
    return sorted(names)


def node_list(names: list[str]) -> str:
    return ", ".join(in_order(names)) if len(names) <= LIST_LIMIT else "too many to list"


def summary(names: list[str]) -> str:
    nodes = "1 node" if len(names) == 1 else f"{len(names)} nodes"
    return f"Protected pods hold back the drain of {nodes} ({node_list(names)})."


def pod_name(pod: Json) -> str:
    return "/".join(key_of(pod))


def pod_list(pods: list[Json]) -> str:
    names = in_order([pod_name(pod) for pod in pods])
    rest = len(names) - LIST_LIMIT
    return ", ".join(names[:LIST_LIMIT]) + (f" and {rest} more" if rest > 0 else "")
