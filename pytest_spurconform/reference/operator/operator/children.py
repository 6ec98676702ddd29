"""What a Site is made of."""

import hashlib
import json
from dataclasses import dataclass, field

from pytest_spurconform.reference.common.kube import PODS, Json, Resource, key_of

SITES = Resource("reference.spurconform.io/v1", "sites")
CONFIG_MAPS = Resource("v1", "configmaps")
DEPLOYMENTS = Resource("apps/v1", "deployments")
SITE_UID = "reference.spurconform.io/site"  # a label
SITE_KEY = "reference.spurconform.io/site-name"  # an annotation
LAST_APPLIED = (
    "reference.spurconform.io/last-applied"  # an annotation, which tells what a later spec has dropped
)
Child = tuple[Resource, Json]


@dataclass(frozen=True)
class Surroundings:
    home: str
    """The operator's own namespace."""
    image: str = ""
    """The operator's own, which every cluster that runs it has."""
    theme: Json = field(default_factory=dict)


def revision(site: Json) -> str:
    """Pods roll when it changes."""
    return hashlib.sha256(site["spec"]["text"].encode()).hexdigest()[:8]


def entry_name(site: Json) -> str:
    return ".".join(key_of(site))


def is_of(child: Json, site: Json) -> bool:
    """By uid, since a cached Site may have been replaced by another of its name."""
    return bool(child["metadata"].get("labels", {}).get(SITE_UID) == site["metadata"]["uid"])


def environment(site: Json) -> list[Json]:
    size = site["spec"].get("cache", {}).get("size")
    return [{"name": "CACHE_SIZE", "value": str(size)}] if size else []


def wanted(site: Json, surroundings: Surroundings) -> list[Child]:
    """The entry is in the operator's own namespace, where no owner can reach, and so needs a finalizer."""
    namespace, name = key_of(site)
    spec = site["spec"]
    server = _container("server", spec.get("image") or surroundings.image)
    template = {
        "metadata": {"labels": {"site": name}, "annotations": {"revision": revision(site)}},
        "spec": {"terminationGracePeriodSeconds": 0, "containers": [server | {"env": environment(site)}]},
    }
    servers = {
        "replicas": spec["replicas"],
        "selector": {"matchLabels": {"site": name}},
        "template": template,
    }
    containers = [_container("indexer", surroundings.image)]
    indexer = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 0, "containers": containers}
    return [
        (CONFIG_MAPS, _child(site, namespace, name, data=surroundings.theme | {"text": spec["text"]})),
        (DEPLOYMENTS, _child(site, namespace, name, spec.get("labels"), spec=servers)),
        *[(PODS, _child(site, namespace, f"{name}-indexer", spec=indexer))] * spec["isIndexed"],
        (
            CONFIG_MAPS,
            _child(site, surroundings.home, entry_name(site), data={"site": f"{namespace}/{name}"}),
        ),
    ]


def covers(present: object, wanted: object) -> bool:
    """The API server adds defaults, and a webhook may add containers. Those are no difference."""
    if isinstance(present, dict) and isinstance(wanted, dict):
        return all(covers(present.get(key), value) for key, value in wanted.items())
    if isinstance(present, list) and isinstance(wanted, list):
        return len(present) >= len(wanted) and all(map(covers, present, wanted))
    return present == wanted or (present is None and wanted == [])


def patch_for(present: Json, wanted: Json) -> Json:
    """It removes what this operator once set and no longer wants, and spares what others have added."""

    def with_removals(before: object, after: Json) -> Json:
        dropped = dict.fromkeys(before) if isinstance(before, dict) else {}
        inner = before if isinstance(before, dict) else {}
        return dropped | {
            key: with_removals(inner.get(key), value) if isinstance(value, dict) else value
            for key, value in after.items()
        }

    return with_removals(
        json.loads(present["metadata"].get("annotations", {}).get(LAST_APPLIED, "{}")), wanted
    )


def _container(name: str, image: str) -> Json:
    command = ["python", "-c", "import signal; signal.pause()"]
    return {"name": name, "image": image, "command": command, "ports": [{"containerPort": 8080}]}


def _child(site: Json, namespace: str, name: str, labels: Json | None = None, **content: Json) -> Json:
    uid = site["metadata"]["uid"]
    metadata: Json = {"namespace": namespace, "name": name, "labels": (labels or {}) | {SITE_UID: uid}}
    if namespace == site["metadata"]["namespace"]:
        owner = {
            "apiVersion": SITES.api_version,
            "kind": "Site",
            "name": site["metadata"]["name"],
            "uid": uid,
        }
        metadata["ownerReferences"] = [owner | {"blockOwnerDeletion": True}]
    applied = json.dumps({"metadata": metadata, **content})
    annotations = {SITE_KEY: "/".join(key_of(site)), LAST_APPLIED: applied}
    return {"metadata": metadata | {"annotations": annotations}, **content}
