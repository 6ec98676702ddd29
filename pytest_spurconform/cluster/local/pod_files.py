"""What a container would see, for a process: its volumes as folders, its environment and its arguments."""

import base64
import contextlib
import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from pytest_spurconform.cluster.local import isolation, service_variables, volumes
from pytest_spurconform.cluster.runtime import POD_IP
from pytest_spurconform.kube.client import Json, Kube, containers_of, name_of

ALLOCATABLE = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "256Gi", "pods": "250"}
_INHERITED = ("LANG", *isolation.SEARCH_PATHS)
_FILLED = {"configMap", "secret", "projected", "downwardAPI"}


def expand(text: str, env: Mapping[str, str]) -> str:
    """Kubernetes' `$(NAME)`: `$$` escapes, and an unknown name stays as it is."""
    return re.sub(r"\$\$|\$\(([^)]+)\)", lambda found: env.get(found[1], found[0]) if found[1] else "$", text)


def relocate(text: str, mounts: Mapping[str, Path]) -> str:
    """Points every path under a mount at the folder that stands in for it."""
    if not mounts:
        return text
    longest_first = "|".join(map(re.escape, sorted(mounts, key=len, reverse=True)))
    return re.sub(rf"(?<![\w/.+-])({longest_first})(?![\w.+-])", lambda found: str(mounts[found[1]]), text)


def resource_value(container: Json, reference: Json) -> str:
    """A `resourceFieldRef`: rounded up, and the Node's whole where there is no limit."""
    from kubernetes.utils import parse_quantity  # slow to import

    section, _, resource = reference["resource"].partition(".")
    fallback = ALLOCATABLE.get(resource, 0) if section == "limits" else 0
    amount = container.get("resources", {}).get(section, {}).get(resource, fallback)
    return str(math.ceil(parse_quantity(amount) / (parse_quantity(reference.get("divisor", 1)) or 1)))


class PodFiles:
    """`mounted` names the containers that have volumes at their real paths. Others' paths are rewritten."""

    def __init__(self, kube: Kube, pod: Json, ip: str, folder: Path, mounted: Sequence[str]) -> None:
        self.folder = folder
        self.home = folder / "home"
        self._kube = kube
        self._pod = pod
        self._ip = ip
        self._mounted = mounted
        self._namespace = pod["metadata"]["namespace"]
        self._containers = {each["name"]: each for each in containers_of(pod["spec"])}
        self._folders: dict[str, Path] = {}
        self._written: dict[str, dict[str, volumes.File]] = {}
        self._tokens: dict[str, bytes] = {}
        self._sources: set[tuple[str, str]] = set()

    def create_volumes(self) -> None:
        self._written = {}
        self.home.mkdir(parents=True)
        for volume in self._pod["spec"].get("volumes", []):
            self._folders[volume["name"]] = self._folder_of(volume)
            self._folders[volume["name"]].mkdir(parents=True, exist_ok=True)
        for volume in self._filled_volumes():
            self._fill(volume)

    def reads(self, obj: Json) -> bool:
        return (
            obj["metadata"]["namespace"] == self._namespace and (obj["kind"], name_of(obj)) in self._sources
        )

    def refresh_volumes(self) -> None:
        for volume in self._filled_volumes():
            with contextlib.suppress(FileNotFoundError):  # as on a kubelet, the last files stay
                self._fill(volume)

    def image_environment(self, container: Json) -> dict[str, str]:
        """What an image and a container runtime would add, and so `$(NAME)` does not see."""
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env |= {"HOME": str(self.home), "HOSTNAME": name_of(self._pod)}
        if not self._has_own_tmp(container):
            env["TMPDIR"] = str(self.home)
        return env

    def environment(self, container: Json) -> dict[str, str]:
        """What a kubelet would give it."""
        server = urlsplit(self._kube.configuration.host)
        env = {POD_IP: self._ip}
        if self._pod["spec"].get("enableServiceLinks"):
            env |= service_variables.of(self._kube.resource("v1", "Service").list(self._namespace))
        env["KUBERNETES_SERVICE_HOST"] = str(server.hostname)
        env["KUBERNETES_SERVICE_PORT"] = str(server.port)
        for source in container.get("envFrom", []):
            kind = "Secret" if "secretRef" in source else "ConfigMap"
            data = self._data(kind, source.get("secretRef") or source["configMapRef"])
            env |= {source.get("prefix", "") + name: value.decode() for name, value in data.items()}
        for variable in container.get("env", []):
            source = variable.get("valueFrom")
            if source is None:
                env[variable["name"]] = self.resolve(variable.get("value", ""), container, env)
            elif reference := source.get("secretKeyRef") or source.get("configMapKeyRef"):
                kind = "Secret" if "secretKeyRef" in source else "ConfigMap"
                for value in self._data(kind, reference, [reference["key"]]).values():
                    env[variable["name"]] = value.decode()
            else:
                env[variable["name"]] = self._value(source, container)
        return env

    def resolve(self, text: str, container: Json, env: Mapping[str, str]) -> str:
        """An argument or a variable's value, as the container's process needs it."""
        is_mounted = container["name"] in self._mounted
        return relocate(expand(text, env), {} if is_mounted else self.mounts(container, env))

    def with_address(self, text: str) -> str:
        """Fills in the pod's address where Kubernetes expands no variables."""
        return text.replace(f"$({POD_IP})", self._ip)

    def mounts(self, container: Json, env: Mapping[str, str]) -> dict[str, Path]:
        found = {}
        for mount in container.get("volumeMounts", []):
            part = mount.get("subPath") or expand(mount.get("subPathExpr", ""), env)
            found[f"/{mount['mountPath'].strip('/')}"] = self._folders[mount["name"]] / part
        return found

    def _has_own_tmp(self, container: Json) -> bool:
        """Such a program may find a volume by way of the system's temporary folder."""
        paths = [Path(mount["mountPath"]) for mount in container.get("volumeMounts", [])]
        return container["name"] in self._mounted and any(path.is_relative_to("/tmp") for path in paths)

    def _folder_of(self, volume: Json) -> Path:
        node = self.folder.parent  # what is here outlives the pod
        if "hostPath" in volume:  # the simulated Node's path, and never the host's own
            return node / "host" / os.path.normpath(f"/{volume['hostPath']['path']}").lstrip("/")
        if "persistentVolumeClaim" in volume:
            claim = self._object("PersistentVolumeClaim", volume["persistentVolumeClaim"]["claimName"])
            return node / "claims" / str(claim["metadata"]["uid"])
        return self.folder / "volumes" / str(volume["name"])

    def _filled_volumes(self) -> list[Json]:
        return [volume for volume in self._pod["spec"].get("volumes", []) if volume.keys() & _FILLED]

    def _fill(self, volume: Json) -> None:
        (kind,) = volume.keys() & _FILLED
        files = {}
        for source in volume.get("projected", {}).get("sources", [volume]):
            (settings,) = (value for key, value in source.items() if key != "name")
            modes = {item["path"]: item["mode"] for item in settings.get("items", []) if "mode" in item}
            for name, content in self._contents(source).items():
                mode = modes.get(name, volume[kind].get("defaultMode", 0o644))
                files[name] = volumes.File(self._adapted(content), mode)
        if files != self._written.get(volume["name"]):
            volumes.publish(self._folders[volume["name"]], files)
            self._written[volume["name"]] = files

    def _adapted(self, content: bytes) -> bytes:
        text = self.with_address(content.decode(errors="surrogateescape"))
        mounts: dict[str, Path] = {}
        if not self._mounted:
            for container in self._containers.values():
                mounts |= self.mounts(container, {})
        return relocate(text, mounts).encode(errors="surrogateescape")

    def _value(self, source: Json, container: Json | None = None) -> str:
        if "fieldRef" in source:
            return self._field(source["fieldRef"]["fieldPath"])
        reference = source["resourceFieldRef"]
        return resource_value(
            self._containers.get(reference.get("containerName"), container or {}), reference
        )

    def _field(self, path: str) -> str:
        if path.startswith("status."):
            return self._ip
        section, field, key = re.findall(r"(\w+)\.(\w+)(?:\['(.*)'\])?", path)[0]
        value = self._pod[section].get(field, {})
        if key:
            return str(value.get(key, ""))
        return value if isinstance(value, str) else "\n".join(f'{k}="{v}"' for k, v in sorted(value.items()))

    def _object(self, kind: str, name: str, *, is_optional: bool = False) -> Json:
        self._sources.add((kind, name))
        found = self._kube.resource("v1", kind).get(name, self._namespace)
        if found is None and not is_optional:
            raise FileNotFoundError(f"{kind} {name} does not exist in namespace {self._namespace}")
        return found or {}

    def _data(self, kind: str, reference: Json, keys: Sequence[str] = ()) -> dict[str, bytes]:
        """With `keys`, only those. Each must be there, unless the reference is optional."""
        name = reference.get("name") or reference["secretName"]
        found = self._object(kind, name, is_optional=reference.get("optional", False))
        binary = found.get("data" if kind == "Secret" else "binaryData", {})
        text = {} if kind == "Secret" else found.get("data", {})
        data = {k: base64.b64decode(v) for k, v in binary.items()} | {k: v.encode() for k, v in text.items()}
        missing = [key for key in keys if key not in data]
        if missing and not reference.get("optional"):
            raise FileNotFoundError(f"{kind} {name} in namespace {self._namespace} has no key {missing[0]}")
        return {key: value for key, value in data.items() if key in keys or not keys}

    def _contents(self, source: Json) -> dict[str, bytes]:
        token = source.get("serviceAccountToken")
        if token:
            audience = token.get("audience", "")
            if audience not in self._tokens:
                self._tokens[audience] = self._token(audience)
            return {token["path"]: self._tokens[audience]}
        downward = source.get("downwardAPI")
        if downward:
            return {item["path"]: self._value(item).encode() for item in downward.get("items", [])}
        reference = source.get("secret") or source.get("configMap")
        if not reference:
            return {}
        chosen = reference.get("items", [])
        data = self._data(
            "Secret" if "secret" in source else "ConfigMap", reference, [item["key"] for item in chosen]
        )
        return {item["path"]: data[item["key"]] for item in chosen if item["key"] in data} if chosen else data

    def _token(self, audience: str) -> bytes:
        accounts = self._kube.resource("v1", "ServiceAccount")
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "name": name_of(self._pod),
            "uid": self._pod["metadata"]["uid"],
        }
        audiences = [audience] if audience else []
        request = {"spec": {"audiences": audiences, "expirationSeconds": 86400, "boundObjectRef": pod}}
        path = accounts.path(self._namespace, self._pod["spec"]["serviceAccountName"], "token")
        return str(self._kube.request("POST", path, request)["status"]["token"]).encode()
