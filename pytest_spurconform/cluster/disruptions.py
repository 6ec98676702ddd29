"""What the control plane does to a pod whose Node is drained, or has gone."""

from pytest_spurconform.cluster import pod_status
from pytest_spurconform.kube.client import ApiError, Json, Kube, name_of


def disruption_target(reason: str, message: str) -> Json:
    return _condition("DisruptionTarget", "True") | {"reason": reason, "message": message}


def request_eviction(kube: Kube, pod: Json) -> bool:
    """False if a disruption budget forbids it for now."""
    metadata = pod["metadata"]
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": name_of(pod), "namespace": metadata["namespace"]},
        "deleteOptions": {"preconditions": {"uid": metadata["uid"]}},
    }
    try:
        kube.request("POST", kube.pods.path(metadata["namespace"], name_of(pod), "eviction"), eviction)
    except ApiError as error:
        if error.status == 429:
            return False
        if error.status not in (404, 409):  # it has gone already
            raise
    return True


def collect_orphan(kube: Kube, pod: Json) -> None:
    """The steps of the node controller and the pod collector, without their minute of waiting.

    No kubelet reports on the containers, so they seem to run to the last.
    """
    if pod["status"].get("phase") not in pod_status.ENDED:
        pod_status.write(kube, pod, {"conditions": [_condition("Ready", "False")]}, strategic=True)
        target = disruption_target("DeletionByPodGC", "PodGC: node no longer exists")
        pod_status.write(kube, pod, {"phase": "Failed", "conditions": [target]}, strategic=True)
    kube.delete(pod, grace=0)


def _condition(type: str, status: str) -> Json:
    return {"type": type, "status": status, "lastTransitionTime": pod_status.now()}
