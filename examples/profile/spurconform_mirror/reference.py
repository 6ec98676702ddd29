"""A correct build of the contract, unless SPURCONFORM_MUTANT names a fault."""

import os
from typing import Any

from kubernetes import client, config, watch

LABEL = "example.com/mirror"


def original_for(changed: Any) -> str:
    """A change to a copy is a reason to look at its original too."""
    return str(changed.metadata.name.removesuffix("-copy"))


def only_itself(changed: Any) -> str:
    return str(changed.metadata.name)


def mirror(api: Any, namespace: str, name: str) -> None:
    try:
        original = api.read_namespaced_config_map(name, namespace)
        if LABEL in (original.metadata.labels or {}):
            api.create_namespaced_config_map(namespace, {"metadata": {"name": f"{name}-copy"}})
    except client.ApiException as error:
        if error.status not in (403, 404, 409):  # its namespace is going, it has gone, or its copy is there
            raise


if __name__ == "__main__":
    subject_of = {"ignores-lost-copies": only_itself}.get(
        os.environ.get("SPURCONFORM_MUTANT", ""), original_for
    )
    config.load_kube_config()
    core = client.CoreV1Api()
    for event in watch.Watch().stream(core.list_config_map_for_all_namespaces):
        mirror(core, event["object"].metadata.namespace, subject_of(event["object"]))
