"""Other writers of the operator's objects."""

import base64
import contextlib
import json
import ssl
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import poll
from pytest_spurconform.history.records import Json
from pytest_spurconform.kube.client import ApiError
from pytest_spurconform.profiles.operator.actions.registry import action
from pytest_spurconform.profiles.operator.copies import CannotApply, Copy

_MARK = "spurconform.io/injected"
_SIDECAR = {"name": "injected", "image": "injected.invalid/sidecar"}
_RESOURCES = ["pods", "configmaps", "services", "deployments", "statefulsets", "daemonsets"]


@action
def label_everything(copy: Copy) -> None:
    marks = {
        "labels": {"spurconform.io/team": "other"},
        "annotations": {"spurconform.io/note": "of another tool"},
    }
    with copy.changing():
        for obj in [*(child.object for child in copy.own_children()), *copy.subjects]:
            if copy.now(obj):
                copy.patch(obj, {"metadata": marks})
    copy.run.attempt("the operator has seen the labels", lambda: None)


@action
def strip_everything(copy: Copy) -> None:
    with copy.changing():
        for child in copy.own_children():
            with contextlib.suppress(ApiError):  # it has gone, or a webhook guards it
                copy.patch(child.object, {"metadata": {"annotations": None}})
        for obj in copy.subjects:
            with contextlib.suppress(ApiError):  # its kind has no such subresource, or requires a status
                copy.kube.patch(obj, {"status": None}, "status")
    copy.run.attempt("the operator has seen the change", lambda: None)


@action
def add_a_webhook(copy: Copy) -> None:
    """As a service mesh does, it gives each pod and workload a sidecar, and other children an annotation."""
    if not copy.trial.workloads.are_simulated:
        raise CannotApply("only the API server of `local` can reach a webhook in this process")
    import trustme

    authority = trustme.CA()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(copy))
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    copy.trial.at_end(server.server_close)
    copy.trial.at_end(server.shutdown)
    namespace = copy.home()
    client = {
        "url": f"https://127.0.0.1:{server.server_port}/",
        "caBundle": base64.b64encode(authority.cert_pem.bytes()).decode(),
    }
    configuration = copy.trial.objects.create(_configuration(f"injector{copy.scope}", namespace, client))
    copy.trial.at_end(lambda: copy.kube.delete(configuration))
    probe = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"probe{copy.scope}"}}

    def is_in_force() -> bool:
        answer = copy.kube.request("POST", f"/api/v1/namespaces/{namespace}/configmaps", probe, dryRun="All")
        return _MARK in answer["metadata"].get("annotations", {})

    if not poll(is_in_force, copy.trial.deployment.timings["startup"].seconds):
        raise HarnessError("the API server does not call the webhook that adds to the operator's children")
    copy.note("adds a webhook that gives pods a sidecar")


def _handler_for(copy: Copy) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            asked = review.pop("request")
            obj = asked["object"]
            obj["metadata"].setdefault("namespace", asked["namespace"])
            patch = list(_additions(obj, asked["operation"])) if copy.holds(obj) else []
            answer = {"uid": asked["uid"], "allowed": True, "patchType": "JSONPatch"}
            answer["patch"] = base64.b64encode(json.dumps(patch).encode()).decode()
            body = json.dumps(review | {"response": answer}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    return Handler


def _additions(obj: Json, operation: str) -> Iterator[Json]:
    annotations = (obj["metadata"].get("annotations") or {}) | {_MARK: "true"}
    yield {"op": "add", "path": "/metadata/annotations", "value": annotations}
    spec = obj.get("spec", {})
    path, pod = ("/spec/template/spec", spec["template"]["spec"]) if "template" in spec else ("/spec", spec)
    can_change = obj["kind"] != "Pod" or operation == "CREATE"
    if (
        can_change
        and "containers" in pod
        and all(one["name"] != _SIDECAR["name"] for one in pod["containers"])
    ):
        yield {"op": "add", "path": f"{path}/containers/-", "value": _SIDECAR}


def _configuration(name: str, namespace: str, client: Json) -> Json:
    rule = {
        "apiGroups": ["", "apps"],
        "apiVersions": ["v1"],
        "operations": ["CREATE", "UPDATE"],
        "resources": _RESOURCES,
    }
    webhook = {
        "name": "injector.spurconform.io",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Ignore",
        "clientConfig": client,
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [rule],
    }
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
    return head | {"metadata": {"name": name}, "webhooks": [webhook]}
