"""Pod status as a kubelet writes it."""

from datetime import UTC, datetime

from pytest_spurconform.kube.client import ApiError, Json, Kube

ENDED = ("Succeeded", "Failed")
RETRY_SECONDS = 0.2
# One failed request is ordinary, and is tried again. After this many in a row, no verdict can be trusted.
ATTEMPTS_BEFORE_FAILURE = 5


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def running() -> Json:
    return {"running": {"startedAt": now()}}


def terminated(exit_code: int) -> Json:
    reason = "Error" if exit_code else "Completed"
    return {"terminated": {"exitCode": exit_code, "reason": reason, "finishedAt": now()}}


def waiting(reason: str, message: str = "") -> Json:
    return {"waiting": {"reason": reason, "message": message}}


def container_status(container: Json, state: Json, *, ready: bool = False, restarts: int = 0) -> Json:
    identity = {"name": container["name"], "image": container["image"], "imageID": ""}
    return {
        **identity,
        "state": state,
        "ready": ready,
        "started": "running" in state,
        "restartCount": restarts,
    }


def publish(kube: Kube, pod: Json, phase: str, inits: list[Json], mains: list[Json], **more: object) -> None:
    ready = str(phase == "Running" and all(status["ready"] for status in mains))
    conditions = [
        {"type": type, "status": value, "lastTransitionTime": now()}
        for type, value in {"PodScheduled": "True", "ContainersReady": ready, "Ready": ready}.items()
    ]
    status = {"phase": phase, "conditions": conditions, "containerStatuses": mains, **more}
    status |= {"initContainerStatuses": inits, "startTime": pod["metadata"]["creationTimestamp"]}
    write(kube, pod, status)


def write(kube: Kube, pod: Json, status: Json, **how: bool) -> None:
    try:
        # The uid keeps this off a later pod of the same name.
        kube.patch(pod, {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}, "status", **how)
    except ApiError as error:
        if error.status not in (404, 409) and "metadata.uid" not in str(error):
            raise


def simulate(kube: Kube, pod: Json, phase: str) -> None:
    """Reports that a pod, of which nothing runs, has reached `phase`."""
    endings = {"Running": running(), "Succeeded": terminated(0), "Failed": terminated(1)}
    main = endings.get(phase, waiting("ContainerCreating"))
    init = terminated(0) if phase in endings else waiting("PodInitializing")
    inits = [container_status(container, init) for container in pod["spec"].get("initContainers", [])]
    mains = [container_status(each, main, ready=phase == "Running") for each in pod["spec"]["containers"]]
    publish(kube, pod, phase, inits, mains)
