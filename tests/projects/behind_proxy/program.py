"""A component whose HTTP client honours the proxy variables."""

import os
import ssl
import time
from pathlib import Path
from urllib.error import URLError
from urllib.request import Request, urlopen

account = Path(os.environ["KUBECONFIG"]).parent
server = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
request = Request(f"{server}/version", headers={"Authorization": f"Bearer {(account / 'token').read_text()}"})
with urlopen(request, context=ssl.create_default_context(cafile=account / "ca.crt")) as reply:
    print("the API server answered", reply.status, flush=True)
try:
    urlopen("https://outside.invalid")
except URLError as error:
    print("the outside answered", error, flush=True)
time.sleep(300)
