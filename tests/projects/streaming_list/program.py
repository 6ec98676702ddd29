"""Lists ConfigMaps as client-go does from 1.35 on, and prints each event."""

import json
import os
import ssl
import sys
from pathlib import Path
from urllib.request import Request, urlopen

account = Path(os.environ["KUBECONFIG"]).parent
server = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
query = "watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true"
request = Request(
    f"{server}/api/v1/namespaces/{sys.argv[1]}/configmaps?labelSelector=listed&{query}",
    headers={"Authorization": f"Bearer {(account / 'token').read_text()}"},
)
with urlopen(request, context=ssl.create_default_context(cafile=account / "ca.crt")) as events:
    for event in map(json.loads, events):
        metadata = event["object"]["metadata"]
        if "k8s.io/initial-events-end" in metadata.get("annotations", {}):
            print("END OF LIST", flush=True)
        elif event["type"] != "BOOKMARK":
            print(event["type"], metadata.get("name") or event["object"], flush=True)
