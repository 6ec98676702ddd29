"""What a container would see, for a process: its volumes as folders, its environment and its arguments."""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.runtime import POD_IP
from pytest_spurconform.kube.client import Json, Kube, name_of

_VOLUMES = {"name", "emptyDir", "configMap", "secret", "projected", "downwardAPI"}
_REFUSED = {"pod": ("hostAliases", "resourceClaims"), "container": ("lifecycle", "volumeDevices")}
_PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
_INHERITED = ("PATH", "LANG", "LD_LIBRARY_PATH", "PYTHONPATH")


def refuse_unsupported(spec: Json) -> None:
    def unsupported() -> Iterator[str]:
        yield from (field for field in _REFUSED["pod"] if spec.get(field))
        for volume in spec.get("volumes", []):
            yield from (f"volumes.{field}" for field in volume.keys() - _VOLUMES)
        for container in [*spec.get("initContainers", []), *spec["containers"]]:
            yield from (field for field in _REFUSED["container"] if container.get(field))
            for probe in _PROBES:
                yield from (f"{probe}.{way}" for way in container.get(probe, {}).keys() & {"exec", "grpc"})
            for variable in container.get("env", []):
                if "resourceFieldRef" in variable.get("valueFrom", {}):
                    yield "env.valueFrom.resourceFieldRef"

    fields = sorted(set(unsupported()))
    if fields:
        raise HarnessError(
            f"the local cluster cannot run a pod with {', '.join(fields)}; remove it or use --spur-cluster kind"
        )


def expand(text: str, env: Mapping[str, str]) -> str:
    """Kubernetes' `$(NAME)`: `$$` escapes, and an unknown name stays as it is."""
    return re.sub(r"\$\$|\$\(([^)]+)\)", lambda found: env.get(found[1], found[0]) if found[1] else "$", text)


def relocate(text: str, mounts: Mapping[str, Path]) -> str:
    """Points every path under a mount at the folder that stands in for it."""
    if not mounts:
        return text
    longest_first = "|".join(map(re.escape, sorted(mounts, key=len, reverse=True)))
    return re.sub(rf"(?<![\w/.+-])({longest_first})(?![\w.+-])", lambda found: str(mounts[found[1]]), text)


class PodFiles:
    def __init__(self, kube: Kube, pod: Json, ip: str, folder: Path) -> None:
        self.folder = folder
        self._kube = kube
        self._pod = pod
        self._ip = ip
        self._namespace = pod["metadata"]["namespace"]

    def write_volumes(self) -> None:
        spec = self._pod["spec"]
        mounts: dict[str, Path] = {}
        for container in [*spec.get("initContainers", []), *spec["containers"]]:
            mounts |= self._mounts(container)
        (self.folder / "home").mkdir(parents=True)
        for volume in spec.get("volumes", []):
            root = self.folder / "volumes" / volume["name"]
            root.mkdir(parents=True)
            for source in volume.get("projected", {}).get("sources", [volume]):
                for name, content in self._contents(source).items():
                    # A file cannot use the downward API, yet only here does a listener need the pod's address.
                    text = content.decode(errors="surrogateescape").replace(f"$({POD_IP})", self._ip)
                    (root / name).parent.mkdir(parents=True, exist_ok=True)
                    (root / name).write_bytes(relocate(text, mounts).encode(errors="surrogateescape"))

    def environment(self, container: Json) -> dict[str, str]:
        server = urlsplit(self._kube.configuration.host)
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env |= {"HOME": str(self.folder / "home"), "TMPDIR": str(self.folder / "home"), POD_IP: self._ip}
        env |= {"HOSTNAME": name_of(self._pod), "KUBERNETES_SERVICE_HOST": str(server.hostname)}
        env["KUBERNETES_SERVICE_PORT"] = str(server.port)
        for source in container.get("envFrom", []):
            kind = "Secret" if "secretRef" in source else "ConfigMap"
            data = self._data(kind, source.get("secretRef") or source["configMapRef"])
            env |= {source.get("prefix", "") + name: value.decode() for name, value in data.items()}
        for variable in container.get("env", []):
            literal = relocate(expand(variable.get("value", ""), env), self._mounts(container))
            env[variable["name"]] = self._value(variable["valueFrom"]) if "valueFrom" in variable else literal
        return env

    def arguments(self, container: Json, env: Mapping[str, str]) -> list[str]:
        return [
            relocate(expand(argument, env), self._mounts(container)) for argument in container.get("args", [])
        ]

    def _mounts(self, container: Json) -> dict[str, Path]:
        return {
            mount["mountPath"].rstrip("/"): self.folder / "volumes" / mount["name"] / mount.get("subPath", "")
            for mount in container.get("volumeMounts", [])
        }

    def _value(self, source: Json) -> str:
        if "fieldRef" in source:
            return self._field(source["fieldRef"]["fieldPath"])
        reference = source.get("secretKeyRef") or source["configMapKeyRef"]
        data = self._data("Secret" if "secretKeyRef" in source else "ConfigMap", reference)
        return data.get(reference["key"], b"").decode()

    def _field(self, path: str) -> str:
        if path.startswith("status."):
            return self._ip
        section, field, key = re.findall(r"(\w+)\.(\w+)(?:\['(.*)'\])?", path)[0]
        value = self._pod[section].get(field, {})
        if key:
            return str(value.get(key, ""))
        return value if isinstance(value, str) else "\n".join(f'{k}="{v}"' for k, v in sorted(value.items()))

    def _data(self, kind: str, reference: Json) -> dict[str, bytes]:
        name = reference.get("name") or reference["secretName"]
        found = self._kube.resource("v1", kind).get(name, self._namespace)
        if found is None and not reference.get("optional"):
            raise FileNotFoundError(f"{kind} {name} does not exist in namespace {self._namespace}")
        found = found or {}
        binary = found.get("data" if kind == "Secret" else "binaryData", {})
        text = {} if kind == "Secret" else found.get("data", {})
        return {k: base64.b64decode(v) for k, v in binary.items()} | {k: v.encode() for k, v in text.items()}

    def _contents(self, source: Json) -> dict[str, bytes]:
        token = source.get("serviceAccountToken")
        if token:
            return {token["path"]: self._token(token)}
        downward = source.get("downwardAPI")
        if downward:
            return {
                item["path"]: self._field(item["fieldRef"]["fieldPath"]).encode()
                for item in downward["items"]
            }
        reference = source.get("secret") or source.get("configMap")
        if not reference:
            return {}
        data = self._data("Secret" if "secret" in source else "ConfigMap", reference)
        chosen = reference.get("items")
        return {item["path"]: data[item["key"]] for item in chosen if item["key"] in data} if chosen else data

    def _token(self, projection: Json) -> bytes:
        accounts = self._kube.resource("v1", "ServiceAccount")
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "name": name_of(self._pod),
            "uid": self._pod["metadata"]["uid"],
        }
        audiences = [projection["audience"]] if projection.get("audience") else []
        request = {"spec": {"audiences": audiences, "expirationSeconds": 86400, "boundObjectRef": pod}}
        path = accounts.path(self._namespace, self._pod["spec"]["serviceAccountName"], "token")
        return str(self._kube.request("POST", path, request)["status"]["token"]).encode()
