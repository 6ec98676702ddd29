"""Proof that a run made an object, which outlasts the run and does not hold for a copy.

Operators hand labels and annotations on to other objects. So the mark is a digest of the object's own identity.
"""

import hashlib

from pytest_spurconform.cluster.info import OWNER
from pytest_spurconform.kube.client import Json


def marked(obj: Json) -> Json:
    """For an object that has its `OWNER` label, and a namespace only if its kind does."""
    annotations = (obj["metadata"].get("annotations") or {}) | {_mark(obj): ""}
    return obj | {"metadata": obj["metadata"] | {"annotations": annotations}}


def is_marked(obj: Json) -> bool:
    return _mark(obj) in (obj["metadata"].get("annotations") or {})


def _mark(obj: Json) -> str:
    """A key and not a value, so that a copied mark cannot overwrite the true one."""
    metadata = obj["metadata"]
    owner = (metadata.get("labels") or {}).get(OWNER)
    identity = f"{owner}/{obj['kind']}/{metadata.get('namespace', '')}/{metadata.get('name')}"
    return f"spurconform.io/made-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
