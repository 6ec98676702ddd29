"""Keeps a vendor's manifests away from whatever else lives in the cluster."""

import re
from collections.abc import Collection, Iterable, Mapping

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.kube.client import Json, name_of


def confine_webhooks(configuration: Json, labels: Mapping[str, str], own_groups: Collection[str]) -> None:
    """Has each webhook see only namespaces with our labels, and of objects outside any, only ours."""
    ours = [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]
    confined = []
    for webhook in configuration.get("webhooks", []):
        namespaced = []
        cluster_wide = []
        for rule in webhook.get("rules", []):
            if set(rule.get("apiGroups", [])) <= set(own_groups):
                namespaced.append(rule)
                continue
            if rule.get("scope") != "Cluster":
                namespaced.append(rule | {"scope": "Namespaced"})
            if rule.get("scope") != "Namespaced":
                cluster_wide.append(rule | {"scope": "Cluster"})
        confined.append(_selecting(webhook, "namespaceSelector", ours) | {"rules": namespaced})
        # A namespace selector lets every cluster-scoped object by, so those get a webhook of their own.
        if cluster_wide:
            twin = _selecting(webhook, "objectSelector", ours)
            confined.append(twin | {"name": f"cluster.{webhook['name']}", "rules": cluster_wide})
    configuration["webhooks"] = confined


def _selecting(webhook: Json, field: str, expressions: list[Json]) -> Json:
    selector = webhook.get(field) or {}
    return webhook | {
        field: selector | {"matchExpressions": [*selector.get("matchExpressions", []), *expressions]}
    }


def _repository(image: str) -> str:
    return re.sub(r"^(docker\.io/)?(library/)?|(:[\w.-]+)?(@.*)?$", "", image)


def refuse_second_copy(image: str, pods: Iterable[Json], ours: str) -> None:
    """Two copies of an operator would act on each other's objects. `ours` is a label of our own pods."""
    for pod in pods:
        metadata = pod["metadata"]
        is_control_plane = "kubernetes.io/config.mirror" in metadata.get("annotations", {})
        if (
            is_control_plane
            or ours in metadata.get("labels", {})
            or pod["status"]["phase"] in ("Succeeded", "Failed")
        ):
            continue
        if any(
            _repository(container["image"]) == _repository(image) for container in pod["spec"]["containers"]
        ):
            raise HarnessError(
                f"pod {metadata['namespace']}/{name_of(pod)} already runs {_repository(image)}, and two copies "
                "would disturb each other; remove it, or use a cluster without it"
            )
