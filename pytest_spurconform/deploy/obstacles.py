"""What a bundle's manifests show would keep its components from starting, or its webhooks from answering."""

from collections.abc import Iterator

from pytest_spurconform import proxy
from pytest_spurconform.deploy import certificates, charts, manifests
from pytest_spurconform.deploy.bundle import Bundle
from pytest_spurconform.deploy.manifests import title_of
from pytest_spurconform.deploy.served_apis import ServedApis
from pytest_spurconform.deploy.sidecar import SIDECAR
from pytest_spurconform.kube.client import Json, containers_of, name_of

_PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
_PROXY_PORTS = (proxy.API_PORT, proxy.CONTROL_PORT, proxy.READY_PORT)
_API_VERSIONS = {"PriorityClass": "scheduling.k8s.io/v1", "RuntimeClass": "node.k8s.io/v1"}
_IN_EVERY_CLUSTER = (
    "ServiceAccount/default",
    "ConfigMap/kube-root-ca.crt",
    "PriorityClass/system-cluster-critical",
    "PriorityClass/system-node-critical",
)
_Need = tuple[str, str, list[str]]  # a kind, a name, and the keys that the object must have


class Obstacles:
    def __init__(self, bundle: Bundle, apis: ServedApis, *, runs_containers: bool) -> None:
        self._bundle = bundle
        self._apis = apis
        self._runs_containers = runs_containers

    def of_component(self, name: str) -> Iterator[str]:
        workload = self._bundle.workloads[name]
        pod_spec = manifests.pod_spec_of(workload)
        if not _selects(workload["spec"].get("selector", {}).get("matchLabels", {}), workload):
            yield f"the selector of {title_of(workload)} does not match its pods' labels; make them agree"
        volumes = [*pod_spec.get("volumes", []), *_claim_templates(workload)]
        for container in containers_of(pod_spec):
            yield from _container_faults(container, {volume["name"] for volume in volumes})
        if self._bundle.is_whole:
            for need in _needs(pod_spec):
                yield from self._unmet(need, workload["metadata"]["namespace"])

    def of_webhooks(self) -> Iterator[str]:
        for obj in self._bundle.objects if self._bundle.is_whole else []:
            for config in certificates.client_configs(obj):
                if "service" in config:
                    yield from self._unreachable(obj, config["service"])

    def _find(self, kind: str, name: str, namespace: str) -> Json | None:
        for obj in self._bundle.objects:
            is_in_reach = kind in _API_VERSIONS or obj["metadata"].get("namespace") == namespace
            if title_of(obj) == f"{kind}/{name}" and is_in_reach:
                return obj
        return None

    def _unmet(self, need: _Need, namespace: str) -> Iterator[str]:
        kind, name, keys = need
        found = self._find(kind, name, namespace)
        if found:
            held = {key for field in ("data", "stringData", "binaryData") for key in found.get(field) or {}}
            for key in sorted(set(keys) - held) if held else []:  # an empty one is there to be filled
                yield f"its pod needs the key {key} of {kind}/{name}, which has none such; add it"
        elif not self._comes_from_elsewhere(kind, name, namespace):
            yield f"its pod needs {kind}/{name}, which nothing makes; add it to `manifests`"

    def _comes_from_elsewhere(self, kind: str, name: str, namespace: str) -> bool:
        if f"{kind}/{name}" in _IN_EVERY_CLUSTER or name.startswith(SIDECAR):
            return True
        if kind in ("Secret", "ConfigMap"):
            for obj in self._bundle.objects:
                is_its_certificate = obj["kind"] == "Certificate" and obj["spec"]["secretName"] == name
                if is_its_certificate or charts.is_hook_to_run(obj):
                    return True
        return self._apis.holds(_API_VERSIONS.get(kind, "v1"), kind, name, namespace)

    def _unreachable(self, obj: Json, reference: Json) -> Iterator[str]:
        name = reference["name"]
        namespace = reference.get("namespace", "")
        calls = f"{title_of(obj)} calls Service {namespace}/{name}"
        service = self._find("Service", name, namespace)
        if service is None:
            if not self._apis.holds("v1", "Service", name, namespace):
                yield f"{calls}, which nothing makes; add it to `manifests`, or correct the name"
            return
        selector = service.get("spec", {}).get("selector")
        runnable = self._bundle.objects if self._runs_containers else self._bundle.workloads.values()
        neighbours = [one for one in runnable if one["metadata"].get("namespace") == namespace]
        if selector and not any(_selects(selector, one) for one in neighbours):
            yield (
                f"{calls}, behind which nothing would run; add a component whose `workload` serves it, "
                f"or write `omit: [{title_of(obj)}]`"
            )


def _selects(selector: Json, workload: Json) -> bool:
    template = (workload.get("spec") or {}).get("template") or workload
    return bool(selector.items() <= template.get("metadata", {}).get("labels", {}).items())


def _claim_templates(workload: Json) -> list[Json]:
    return [{"name": name_of(claim)} for claim in workload["spec"].get("volumeClaimTemplates", [])]


def _container_faults(container: Json, volumes: set[str]) -> Iterator[str]:
    subject = f"container {container['name']}"
    ports = container.get("ports", [])
    for mount in container.get("volumeMounts", []):
        if mount["name"] not in volumes:
            yield f"{subject} mounts the volume {mount['name']}, which its pod lacks; add it"
    for port in ports:
        if port["containerPort"] in _PROXY_PORTS:
            yield f"{subject} uses port {port['containerPort']}, which the proxy needs; choose another"
    for probe in _PROBES:
        way = container.get(probe, {})
        port = (way.get("httpGet") or way.get("tcpSocket") or {}).get("port")
        if isinstance(port, str) and port not in [one.get("name") for one in ports]:
            yield f"the {probe} of {subject} asks the port {port}, which it lacks; name one of its ports so"
    for value in [*container.get("args", []), *(one.get("value", "") for one in container.get("env", []))]:
        if not isinstance(value, str | None):
            yield f"{subject} has {value} in `args` or `env`, where only text may be; put it in quotes"


def _needs(pod_spec: Json) -> Iterator[_Need]:
    yield (
        "ServiceAccount",
        pod_spec.get("serviceAccountName") or pod_spec.get("serviceAccount") or "default",
        [],
    )
    for kind, field in (("PriorityClass", "priorityClassName"), ("RuntimeClass", "runtimeClassName")):
        if pod_spec.get(field):
            yield kind, pod_spec[field], []
    sources = []
    for volume in pod_spec.get("volumes", []):
        sources += volume.get("projected", {}).get("sources", [volume])
    for container in containers_of(pod_spec):
        sources += container.get("envFrom", [])
        sources += [variable.get("valueFrom", {}) for variable in container.get("env", [])]
    for source in sources:
        yield from _needs_of_source(source)


def _needs_of_source(source: Json) -> Iterator[_Need]:
    for field, reference in source.items():
        if field == "persistentVolumeClaim":
            yield "PersistentVolumeClaim", reference["claimName"], []
        elif field.startswith(("secret", "configMap")) and not reference.get("optional"):
            keys = [item["key"] for item in [reference, *reference.get("items", [])] if "key" in item]
            kind = "Secret" if field.startswith("secret") else "ConfigMap"
            yield kind, reference.get("secretName") or reference["name"], keys
