"""An end-to-end test that knows nothing of the sweep, uses fixed names and leaves its objects behind."""

import time

from kubernetes import client, config

config.load_kube_config()
api = client.CoreV1Api()
assert api.list_node().items, "a cluster has Nodes"
metadata = {"name": "note", "labels": {"copied": "yes"}}
api.create_namespaced_config_map("default", {"metadata": metadata, "data": {"text": "hello"}})
while not api.list_namespaced_secret("default").items:
    time.sleep(0.1)
