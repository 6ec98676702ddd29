"""Like several Kubernetes clients, it knows a kubeconfig's `token` and not its `tokenFile`."""

import base64
import json
import os
import signal
import ssl
import sys
from http.client import HTTPSConnection
from pathlib import Path

print("started with", *sys.argv[1:], flush=True)
kubeconfig = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
cluster = kubeconfig["clusters"][0]["cluster"]
tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
connection = HTTPSConnection(cluster["server"].removeprefix("https://"), context=tls)
headers = {"Authorization": f"Bearer {kubeconfig['users'][0]['user']['token']}"}
connection.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", "{}", headers)
print("I am", json.load(connection.getresponse())["status"]["userInfo"]["username"], flush=True)
signal.pause()
