"""What a Site is made of."""

import hashlib

from pytest_spurconform.reference.common.kube import Json, Resource, key_of

SITES = Resource("reference.spurconform.io/v1", "sites")
CONFIG_MAPS = Resource("v1", "configmaps")
DEPLOYMENTS = Resource("apps/v1", "deployments")
SITE_UID = "reference.spurconform.io/site"  # a label
SITE_KEY = "reference.spurconform.io/site-name"  # an annotation
Child = tuple[Resource, Json]


def revision(site: Json) -> str:
    """Pods roll when it changes."""
    return hashlib.sha256(site["spec"]["text"].encode()).hexdigest()[:8]


def entry_name(site: Json) -> str:
    return ".".join(key_of(site))


def is_of(child: Json, site: Json) -> bool:
    """By uid, since a cached Site may have been replaced by a namesake."""
    return bool(child["metadata"].get("labels", {}).get(SITE_UID) == site["metadata"]["uid"])


def wanted(site: Json, home: str) -> list[Child]:
    """The entry is in the operator's own namespace, where no owner can reach, and so needs a finalizer."""
    namespace, name = key_of(site)
    page = _metadata(site, namespace, name) | {"data": {"text": site["spec"]["text"]}}
    entry = _metadata(site, home, entry_name(site)) | {"data": {"site": f"{namespace}/{name}"}}
    template = {
        "metadata": {"labels": {"site": name}, "annotations": {"revision": revision(site)}},
        "spec": {"containers": [{"name": "server", "image": "site-server"}]},
    }
    spec = {
        "replicas": site["spec"]["replicas"],
        "selector": {"matchLabels": {"site": name}},
        "template": template,
    }
    return [
        (CONFIG_MAPS, page),
        (DEPLOYMENTS, _metadata(site, namespace, name) | {"spec": spec}),
        (CONFIG_MAPS, entry),
    ]


def covers(present: object, wanted: object) -> bool:
    """The API server adds defaults, which are no difference."""
    if isinstance(present, dict) and isinstance(wanted, dict):
        return all(covers(present.get(key), value) for key, value in wanted.items())
    if isinstance(present, list) and isinstance(wanted, list):
        return len(present) == len(wanted) and all(map(covers, present, wanted))
    return present == wanted


def _metadata(site: Json, namespace: str, name: str) -> Json:
    labels = {SITE_UID: site["metadata"]["uid"]}
    annotations = {SITE_KEY: "/".join(key_of(site))}
    return {"metadata": {"namespace": namespace, "name": name, "labels": labels, "annotations": annotations}}
