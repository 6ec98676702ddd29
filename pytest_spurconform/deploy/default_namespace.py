"""`kubectl apply` puts an object with no namespace into `default`. Where we put it elsewhere, references follow."""

from collections.abc import Iterable, Mapping

from pytest_spurconform.deploy import certificates, manifests
from pytest_spurconform.kube.client import Json


def follow(objects: Iterable[Json], moved: Mapping[str, str]) -> None:
    """`moved` gives the new namespace of each such object, by Kind/name."""
    for obj in objects:
        if obj["kind"] in ("RoleBinding", "ClusterRoleBinding"):
            for subject in obj.get("subjects") or []:
                _follow_reference(subject, subject.get("kind"), moved)
        for config in certificates.client_configs(obj):
            _follow_reference(config.get("service", {}), "Service", moved)
        namespace, _, name = manifests.annotation(obj, certificates.INJECT_FROM).partition("/")
        if namespace == "default" and f"Certificate/{name}" in moved:
            obj["metadata"]["annotations"][certificates.INJECT_FROM] = (
                f"{moved[f'Certificate/{name}']}/{name}"
            )
        if obj["kind"] == "Certificate" and "dnsNames" in obj.get("spec", {}):
            obj["spec"]["dnsNames"] = [_host(host, moved) for host in obj["spec"]["dnsNames"]]


def _follow_reference(reference: Json, kind: str | None, moved: Mapping[str, str]) -> None:
    if reference.get("namespace") == "default":
        reference["namespace"] = moved.get(f"{kind}/{reference.get('name')}", "default")


def _host(host: str, moved: Mapping[str, str]) -> str:
    service, *rest = host.split(".")
    if rest[:1] == ["default"]:
        rest[0] = moved.get(f"Service/{service}", "default")
    return ".".join([service, *rest])
