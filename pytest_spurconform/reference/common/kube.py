"""A Kubernetes client that uses the pod's own account."""

import json
import os
import re
import ssl
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

import aiohttp

Json = dict[str, Any]
_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_WATCH_SECONDS = 300
_SUFFIXES = {"n": "1e-9", "u": "1e-6", "m": "1e-3", "": 1, "k": "1e3", "M": "1e6", "G": "1e9", "T": "1e12"}
_SUFFIXES |= {"P": "1e15", "Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50}


class ApiError(Exception):
    """`code` is the HTTP status, or 0 when no answer came."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


def quantity(text: str | int) -> Decimal:
    number, suffix = re.findall(r"^(.*?)([numkMGTP]|[KMGTP]i|)$", str(text))[0]
    return Decimal(number) * Decimal(_SUFFIXES[suffix])  # type: ignore[arg-type]


def key_of(obj: Json) -> tuple[str, str]:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        root = "/apis" if "/" in self.api_version else "/api"
        scope = f"namespaces/{namespace}" if namespace else ""
        return "/".join(filter(None, [root, self.api_version, scope, self.plural, name, subresource]))


NODES = Resource("v1", "nodes")
PODS = Resource("v1", "pods")
SERVICES = Resource("v1", "services")


class Kube:
    def __init__(self) -> None:
        # Where a pod is a process, its account's files are found beside its kubeconfig.
        self._account = Path(os.environ.get("KUBECONFIG", f"{_ACCOUNT}/kubeconfig")).parent
        self.namespace = (self._account / "namespace").read_text()
        self._session = aiohttp.ClientSession(
            f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}",
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=self._account / "ca.crt")),
            read_bufsize=1 << 21,  # one watch event is one line
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._session.close()

    async def request(
        self, method: str, path: str, body: Any = None, *, seconds: float = 10, **query: str
    ) -> Json:
        try:
            async with await self._send(method, path, body, seconds, query) as reply:
                return await reply.json()  # type: ignore[no-any-return]
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ApiError(0, f"{method} {path}: {error!r}") from error

    async def watch(self, path: str, **query: str) -> AsyncIterator[Json]:
        query |= {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(_WATCH_SECONDS)}
        try:
            async with await self._send("GET", path, None, _WATCH_SECONDS + 10, query) as reply:
                async for line in reply.content:
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"]["code"], event["object"].get("message", ""))
                    yield event
        except (aiohttp.ClientError, TimeoutError, json.JSONDecodeError) as error:
            raise ApiError(0, f"watch {path}: {error!r}") from error

    async def get(self, resource: Resource, namespace: str, name: str) -> Json | None:
        return await self._unless(404, "GET", resource.path(namespace, name))

    async def list(self, resource: Resource, namespace: str = "", **query: str) -> list[Json]:
        return (await self.request("GET", resource.path(namespace), None, **query))["items"] or []  # type: ignore[arg-type]

    async def create(self, resource: Resource, obj: Json) -> Json | None:
        """None if it already exists."""
        return await self._unless(409, "POST", resource.path(obj["metadata"].get("namespace", "")), obj)

    async def patch(
        self, resource: Resource, obj: Json, patch: Json, subresource: str = "", *, if_unchanged: bool = False
    ) -> Json:
        """A merge patch. With `if_unchanged`, an object that is newer than `obj` gives 409."""
        if if_unchanged:
            version = {"resourceVersion": obj["metadata"]["resourceVersion"]}
            patch = patch | {"metadata": patch.get("metadata", {}) | version}
        return await self.request("PATCH", resource.path(*key_of(obj), subresource), patch)

    async def set_finalizers(self, resource: Resource, obj: Json, finalizers: Sequence[str]) -> None:
        """The patch replaces the whole list, so an object that is newer than `obj` gives 409."""
        await self.patch(resource, obj, {"metadata": {"finalizers": finalizers}}, if_unchanged=True)

    async def delete(self, resource: Resource, obj: Json) -> None:
        await self._unless(404, "DELETE", resource.path(*key_of(obj)), {"propagationPolicy": "Background"})

    async def _unless(self, code: int, method: str, path: str, body: Any = None) -> Json | None:
        try:
            return await self.request(method, path, body)
        except ApiError as error:
            if error.code != code:
                raise
            return None

    async def _send(
        self, method: str, path: str, body: Any, seconds: float, query: Json
    ) -> aiohttp.ClientResponse:
        headers = {
            "Authorization": f"Bearer {(self._account / 'token').read_text()}",  # the kubelet rotates it
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
        }
        reply = await self._session.request(
            method,
            path,
            params={name: value for name, value in query.items() if value},
            data=None if body is None else json.dumps(body),
            headers=headers,
            timeout=aiohttp.ClientTimeout(total=seconds),
        )
        if reply.status >= 400:
            async with reply:
                raise ApiError(reply.status, f"{method} {path}: {await reply.text()}")
        return reply
