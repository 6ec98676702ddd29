"""Clears a cordoned Node of its pods."""

from datetime import UTC, datetime

from pytest_spurconform.reference.common.kube import PODS, ApiError, Json, Kube, key_of
from pytest_spurconform.reference.common.objects import has_ended
from pytest_spurconform.reference.operator.nodewright.model import GROUP, Host, seconds


def evictable(host: Host) -> list[Json]:
    """The pods that must have left before the Node is interrupted."""

    def stays(pod: Json) -> bool:
        metadata = pod["metadata"]
        return (
            has_ended(pod)
            or "kubernetes.io/config.mirror" in metadata.get("annotations", {})
            or any(owner["kind"] in ("DaemonSet", "Node") for owner in metadata.get("ownerReferences", []))
            or f"{GROUP}/stage" in metadata.get("labels", {})
        )

    return [pod for pod in host.pods if not stays(pod)]


def has_timed_out(host: Host) -> bool:
    began = host.annotation("drainStart")
    timeout = seconds(host.rollout.spec.get("drainConfig", {}).get("timeout", ""))
    if not (began and timeout):
        return False
    return (datetime.now(UTC) - datetime.fromisoformat(began)).total_seconds() > timeout


def only_waits(host: Host) -> bool:
    """Pods are left, and each is already on its way out."""
    left = evictable(host)
    return bool(left) and all(map(_is_leaving, left))


def refused(host: Host) -> list[Json]:
    """The pods whose last eviction a disruption budget refused, as long as they stay."""
    uids = (host.annotation("drainBlocked") or "").split()
    return [pod for pod in evictable(host) if pod["metadata"]["uid"] in uids and not _is_leaving(pod)]


async def evict(kube: Kube, pods: list[Json]) -> list[Json]:
    """Returns those that a disruption budget keeps for now."""
    kept = []
    for pod in pods:
        if _is_leaving(pod):
            continue
        namespace, name = key_of(pod)
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": namespace, "name": name},
            "deleteOptions": {"preconditions": {"uid": pod["metadata"]["uid"]}},
        }
        try:
            await kube.request("POST", PODS.path(namespace, name, "eviction"), eviction)
        except ApiError as error:
            if error.code not in (404, 409, 429):  # gone, replaced, or "not yet"
                raise
            if "DisruptionBudget" in str(error):  # the Status's cause; a busy API server answers 429 too
                kept.append(pod)
    return kept


def _is_leaving(pod: Json) -> bool:
    return "deletionTimestamp" in pod["metadata"]
