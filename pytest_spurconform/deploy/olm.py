"""What Operator Lifecycle Manager would make of a bundle's ClusterServiceVersion."""

import copy
from collections.abc import Iterator
from pathlib import Path

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.kube.client import Json, name_of

CSV = "ClusterServiceVersion"
EXAMPLES = "alm-examples"
_NAMESPACE = "${namespace}"
_RBAC = "rbac.authorization.k8s.io"
_CERT_MANAGER = "cert-manager.io"
_CONFIGURATIONS = {
    "MutatingAdmissionWebhook": "MutatingWebhookConfiguration",
    "ValidatingAdmissionWebhook": "ValidatingWebhookConfiguration",
}
_WEBHOOK_FIELDS = (
    "admissionReviewVersions",
    "failurePolicy",
    "matchPolicy",
    "objectSelector",
    "reinvocationPolicy",
    "rules",
    "sideEffects",
    "timeoutSeconds",
)
# Each volume of the serving certificate, with its mount path and the stem of its two files.
_MOUNTS = {
    "apiservice-cert": ("/apiserver.local.config/certificates", "apiserver"),
    "webhook-cert": ("/tmp/k8s-webhook-server/serving-certs", "tls"),
}


def folder_of(path: Path) -> Path | None:
    """Where the manifests are, if `path` is a bundle or its `manifests`."""
    for folder in (path, path / "manifests"):
        if any(folder.glob("*clusterserviceversion.y*ml")):
            return folder
    is_bundle = (path / "metadata/annotations.yaml").is_file() and (path / "manifests").is_dir()
    return path / "manifests" if is_bundle else None


def is_csv(obj: Json) -> bool:
    return bool(obj["kind"] == CSV and obj["apiVersion"].startswith("operators.coreos.com/"))


def installed(objects: list[Json]) -> list[Json]:
    """The objects, with what each ClusterServiceVersion stands for in its place."""
    others = [obj for obj in objects if not is_csv(obj)]
    made: list[Json] = []
    for csv in filter(is_csv, objects):
        try:
            made += _Installer(copy.deepcopy(csv), others).objects()
        except (KeyError, TypeError, AttributeError) as error:
            raise HarnessError(
                f"{CSV}/{name_of(csv)} lacks a field or has one of the wrong type ({error!r}); "
                "name a generated bundle, and not its template"
            ) from error
    return others + made


class _Installer:
    """Into all namespaces if the bundle supports that, and else into its own."""

    def __init__(self, csv: Json, others: list[Json]) -> None:
        self._name = name_of(csv)
        self._spec = csv["spec"]
        self._strategy = csv["spec"]["install"]["spec"]
        self._others = others
        modes = [mode["type"] for mode in self._spec.get("installModes", []) if mode["supported"]]
        self._is_global = "AllNamespaces" in modes

    def objects(self) -> Iterator[Json]:
        if (self._spec.get("apiservicedefinitions") or {}).get("owned"):
            raise HarnessError(f"{CSV}/{self._name} owns an APIService; name the project's plain manifests")
        yield from self._rbac()
        deployments = {one["name"]: self._deployment(one) for one in self._strategy["deployments"]}
        webhooks = self._spec.get("webhookdefinitions") or []
        for name in dict.fromkeys(webhook["deploymentName"] for webhook in webhooks):
            own = [webhook for webhook in webhooks if webhook["deploymentName"] == name]
            yield from self._serving(deployments[name], own)
        yield from deployments.values()

    def _rbac(self) -> Iterator[Json]:
        accounts = {name_of(obj) for obj in self._others if obj["kind"] == "ServiceAccount"} | {"default"}
        for field in ("permissions", "clusterPermissions"):
            kind = "Role" if field == "permissions" and not self._is_global else "ClusterRole"
            for index, permission in enumerate(self._strategy.get(field) or []):
                account = permission["serviceAccountName"]
                if account not in accounts:
                    accounts.add(account)
                    yield _object("v1", "ServiceAccount", account)
                name = f"{self._name}-{field.lower()}-{index}"
                role = {"apiGroup": _RBAC, "kind": kind, "name": name}
                subject = {"kind": "ServiceAccount", "name": account, "namespace": _NAMESPACE}
                yield _object(f"{_RBAC}/v1", kind, name, rules=permission["rules"])
                yield _object(f"{_RBAC}/v1", f"{kind}Binding", name, roleRef=role, subjects=[subject])

    def _deployment(self, described: Json) -> Json:
        deployment = _object("apps/v1", "Deployment", described["name"], spec=described["spec"])
        deployment["metadata"]["labels"] = described.get("label") or {}
        metadata = described["spec"]["template"].setdefault("metadata", {})
        metadata["annotations"] = (metadata.get("annotations") or {}) | {
            "olm.operatorNamespace": _NAMESPACE,
            "olm.targetNamespaces": "" if self._is_global else _NAMESPACE,
        }
        return deployment

    def _serving(self, deployment: Json, webhooks: list[Json]) -> Iterator[Json]:
        """The certificate is asked of cert-manager, for which the harness stands in."""
        service = f"{name_of(deployment).replace('.', '-')}-service"
        secret = f"{service}-cert"
        _mount(deployment["spec"]["template"]["spec"], secret)
        ports = {}
        trust = {f"{_CERT_MANAGER}/inject-ca-from": f"{_NAMESPACE}/{secret}"}
        for webhook in webhooks:
            port = webhook.get("containerPort") or 443
            ports[port] = {"name": str(port), "port": port, "targetPort": webhook.get("targetPort") or port}
            address = {"name": service, "namespace": _NAMESPACE, "port": port}
            client = {"service": address | {"path": webhook.get("webhookPath") or "/"}}
            if webhook["type"] == "ConversionWebhook":
                self._convert(webhook, client, trust)
            else:
                yield self._configuration(webhook, client, trust)
        selector = deployment["spec"]["selector"]["matchLabels"]
        yield _object("v1", "Service", service, spec={"selector": selector, "ports": list(ports.values())})
        yield _object(f"{_CERT_MANAGER}/v1", "Issuer", secret, spec={"selfSigned": {}})
        hosts = [f"{service}.{_NAMESPACE}", f"{service}.{_NAMESPACE}.svc"]
        request = {"secretName": secret, "dnsNames": hosts, "issuerRef": {"name": secret}}
        yield _object(f"{_CERT_MANAGER}/v1", "Certificate", secret, spec=request)

    def _configuration(self, webhook: Json, client: Json, trust: Json) -> Json:
        entry = {field: webhook[field] for field in _WEBHOOK_FIELDS if field in webhook}
        entry |= {"name": webhook["generateName"], "clientConfig": client}
        if not self._is_global:
            entry["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": _NAMESPACE}}
        kind = _CONFIGURATIONS[webhook["type"]]
        configuration = _object("admissionregistration.k8s.io/v1", kind, entry["name"], webhooks=[entry])
        configuration["metadata"]["annotations"] = dict(trust)
        return configuration

    def _convert(self, webhook: Json, client: Json, trust: Json) -> None:
        for crd in self._others:
            if crd["kind"] == "CustomResourceDefinition" and name_of(crd) in webhook["conversionCRDs"]:
                call = {
                    "clientConfig": client,
                    "conversionReviewVersions": webhook["admissionReviewVersions"],
                }
                crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": copy.deepcopy(call)}
                crd["metadata"].setdefault("annotations", {}).update(trust)


def _mount(pod_spec: Json, secret: str) -> None:
    """In place of a volume of that name, and of whatever is mounted at that path."""
    for name, (path, stem) in _MOUNTS.items():
        items = [{"key": f"tls.{suffix}", "path": f"{stem}.{suffix}"} for suffix in ("crt", "key")]
        volumes = [volume for volume in pod_spec.get("volumes") or [] if volume["name"] != name]
        pod_spec["volumes"] = [*volumes, {"name": name, "secret": {"secretName": secret, "items": items}}]
        for container in pod_spec["containers"]:
            mounts = [
                one for one in container.get("volumeMounts") or [] if one["mountPath"].rstrip("/") != path
            ]
            container["volumeMounts"] = [*mounts, {"name": name, "mountPath": path}]


def _object(api_version: str, kind: str, name: str, **fields: object) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}
