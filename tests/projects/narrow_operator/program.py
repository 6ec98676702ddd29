"""Watches the ConfigMaps of its own namespace, and at each one asks for what it may not have."""

import contextlib
import sys

from kubernetes import client, config, watch

config.load_kube_config()
core = client.CoreV1Api()
for event in watch.Watch().stream(core.list_namespaced_config_map, sys.argv[1]):
    with contextlib.suppress(client.ApiException):
        core.list_secret_for_all_namespaces()
    print("saw", event["object"].metadata.name, flush=True)
