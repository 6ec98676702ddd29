"""A kopf operator that keeps a ConfigMap with the text of each Note."""

import os

import kopf
from kubernetes.client import CoreV1Api  # slow to load, so not left to the first handler
from kubernetes.client.exceptions import ApiException

NOTES = ("example.spurconform.io", "v1", "notes")


@kopf.on.startup()
def configure(settings, **_):
    """With no BACKOFF, all is as kopf ships it."""
    if "BACKOFF" in os.environ:
        seconds = float(os.environ["BACKOFF"])
        settings.execution.default_backoff = seconds  # after a handler raises
        settings.networking.error_backoffs = [seconds] * 50


@kopf.on.login()
def login(**arguments):
    return kopf.login_via_client(**arguments)


@kopf.on.resume(*NOTES)
@kopf.on.create(*NOTES)
@kopf.on.update(*NOTES)
def publish(name, namespace, uid, spec, patch, **_):
    """Safe to repeat: a lost reply or a crash may hide that an earlier attempt worked."""
    api = CoreV1Api()
    data = {"text": spec["text"]}
    try:
        config_map = api.read_namespaced_config_map(name, namespace)
    except ApiException as error:
        if error.status != 404:
            raise
        new = {"metadata": {"name": name}, "data": data}
        kopf.append_owner_reference(new)
        api.create_namespaced_config_map(namespace, new)
    else:
        if any(owner.uid != uid for owner in config_map.metadata.owner_references or []):
            raise kopf.TemporaryError("an earlier Note's ConfigMap has yet to go", delay=2)
        if config_map.data != data:
            config_map.data = data
            api.replace_namespaced_config_map(name, namespace, config_map)
    patch.status["published"] = spec["text"]
