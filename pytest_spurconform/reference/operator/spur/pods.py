"""A job's Pods: what a launch makes of them, and what their status says of the job."""

import hashlib
import re
from typing import Any

from pytest_spurconform.reference.common.kube import Json
from pytest_spurconform.reference.operator.spur.names import JOB_ID, MANAGED_BY, MANAGER, service_name

_OUT_OF_MEMORY_KILL = 0x1000 | 9  # SIGKILL, with the flag by which the controller knows its cause
_CANNOT_PULL = ("ErrImagePull", "ImagePullBackOff")


def host_name(node: str) -> str:
    """A DNS label for the node. `a.b` and `a-b` must not share one, or they would share a Pod."""
    label = re.sub("[^a-z0-9]", "-", node)
    return label if label == node else f"{label[:56]}-{hashlib.sha256(node.encode()).hexdigest()[:6]}"


def rank_of(request: Any) -> int:
    return int(request.task_offset // max(request.spec.tasks_per_node, 1))


def peers_of(request: Any, namespace: str) -> list[str]:
    """In order of rank. The request's own `peer_nodes` all name this agent."""
    domain = f"{service_name(request.job_id)}.{namespace}.svc.cluster.local"
    return [f"{host_name(node)}.{domain}" for node in request.spec.nodelist.split(",")]


def host_access(spec: Any) -> Json:
    return {"hostNetwork": spec.host_network, "hostIPC": spec.host_ipc}


def environment_of(request: Any) -> Json:
    spec = request.spec
    identity = {"JOB_ID": request.job_id, "JOB_NAME": spec.name, "NNODES": max(spec.num_nodes, 1)}
    env = dict(spec.environment)
    for name, value in identity.items():
        env[f"SPUR_{name}"] = value
        env[f"SLURM_{name}"] = value
    env["SPUR_NODE_RANK"] = rank_of(request)
    env["SPUR_TARGET_NODE"] = request.target_node
    return env


def headless_service(job_id: int, namespace: str) -> Json:
    """The pods of a job on several nodes find each other by it."""
    labels = {JOB_ID: str(job_id), MANAGED_BY: MANAGER}
    return {
        "metadata": {"name": service_name(job_id), "namespace": namespace, "labels": labels},
        "spec": {"clusterIP": "None", "selector": labels},
    }


def pod_for(request: Any, namespace: str) -> Json:
    spec = request.spec
    node = request.target_node
    size = {"cpu": str(request.allocated.cpus or 1)}
    if request.allocated.memory_mb:
        size["memory"] = f"{request.allocated.memory_mb}Mi"
    env = environment_of(request)
    pod_spec = {"nodeName": node, "restartPolicy": "Never", **host_access(spec)}
    if len(request.peer_nodes) > 1:
        env["SPUR_PEER_NODES"] = ",".join(peers_of(request, namespace))
        pod_spec |= {"hostname": host_name(node), "subdomain": service_name(request.job_id)}
    container = {
        "name": "spur-job",
        "image": spec.container_image,
        "command": list(spec.argv) or ["sh", "-c", spec.script or "sleep infinity"],
        "env": [{"name": name, "value": str(value)} for name, value in env.items()],
        "resources": {"requests": size, "limits": size},
    }
    labels = {JOB_ID: str(request.job_id), MANAGED_BY: MANAGER}
    labels |= {"spur.amd.com/job-name": spec.name, "spur.amd.com/target-node": node}
    name = f"spur-job-{request.job_id}-{host_name(node)}"
    return {
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "spec": pod_spec | {"containers": [container]},
    }


def exit_code_of(pod: Json) -> int | None:
    """None while the Pod may yet run."""
    states = _container_states(pod)
    if pod["status"]["phase"] == "Failed":
        return next((state["terminated"]["exitCode"] for state in states if "terminated" in state), 1) or 1
    if any(state.get("waiting", {}).get("reason") in _CANNOT_PULL for state in states):
        return 1
    return 0 if pod["status"]["phase"] == "Succeeded" else None


def ran_out_of_memory(pod: Json) -> bool:
    return any(state.get("terminated", {}).get("reason") == "OOMKilled" for state in _container_states(pod))


def ending_of(pod: Json) -> Json | None:
    """The fields of a ReportJobStatus, once there is something to report."""
    code = exit_code_of(pod)
    if code is None:
        return None
    if ran_out_of_memory(pod):
        return {"state": "JOB_COMPLETED", "signal": _OUT_OF_MEMORY_KILL}
    return {"state": "JOB_FAILED" if code else "JOB_COMPLETED", "exit_code": code}


def _container_states(pod: Json) -> list[Json]:
    return [status["state"] for status in pod["status"].get("containerStatuses", [])]
