"""Fresh certificates and the kubeconfigs that use them."""

import base64
from typing import Any

import trustme


def encode(pem: bytes) -> str:
    return base64.b64encode(pem).decode()


def issue(authority: trustme.CA, *names: str, user: str | None = None, group: str | None = None) -> bytes:
    """A key and its certificate, in one PEM text."""
    leaf = authority.issue_cert(*names, common_name=user, organization_name=group)
    return leaf.cert_chain_pems[0].bytes() + leaf.private_key_pem.bytes()


def kubeconfig(server: str, authority: trustme.CA, user: dict[str, str], namespace: str) -> dict[str, Any]:
    name = "spurconform"
    cluster = {"server": server, "certificate-authority-data": encode(authority.cert_pem.bytes())}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
        "current-context": name,
    }
