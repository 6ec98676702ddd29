"""The harness's Kubernetes client. Objects are plain dicts, as they are on the wire."""

import copy
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import tenacity
import urllib3

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.history import probe_reads
from pytest_spurconform.kube import http_proxy

if TYPE_CHECKING:
    from kubernetes.client import ApiClient

Json = dict[str, Any]
_TIMEOUT = urllib3.Timeout(connect=5, read=30)
# kube-proxy routes a Service to a pod a second or two after the pod is ready. Until then, the API server
# cannot call a webhook there, and turns the request away with nothing done.
_NO_ROUTE_TO_WEBHOOK = re.compile(r".* with 500: .*webhook.*: dial tcp \S+: connect: ")
_ROUTING_SECONDS = 5


class _RetrySoon(urllib3.Retry):
    """While its cache of a new CRD fills, the API server puts a list off for a second, and needs far less."""

    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), 0.02 * 2.0 ** len(self.history))


_WHEN_TOLD_TO = _RetrySoon(
    total=15, connect=False, read=False, redirect=False, other=0, raise_on_status=False
)


class ApiError(HarnessError):
    def __init__(self, request: str, status: int, message: str) -> None:
        super().__init__(f"the API server answered {request} with {status}: {message}")
        self.status = status


class NoAnswer(HarnessError):
    """The API server could not be reached, or its reply broke off. The request may have taken effect."""


def _body(reply: urllib3.BaseHTTPResponse, request: str) -> bytes:
    try:
        return reply.data
    except urllib3.exceptions.HTTPError as error:
        raise NoAnswer(f"the API server's reply to {request} broke off: {error}") from error


def _refusal(reply: urllib3.BaseHTTPResponse, request: str) -> ApiError:
    text = _body(reply, request).decode(errors="replace")
    try:
        return ApiError(request, reply.status, json.loads(text)["message"])
    except (ValueError, KeyError, TypeError):  # not a Status: something in front of the server wrote it
        return ApiError(request, reply.status, text)


def name_of(obj: Json) -> str:
    return str(obj["metadata"]["name"])


def containers_of(pod_spec: Json) -> list[Json]:
    return [*pod_spec.get("initContainers", []), *pod_spec.get("containers", [])]


def lease_time() -> str:
    """Now, as a Lease's fields hold it."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def condition(obj: Json | None, type: str) -> Json | None:
    """An object's status condition of that type, if it has one."""
    conditions = (obj or {}).get("status", {}).get("conditions") or []
    return next((found for found in conditions if found["type"] == type), None)


def is_true(obj: Json | None, type: str) -> bool:
    return (condition(obj, type) or {}).get("status") == "True"


class Kube:
    """`kubernetes` supplies credentials and transport. Its typed layer is slow and hides retries."""

    def __init__(
        self, kubeconfig: str, context: str | None = None, check: Callable[[], None] = lambda: None
    ) -> None:
        """`check` runs before each request, so that a dead cluster costs no timeout."""
        from kubernetes import client, config

        self.configuration = client.Configuration()
        self.configuration.proxy = None  # some releases of the client have taken the environment's
        config.load_kube_config(
            kubeconfig, context, self.configuration, False, str(processes.private_folder())
        )
        self.configuration.connection_pool_maxsize = 64
        http_proxy.configure(self.configuration)
        self._pool = client.rest.RESTClientObject(self.configuration).pool_manager
        self._check = check
        self._discovered: dict[tuple[str, str], Resource] = {}
        self.pods = Resource(self, "v1", "Pod", "pods", namespaced=True)
        self.nodes = Resource(self, "v1", "Node", "nodes", namespaced=False)

    def api_client(self) -> "ApiClient":
        """A new client of the official library, for the same cluster and account. The caller closes it."""
        from kubernetes import client

        return client.ApiClient(copy.copy(self.configuration))

    def credentials(self) -> dict[str, str]:
        token = self.configuration.auth_settings().get("BearerToken")
        return {"authorization": token["value"]} if token else {}

    def open(
        self, method: str, path: str, body: Any = None, content_type: str = "application/json", **query: Any
    ) -> urllib3.BaseHTTPResponse:
        """Returns the unread reply. Only a read is ever sent twice, and only when the server asks for that."""
        self._check()
        probe_reads.note("outside")
        url = f"{self.configuration.host}{path}?{urlencode({k: v for k, v in query.items() if v})}"
        try:
            reply: urllib3.BaseHTTPResponse = self._pool.request(
                method,
                url,
                body=None if body is None else json.dumps(body),
                headers={"Content-Type": content_type, **self.credentials()},
                timeout=urllib3.Timeout(connect=5, read=None) if query.get("watch") else _TIMEOUT,
                retries=_WHEN_TOLD_TO if method == "GET" and not query.get("watch") else False,
                preload_content=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise NoAnswer(f"the API server did not answer {method} {path}: {error}") from error
        if reply.status >= 400:
            raise _refusal(reply, f"{method} {path}")
        return reply

    @tenacity.retry(
        retry=tenacity.retry_if_exception_message(match=_NO_ROUTE_TO_WEBHOOK),
        wait=tenacity.wait_fixed(0.1),
        stop=tenacity.stop_after_delay(_ROUTING_SECONDS),
        reraise=True,
    )
    def request(self, method: str, path: str, body: Any = None, **options: Any) -> Json:
        reply = self.open(method, path, body, **options)
        try:
            answer: Json = json.loads(_body(reply, f"{method} {path}"))
        except ValueError as error:
            raise NoAnswer(f"the API server's reply to {method} {path} is not JSON: {error}") from error
        return answer

    def text(self, path: str, **query: Any) -> str:
        """What the server has at a path that is not JSON, such as a pod's log."""
        return _body(self.open("GET", path, **query), f"GET {path}").decode(errors="replace")

    def resource(self, api_version: str, kind: str) -> "Resource":
        if (api_version, kind) not in self._discovered:
            for served in self._served(api_version):
                if "/" not in served["name"]:
                    found = Resource(self, api_version, served["kind"], served["name"], served["namespaced"])
                    self._discovered[api_version, served["kind"]] = found
        if (api_version, kind) not in self._discovered:
            raise HarnessError(
                f"the cluster does not serve {kind} in {api_version}; check the target's `crds`"
            )
        return self._discovered[api_version, kind]

    def find(self, group: str, plural: str) -> "Resource | None":
        """As a URL names it, in the first version that serves it."""
        versions = self.request("GET", f"/apis/{group}")["versions"] if group else [{"groupVersion": "v1"}]
        for version in (one["groupVersion"] for one in versions):
            for served in self._served(version):
                if served["name"] == plural:
                    return self.resource(version, served["kind"])
        return None

    def learn(self, crd: Json) -> list["Resource"]:
        """The served versions of a CRD's resource, known from now on without waiting for discovery."""
        spec = crd["spec"]
        kind = spec["names"]["kind"]
        plural = spec["names"]["plural"]
        namespaced = spec["scope"] == "Namespaced"
        versions = [f"{spec['group']}/{version['name']}" for version in spec["versions"] if version["served"]]
        served = [Resource(self, version, kind, plural, namespaced) for version in versions]
        self._discovered.update({(resource.api_version, kind): resource for resource in served})
        return served

    def _served(self, api_version: str) -> list[Json]:
        try:
            return list(self.request("GET", _root(api_version))["resources"])
        except ApiError as error:
            if error.status != 404:
                raise
            return []

    def _path(self, obj: Json, subresource: str = "") -> str:
        resource = self.resource(obj["apiVersion"], obj["kind"])
        return resource.path(obj["metadata"].get("namespace"), name_of(obj), subresource)

    def create(self, obj: Json) -> Json:
        resource = self.resource(obj["apiVersion"], obj["kind"])
        return self.request("POST", resource.path(obj["metadata"].get("namespace")), obj)

    def refresh(self, obj: Json) -> Json | None:
        """The object as it is now, or None once it is gone."""
        resource = self.resource(obj["apiVersion"], obj["kind"])
        return resource.get(name_of(obj), obj["metadata"].get("namespace"))

    def patch(self, obj: Json, patch: Json, subresource: str = "", *, strategic: bool = False) -> Json:
        content_type = f"application/{'strategic-' if strategic else ''}merge-patch+json"
        return self.request("PATCH", self._path(obj, subresource), patch, content_type=content_type)

    def delete(
        self,
        obj: Json,
        *,
        grace: int | None = None,
        force: bool = False,
        policy: str = "Background",
        version: str | None = None,
    ) -> None:
        """Deletes the object if it is still there, and at `version` if that is given. `force` also drops its finalizers."""
        uid = obj["metadata"].get("uid")
        options = {
            "gracePeriodSeconds": 0 if force else grace,
            "propagationPolicy": policy,
            "preconditions": {"uid": uid, "resourceVersion": version},
        }
        try:
            left = self.request("DELETE", self._path(obj), options)
            if force and left["metadata"].get("finalizers"):
                self.patch(obj, {"metadata": {"finalizers": None}})
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    def drop_finalizer(self, obj: Json, name: str) -> None:
        """Leaves any other, whoever adds it meanwhile."""
        while (now := self.refresh(obj)) and name in now["metadata"].get("finalizers", []):
            kept = [other for other in now["metadata"]["finalizers"] if other != name]
            try:
                self.patch(
                    obj,
                    {"metadata": {"finalizers": kept, "resourceVersion": now["metadata"]["resourceVersion"]}},
                )
            except ApiError as error:
                if error.status not in (404, 409):
                    raise


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


@dataclass(frozen=True)
class Resource:
    kube: Kube
    api_version: str
    kind: str
    plural: str
    namespaced: bool

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str | None = None, name: str = "", subresource: str = "") -> str:
        scope = f"namespaces/{namespace}" if namespace and self.namespaced else ""
        return "/".join(filter(None, [_root(self.api_version), scope, self.plural, name, subresource]))

    def get(self, name: str, namespace: str | None = None) -> Json | None:
        try:
            return self.kube.request("GET", self.path(namespace, name))
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def snapshot(
        self, namespace: str | None = None, labels: str = "", fields: str = ""
    ) -> tuple[list[Json], str]:
        found = self.kube.request("GET", self.path(namespace), labelSelector=labels, fieldSelector=fields)
        typed = [{"apiVersion": self.api_version, "kind": self.kind, **item} for item in found["items"] or []]
        return typed, found["metadata"]["resourceVersion"]

    def list(self, namespace: str | None = None, labels: str = "", fields: str = "") -> list[Json]:
        return self.snapshot(namespace, labels, fields)[0]
