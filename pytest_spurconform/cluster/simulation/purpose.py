"""What a pod's spec tells of the program that would run in it."""

import json

from pytest_spurconform.kube.client import Json, containers_of, name_of

_SIGNS_OF_A_SERVER = ("ports", "readinessProbe", "livenessProbe", "startupProbe")
_REVISION_LABELS = ("pod-template-hash", "controller-revision-hash")
_PROGRAM_FIELDS = ("name", "image", "command", "args", "env", "envFrom", "resources")


def is_meant_to_end(pod: Json) -> bool:
    """Some operators give a server `restartPolicy: Never`, so as to replace it themselves."""
    if any(owner["kind"] == "Job" for owner in pod["metadata"].get("ownerReferences", [])):
        return True
    spec = pod["spec"]
    is_server = any(container.get(sign) for container in spec["containers"] for sign in _SIGNS_OF_A_SERVER)
    return spec.get("restartPolicy", "Always") != "Always" and not is_server


def template_of(pod: Json) -> str:
    """The same for a pod and for one that replaces it unchanged."""
    labels = pod["metadata"].get("labels", {})
    revision = [labels.get(label) for label in _REVISION_LABELS]
    programs = [[each.get(field) for field in _PROGRAM_FIELDS] for each in containers_of(pod["spec"])]
    return json.dumps([revision, programs], sort_keys=True).replace(name_of(pod), "")
