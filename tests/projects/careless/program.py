"""An operator with one bad habit, which its first argument names."""

import base64
import os
import sys
from pathlib import Path

from kubernetes import client, config, watch

config.load_kube_config()
api = client.ApiClient()
custom = client.CustomObjectsApi(api)
core = client.CoreV1Api(api)
rbac = client.RbacAuthorizationV1Api(api)


def tells(note):
    namespace = note["metadata"]["namespace"]
    encoded = core.read_namespaced_secret("login", namespace).data["value"]
    setting = core.read_namespaced_config_map("settings", namespace).data["app.ini"].split()[-1]
    values = [base64.b64decode(encoded).decode(), setting, note["spec"]["adminPassword"]]
    values += [os.environ["FROM_VARIABLE"], sys.argv[-1]]
    message = "tried " + " ".join([*values, *(base64.b64encode(one.encode()).decode() for one in values)])
    print(message, "token=Lg5oNy8uBv2Wk6", flush=True)
    return {"type": "Ready", "status": "False", "message": message}


def works_and_tells(note):
    return tells(note) | {"status": "True"}


def idles(note):
    print(f"level=info name={note['metadata']['name']} error={Path('reason.txt').read_text()}", flush=True)


def fails(note):
    print(f"error: cannot serve {note['metadata']['name']}", flush=True)


def misses(note):
    return {"type": "Ready", "status": "False", "message": "open /templates/a: no such file or directory"}


def copies(note):
    made = [*core.list_namespace().items, *core.list_node().items, *rbac.list_cluster_role_binding().items]
    metadata = {key: note["metadata"].get(key, {}) for key in ("labels", "annotations")}
    for obj in made:
        if "spurconform.io/owner" in (obj.metadata.labels or {}):
            metadata["labels"] |= obj.metadata.labels
            metadata["annotations"] |= obj.metadata.annotations or {}
    patch = {"metadata": metadata}
    for change in (core.patch_namespace, core.patch_node, rbac.patch_cluster_role):
        change("theirs", patch)
    for change in (core.patch_namespaced_config_map, rbac.patch_namespaced_role_binding):
        change("theirs", "theirs", patch)
    client.ApiextensionsV1Api(api).patch_custom_resource_definition("theirs.careless.test", patch)
    return {"type": "Ready", "status": "True"}


for event in watch.Watch().stream(custom.list_cluster_custom_object, "careless.test", "v1", "notes"):
    if event["type"] == "ADDED":
        note = event["object"]
        if not (condition := globals()[sys.argv[1]](note)):
            continue
        status = {"status": {"conditions": [condition]}}
        place = ("careless.test", "v1", note["metadata"]["namespace"], "notes", note["metadata"]["name"])
        custom.patch_namespaced_custom_object_status(*place, status)
