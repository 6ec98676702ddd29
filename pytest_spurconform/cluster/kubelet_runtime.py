"""Pods on real kubelets, reached only through the API server."""

import json
import re
import threading
from collections.abc import Callable

from pytest_spurconform import proxy
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.processes import LOG_LIMIT
from pytest_spurconform.cluster import no_proxy
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.cluster.kind import engine, loading
from pytest_spurconform.cluster.node_agent import SIMULATED
from pytest_spurconform.cluster.runtime import Runtime
from pytest_spurconform.kube.client import ApiError, Json, Kube, is_true, name_of
from pytest_spurconform.kube.port_forward import PortForward
from pytest_spurconform.target.schema import ComponentSpec

_USUAL_USER = 65532  # of distroless images, and so of most operators
_LOWEST_PORT = "net.ipv4.ip_unprivileged_port_start"  # Pod Security allows it at every level
_MANY_FORWARDS = 32


def _lead_service_to_proxy(pod_spec: Json, sidecar: Json) -> None:
    """Unless the pod may want the Service's port for itself, which the proxy would then be holding."""
    if pod_spec.get("hostNetwork") or re.search(rf"\b{proxy.SERVICE_PORT}\b", json.dumps(pod_spec)):
        return
    pod_spec.setdefault("hostAliases", []).append(
        {"ip": proxy.SERVICE_HOST, "hostnames": list(proxy.SERVICE_NAMES)}
    )
    sysctls = pod_spec.setdefault("securityContext", {}).setdefault("sysctls", [])
    sysctls[:] = [one for one in sysctls if one["name"] != _LOWEST_PORT] + [
        {"name": _LOWEST_PORT, "value": "0"}
    ]
    sidecar["args"].append("--as-service")


class KubeletRuntime(Runtime):
    listen = "0.0.0.0"
    loopback = "127.0.0.1"

    def __init__(self, kube: Kube, cluster: ClusterInfo) -> None:
        self.loopback_addresses = [self.loopback]
        self._kube = kube
        self._cluster = cluster
        self._images = cluster.images
        self._forwards: dict[tuple[str, int], PortForward] = {}
        self._forwards_lock = threading.Lock()

    def adapt(
        self, pod_spec: Json, container: Json, sidecar: Json, name: str, component: ComponentSpec
    ) -> None:
        image = self._images[str(component.reference)] if component.is_reference else component.image
        if image:
            container |= {"image": image, "imagePullPolicy": "IfNotPresent"}
        if not container.get("image"):
            raise HarnessError(
                f"component {name} has no `image`; give one, or on Linux use --spur-cluster local"
            )
        no_proxy.add_loopback(container, self.loopback)
        _lead_service_to_proxy(pod_spec, sidecar)
        if self._cluster.can_load_images and not component.is_reference:
            self._load_images([*pod_spec["initContainers"], *pod_spec["containers"]], sidecar)
        sidecar |= {"image": self._images["proxy"], "imagePullPolicy": "IfNotPresent"}

        # The proxy restarts the component by signal, which takes the same user or the right to kill.
        if pod_spec.get("hostPID"):
            raise HarnessError(
                f"the proxy cannot tell the processes of {name} apart under hostPID; "
                "remove that, or on Linux use --spur-cluster local"
            )
        pod_spec["shareProcessNamespace"] = True
        user = self._settle_user(pod_spec, container)
        sidecar["securityContext"] |= {"runAsUser": user, "runAsNonRoot": bool(user)}
        if not user:
            sidecar["securityContext"]["capabilities"]["add"] = ["KILL", "DAC_OVERRIDE"]

        nodes = pod_spec.setdefault("affinity", {}).setdefault("nodeAffinity", {})
        required = nodes.setdefault(
            "requiredDuringSchedulingIgnoredDuringExecution", {"nodeSelectorTerms": [{}]}
        )
        for term in required["nodeSelectorTerms"]:
            term.setdefault("matchExpressions", []).append({"key": SIMULATED, "operator": "DoesNotExist"})

    def _load_images(self, containers: list[Json], sidecar: Json) -> None:
        vendors = [each for each in containers if each is not sidecar]
        loading.load(self._cluster, *(each["image"] for each in vendors))
        loaded = loading.loaded(self._cluster)
        for each in vendors:
            if each["image"] in loaded:  # or the tag `latest` would send the kubelet to a registry
                each["imagePullPolicy"] = "IfNotPresent"

    def _settle_user(self, pod_spec: Json, container: Json) -> int:
        """The container's user. 0 stands also for one that is not known, in a pod that may run as root."""
        security = pod_spec.get("securityContext", {}) | container.get("securityContext", {})
        if "runAsUser" in security or not security.get("runAsNonRoot"):
            return int(security.get("runAsUser", 0))
        user = engine.image_user(container["image"]) if self._cluster.can_load_images else None
        if user is None:
            container.setdefault("securityContext", {})["runAsUser"] = _USUAL_USER
        return user or _USUAL_USER  # the kubelet refuses an image whose user is root, and says why

    def job_image(self) -> str:
        return self._images["proxy"]

    def worker_nodes(self) -> list[str]:
        real = self._kube.nodes.list(labels=f"!{SIMULATED}")
        return [name_of(node) for node in real if is_true(node, "Ready") and not node["spec"].get("taints")]

    def address(self, pod: Json, port: int) -> tuple[str, int]:
        key = pod["metadata"]["uid"], port
        with self._forwards_lock:
            if key not in self._forwards:
                if len(self._forwards) >= _MANY_FORWARDS:
                    self._close_forwards_of_gone_pods()
                self._forwards[key] = PortForward(self._kube, pod, port)
            return self._forwards[key].address

    def _close_forwards_of_gone_pods(self) -> None:
        """Each holds a listener, and macOS allows a process 256 open files."""
        namespaces = {forward.namespace for forward in self._forwards.values()}
        present = {
            pod["metadata"]["uid"] for namespace in namespaces for pod in self._kube.pods.list(namespace)
        }
        for uid, port in list(self._forwards):
            if uid not in present:
                self._forwards.pop((uid, port)).close()

    def log(self, pod: Json, container: str) -> str:
        def read(previous: str) -> str:
            path = self._kube.pods.path(pod["metadata"]["namespace"], name_of(pod), "log")
            limits: Json = {"tailLines": 5000, "limitBytes": LOG_LIMIT}
            try:
                text = self._kube.text(path, container=container, previous=previous, **limits)
            except ApiError:  # not started yet, never restarted, or gone
                return ""
            # For a container that it has removed, the kubelet answers 200 with this in place of the log.
            return "" if text.startswith("unable to retrieve container logs for ") else text

        return read("true") + read("")

    def identify(self, pod: Json, container: str) -> tuple[str | None, str | None]:
        status: Json = next(
            (one for one in pod["status"].get("containerStatuses", []) if one["name"] == container), {}
        )
        image = next(spec["image"] for spec in pod["spec"]["containers"] if spec["name"] == container)
        # For a loaded image, containerd may give the digest of the archive, which differs between runs.
        loaded = loading.loaded(self._cluster) if self._cluster.can_load_images else {}
        return image, loaded.get(image) or status.get("imageID", "").rpartition("@")[2] or None

    def pids(self, pod: Json, container: str) -> None:
        return None

    def signal(self, pod: Json, container: str, number: int, through_proxy: Callable[[], object]) -> None:
        through_proxy()

    def check(self) -> None:
        """Nothing of this runtime runs in the harness but port-forwards, whose users notice a break."""

    def close(self) -> None:
        for forward in self._forwards.values():
            forward.close()
