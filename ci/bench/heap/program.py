"""An operator that gives each Heap as many ConfigMaps as its spec asks for."""

from kubernetes import client, config, watch

KIND = ("bench.test", "v1")
config.load_kube_config()
core, custom = client.CoreV1Api(), client.CustomObjectsApi()
for event in watch.Watch().stream(custom.list_cluster_custom_object, *KIND, "heaps"):
    heap = event["object"]
    if event["type"] != "ADDED":
        continue
    namespace, name, uid = (heap["metadata"][key] for key in ("namespace", "name", "uid"))
    owner = {"apiVersion": heap["apiVersion"], "kind": "Heap", "name": name, "uid": uid}
    for number in range(heap["spec"]["children"]):
        metadata = {"name": f"{name}-{number}", "ownerReferences": [owner]}
        core.create_namespaced_config_map(namespace, {"metadata": metadata, "data": {"number": str(number)}})
    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    custom.patch_namespaced_custom_object_status(*KIND, namespace, "heaps", name, ready)
