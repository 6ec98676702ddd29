"""Adds the proxy and the target's settings to a pod, so that a vendor's manifests need no edit."""

import json
import secrets
from collections.abc import Mapping

import trustme

from pytest_spurconform import proxy
from pytest_spurconform._base.errors import unknown
from pytest_spurconform.cluster import pki
from pytest_spurconform.cluster.runtime import POD_IP, Runtime
from pytest_spurconform.kube.client import Json
from pytest_spurconform.protocol import Contract
from pytest_spurconform.target.schema import ComponentSpec

SIDECAR = "spurconform-proxy"
_IDENTITY = "spurconform-identity"


class SidecarInjector:
    """One deployment's proxy credentials, and the changes to a pod that use them."""

    def __init__(self, runtime: Runtime, contract: Contract | None) -> None:
        self.token = secrets.token_hex(16)
        self._runtime = runtime
        self._contract = contract
        self._authority = trustme.CA()
        self._certificate = pki.issue(self._authority, *runtime.loopback_addresses, *proxy.SERVICE_NAMES)

    def objects(self, name: str, namespace: str) -> list[Json]:
        """What a pod's new volumes hold. All that is in the Secret gets redacted, so the rest stays out of it."""
        server = f"https://{self._runtime.loopback}:{proxy.API_PORT}"
        placeholder = secrets.token_hex(16)
        user = {"tokenFile": f"{proxy.ACCOUNT}/token", "token": placeholder}
        kubeconfig = pki.kubeconfig(server, self._authority, user, namespace)
        private = {"tls.pem": self._certificate, "token": self.token.encode()}
        public = {
            "protocol.pb": self._contract.descriptor_set if self._contract else b"",
            "placeholder": placeholder.encode(),
            "ca.crt": self._authority.cert_pem.bytes(),
            "kubeconfig": json.dumps(kubeconfig).encode(),
        }
        common = {"apiVersion": "v1", "metadata": {"name": f"{SIDECAR}-{name}", "namespace": namespace}}
        return [
            common | {"kind": "Secret", "data": _encoded(private)},
            common | {"kind": "ConfigMap", "binaryData": _encoded(public)},
        ]

    def inject(
        self, pod_spec: Json, container: Json, name: str, component: ComponentSpec, routes: Mapping[str, int]
    ) -> None:
        if component.args is not None:
            container["args"] = list(component.args)
        if component.extra_args:
            container["args"] = [*container.get("args", []), *component.extra_args]
        ours = {
            "KUBECONFIG": f"{proxy.ACCOUNT}/kubeconfig",
            "KUBERNETES_SERVICE_HOST": self._runtime.loopback,
            "KUBERNETES_SERVICE_PORT": str(proxy.API_PORT),
        }
        container["env"] = _environment(ours, container.get("env", []), component.env)

        scratch = {volume["name"] for volume in pod_spec.get("volumes", []) if _is_empty_dir(volume)}
        scratch |= _host_volumes(pod_spec, container, name, component)
        mounts = [mount for mount in container.get("volumeMounts", []) if mount["mountPath"] != proxy.ACCOUNT]
        shared = {mount["name"]: f"/volumes/{mount['name']}" for mount in mounts if mount["name"] in scratch}
        container["volumeMounts"] = [*mounts, _mount(_IDENTITY, proxy.ACCOUNT)]
        pod_spec.setdefault("volumes", []).extend(_volumes(f"{SIDECAR}-{name}"))

        sidecar = self._sidecar(routes, shared)
        pod_spec.setdefault("initContainers", []).insert(0, sidecar)
        self._runtime.adapt(pod_spec, container, sidecar, name, component)

    def _sidecar(self, routes: Mapping[str, int], shared: Mapping[str, str]) -> Json:
        settings = {
            "loopback": self._runtime.loopback,
            "listen": self._runtime.listen,
            "secrets": proxy.SECRETS,
            "routes": json.dumps(routes),
            "volumes": json.dumps(shared),
        }
        return {
            "name": SIDECAR,
            "restartPolicy": "Always",  # a native sidecar: up before the component, and until after it
            "command": ["python", "-m", proxy.__name__],
            "args": [f"--{flag}={value}" for flag, value in settings.items()],
            # It trusts one authority, and loading the system's is a quarter of its start.
            "env": [_pod_ip(), {"name": "SSL_CERT_FILE", "value": "/dev/null"}],
            "volumeMounts": [
                _mount(SIDECAR, proxy.SECRETS),
                *({"name": volume, "mountPath": path} for volume, path in shared.items()),
            ],
            "securityContext": {  # what Pod Security's `restricted` asks for
                "runAsNonRoot": True,
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "startupProbe": {
                "tcpSocket": {"port": proxy.READY_PORT},
                "periodSeconds": 1,
                "failureThreshold": 60,
            },
        }


def _environment(ours: Mapping[str, str], vendors: list[Json], targets: Mapping[str, str]) -> list[Json]:
    """`$(NAME)` sees only earlier variables, so ours come first, and the target's keep the place of any they replace."""
    env = [_pod_ip(), *({"name": name, "value": value} for name, value in ours.items())]
    env += [variable for variable in vendors if variable["name"] not in ours]
    given = {name: {"name": name, "value": value} for name, value in targets.items()}
    present = {variable["name"] for variable in env}
    added = [variable for name, variable in given.items() if name not in present]
    return [given.get(variable["name"], variable) for variable in env] + added


def _is_empty_dir(volume: Json) -> bool:
    return volume.keys() <= {"name", "emptyDir"}  # a volume with no source is one too


def _host_volumes(pod_spec: Json, container: Json, name: str, component: ComponentSpec) -> set[str]:
    """Only those that the target names, since the component itself may have no right to write them."""
    mounted = {mount["name"] for mount in container.get("volumeMounts", [])}
    known = [
        one["name"] for one in pod_spec.get("volumes", []) if "hostPath" in one and one["name"] in mounted
    ]
    for volume in component.host_volumes:
        if volume not in known:
            raise unknown(f"hostPath volume in `hostVolumes` of {name}", volume, known)
    return set(component.host_volumes)


def _pod_ip() -> Json:
    return {"name": POD_IP, "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}


def _mount(volume: str, path: str) -> Json:
    return {"name": volume, "mountPath": path, "readOnly": True}


def _encoded(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: pki.encode(content) for name, content in files.items()}


def _volumes(name: str) -> list[Json]:
    def items(kind: str, *keys: str) -> Json:
        return {kind: {"name": name, "items": [{"key": key, "path": key} for key in keys]}}

    namespace = {"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}
    cluster_authority = {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "cluster-ca.crt"}]}
    # The component keeps its own token, and trusts the proxy in place of the API server.
    identity: list[Json] = [
        {"serviceAccountToken": {"path": "token"}},
        {"downwardAPI": {"items": [namespace]}},
        items("configMap", "ca.crt", "kubeconfig"),
    ]
    own = [
        items("secret", "tls.pem", "token"),
        items("configMap", "protocol.pb", "placeholder"),
        {"serviceAccountToken": {"path": "pod-token"}},
        {"configMap": cluster_authority},
    ]
    return [
        {"name": _IDENTITY, "projected": {"sources": identity}},
        {"name": SIDECAR, "projected": {"sources": own}},
    ]
