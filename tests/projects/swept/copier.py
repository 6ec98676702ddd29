"""Keeps a Secret beside each ConfigMap that has the label `copied` and a `text`. $BUG seeds a fault."""

import base64
import json
import os
import time

from kubernetes import client, config

BUG = os.environ["BUG"]
config.load_kube_config()
api = client.CoreV1Api()


def raw(call, *arguments, **options):
    return call(*arguments, **options, _preload_content=False)


def replace_the_copy(source):
    """Trusts its cache, and acts only once the source's annotation says whether there is a copy."""
    metadata = source["metadata"]
    name = metadata["name"]
    namespace = metadata["namespace"]
    text = source.get("data", {}).get("text")
    copies = api.list_namespaced_secret(namespace, field_selector=f"metadata.name={name}").items
    if copies and "annotations" not in metadata:
        time.sleep(0.3)  # the scenario's next edit comes first, unless the sweep waits
        metadata["annotations"] = {"has-copy": "yes"}
        api.replace_namespaced_config_map(name, namespace, source)
    elif text and [base64.b64decode(copy.data["text"]).decode() for copy in copies] != [text]:
        if copies:
            api.delete_namespaced_secret(name, namespace)
        api.create_namespaced_secret(namespace, {"metadata": {"name": name}, "stringData": {"text": text}})
        replace_the_copy(source)


def reconcile(source):
    if BUG == "replaces-the-copy":
        replace_the_copy(source)
        return
    name = source["metadata"]["name"]
    namespace = source["metadata"]["namespace"]
    if BUG != "trusts-its-cache":
        source = json.loads(raw(api.read_namespaced_config_map, name, namespace).data)
    text = source.get("data", {}).get("text")
    copy = {"metadata": {"name": name}, "stringData": {"text": text}}
    exists = api.list_namespaced_secret(namespace, field_selector=f"metadata.name={name}").items
    if BUG == "slow":
        time.sleep(0.3)
    if text and exists:
        api.patch_namespaced_secret(name, namespace, copy)
    elif text:
        api.create_namespaced_secret(namespace, copy)
    elif exists:
        api.delete_namespaced_secret(name, namespace)
    if BUG == "loops":
        time.sleep(0.1)
        api.patch_namespaced_config_map(name, namespace, {"data": {"passed": str(time.time())}})


def follow():
    listing = api.list_config_map_for_all_namespaces
    found = json.loads(raw(listing, label_selector="copied", resource_version="0").data)
    for source in found["items"]:
        reconcile(source)
    version = found["metadata"]["resourceVersion"]
    for event in map(json.loads, raw(listing, label_selector="copied", resource_version=version, watch=True)):
        if event["type"] in ("ADDED", "MODIFIED"):
            reconcile(event["object"])


while True:
    try:
        follow()
    except Exception as error:
        print(repr(error), flush=True)
        time.sleep(0.1)
