"""An operator written only for a real pod: fixed paths, fixed ports on every address, and its own certificate."""

import base64
import json
import os
import ssl
import sys
import threading
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import trustme

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
CERTIFICATE = Path("/tmp/serving-certs/tls.pem")
AUTHORITY = Path("/tmp/serving-certs/ca.pem")
DATA = Path("/widget-data")
NAMESPACE = (ACCOUNT / "namespace").read_text()


def patch(path, body, kind="merge-patch"):
    url = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}{path}"
    token = (ACCOUNT / "token").read_text()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": f"application/{kind}+json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers, method="PATCH")
    urllib.request.urlopen(request, context=ssl.create_default_context(cafile=ACCOUNT / "ca.crt")).close()


def encoded(content):
    return base64.b64encode(content).decode()


def make_certificate():
    authority = trustme.CA()
    leaf = authority.issue_cert(f"widgets.{NAMESPACE}.svc").private_key_and_cert_chain_pem
    data = {"tls.pem": encoded(leaf.bytes()), "ca.pem": encoded(authority.cert_pem.bytes())}
    try:
        patch(f"/api/v1/namespaces/{NAMESPACE}/secrets/widgets-tls", {"data": data, "immutable": True})
    except urllib.error.HTTPError as error:
        if error.code != 422:  # another replica was first
            raise
    while not (CERTIFICATE.exists() and AUTHORITY.exists()):
        time.sleep(0.05)


def publish_authority():
    trust = {"clientConfig": {"caBundle": encoded(AUTHORITY.read_bytes())}}
    patch(
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/widgets",
        {"webhooks": [{"name": "widgets.example.com", **trust}]},
        "strategic-merge-patch",
    )
    patch(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com",
        {"spec": {"conversion": {"webhook": trust}}},
    )


class Handler(BaseHTTPRequestHandler):
    def answer(self, body):
        content = json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        if self.path == "/leave":
            (DATA / os.environ["HOSTNAME"]).touch()
        self.answer(
            {
                "hostname": os.uname().nodename,
                "pod": os.environ["HOSTNAME"],
                "listen": sys.argv[1],
                "memory": os.environ["MEMORY"],
                "colour": Path("/etc/widgets/colour").read_text(),
                "left": [file.name for file in DATA.iterdir()],
                "user": self.headers["X-Remote-User"],
            }
        )

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        if self.path.startswith("/validate"):
            refusal = {"message": f"{os.environ['HOSTNAME']} wants a size"}
            response = {"allowed": "size" in request["object"], "status": refusal}
        else:
            change = {"apiVersion": request["desiredAPIVersion"], "converted": True}
            converted = [obj | change for obj in request["objects"]]
            response = {"convertedObjects": converted, "result": {"status": "Success"}}
        self.answer(review | {"response": {"uid": request["uid"], **response}})


if __name__ == "__main__":
    make_certificate()
    publish_authority()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(CERTIFICATE)
    webhooks = ThreadingHTTPServer(("", 443), Handler)
    webhooks.socket = tls.wrap_socket(webhooks.socket, server_side=True)
    threading.Thread(target=webhooks.serve_forever, daemon=True).start()
    ThreadingHTTPServer(("", 8081), Handler).serve_forever()
