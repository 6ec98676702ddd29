"""The proxy between one replica and the API server. It passes on the replica's own token."""

import asyncio
import contextlib
import json
import os
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Middleware
from yarl import URL

from pytest_spurconform.proxy import (
    API_PORT,
    SERVICE_HOST,
    SERVICE_PORT,
    bodies,
    remote_command,
    request_facts,
    upgrades,
)
from pytest_spurconform.proxy.interceptor import Interceptor, Json, WireRule, matches
from pytest_spurconform.proxy.writes import WriteRecorder

_HOP_HEADERS = {
    "accept-encoding",
    "connection",
    "content-length",
    "host",
    "keep-alive",
    "sec-websocket-extensions",
    "sec-websocket-key",
    "sec-websocket-protocol",
    "sec-websocket-version",
    "transfer-encoding",
    "upgrade",
}
_REASONS = {410: "Expired", 422: "Invalid", 500: "InternalError", 504: "Timeout"}
_MAX_BODY = 1 << 25
_MAX_HEADER = 1 << 20  # as Go's server allows
_LOCK_ANNOTATION = b"control-plane.alpha.kubernetes.io/leader"  # an older elector's, on a ConfigMap


def status(code: int, message: str, details: Json) -> Json:
    reason = _REASONS.get(code) or HTTPStatus(code).phrase.replace(" ", "")
    return {
        "apiVersion": "v1",
        "kind": "Status",
        "metadata": {},
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": message,
        "details": {key: value for key, value in details.items() if value},
    }


@dataclass(eq=False)
class Exchange:
    id: int
    facts: Json
    request: web.BaseRequest
    upstream: aiohttp.ClientResponse | None = None
    expired: bool = False
    replays_up_to: int = 0  # of a watch from no version: the newest version among its first events
    outcome: Json = field(default_factory=lambda: {"code": "closed"})

    @property
    def resource(self) -> tuple[str, str]:
        return self.facts["group"], self.facts["resource"]

    def expire(self) -> None:
        if self.upstream:
            self.expired = True
            self.upstream.close()

    def sever(self) -> web.Response:
        self.outcome = {"code": "dropped"}
        if self.request.transport:
            self.request.transport.abort()
        return web.Response()


class ApiProxy:
    def __init__(self, interceptor: Interceptor) -> None:
        self._interceptor = interceptor
        self._open: set[Exchange] = set()
        self._writes = WriteRecorder()
        # By group and resource: the newest version withheld, and the oldest that a watch may resume from.
        self._withheld: dict[tuple[str, str], int] = {}
        self._compacted: dict[tuple[str, str], int] = {}
        self._origin = URL.build(
            scheme="https",
            host=os.environ["KUBERNETES_SERVICE_HOST"],
            port=int(os.environ["KUBERNETES_SERVICE_PORT"]),
        )

    async def start(
        self,
        address: str,
        certificate: Path,
        upstream_authority: Path,
        *middlewares: Middleware,
        as_service: bool = False,
    ) -> None:
        self._upstream_tls = ssl.create_default_context(cafile=upstream_authority)
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._upstream_tls),
            timeout=aiohttp.ClientTimeout(total=None, connect=10),
            auto_decompress=False,
            skip_auto_headers=("Content-Type", "Accept", "Accept-Encoding", "User-Agent"),
        )
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate)
        app = web.Application(client_max_size=_MAX_BODY, middlewares=middlewares)
        app.router.add_route("*", "/{path:.*}", self._handle)
        limits: Json = {"max_line_size": _MAX_HEADER, "max_field_size": _MAX_HEADER}
        runner = web.AppRunner(app, handler_cancellation=True, access_log=None, **limits)
        await runner.setup()
        await web.TCPSite(runner, address, API_PORT, ssl_context=tls).start()
        if as_service:
            await web.TCPSite(runner, SERVICE_HOST, SERVICE_PORT, ssl_context=tls).start()

    async def cut(self, rule: WireRule) -> None:
        for exchange in [each for each in self._open if matches(rule.match, each.facts)]:
            exchange.sever()
            await self._interceptor.report("fired", id=exchange.id, rule=rule.id)

    async def expire(self, rule: WireRule) -> None:
        """Ends the watches that `rule` withheld events from, as the server ends one that fell behind."""
        scope = {key: value for key, value in rule.match.items() if key in ("group", "resource")}
        for exchange in self._open:
            if matches(scope | {"verb": "watch"}, exchange.facts):
                exchange.expire()
        for (group, resource), version in self._withheld.items():
            if matches(scope, {"group": group, "resource": resource}):
                self._compacted[group, resource] = version

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        body = await request.read()
        facts = {"wire": "api", **request_facts.describe(request.method, request.path, request.query, body)}
        facts["agent"] = request.headers.get("User-Agent", "")
        facts["allows_stale"] = facts["verb"] == "list" and request_facts.allows_stale(request.query)
        facts["apply"] = "apply-patch" in request.content_type
        facts["is_lock"] = _LOCK_ANNOTATION in body
        facts["streaming"] = request_facts.is_streaming_list(request.query)
        call = await self._interceptor.begin(facts, **self._writes.of_request(facts, body))
        exchange = Exchange(call, facts | {"body": body}, request)  # for rules only: it may be a Secret
        self._open.add(exchange)
        try:
            return await self._serve(exchange, body)
        except (aiohttp.ClientError, OSError, asyncio.IncompleteReadError):
            return exchange.sever()
        finally:
            self._open.discard(exchange)
            await asyncio.shield(self._interceptor.report("end", id=exchange.id, **exchange.outcome))

    async def _serve(self, exchange: Exchange, body: bytes) -> web.StreamResponse:
        request = exchange.request
        facts = exchange.facts
        url = URL(f"{self._origin}{request.raw_path}", encoded=True)
        if rule := await self._interceptor.intercept(exchange.id, "request", facts):
            if rule.action != "stale":
                return self._apply(exchange, rule)
            url = _as_of(url, rule.answer["version"])
        is_watch = facts["verb"] == "watch"
        if _upgrade_of(request).startswith(("websocket", "spdy")) and not is_watch:
            return await self._upgrade(exchange, body)
        headers = _end_to_end(request.headers)
        if is_watch:
            headers = [(key, value) for key, value in headers if key.lower() != "accept"]
            headers.append(("Accept", request_facts.json_only(request.headers.get("Accept", ""))))
            if facts["relist"] and not facts["streaming"]:
                exchange.replays_up_to = await self._current_version(request, headers)
        sent = self._client.request(
            request.method, url, headers=headers, data=body or None, allow_redirects=False
        )
        async with sent as upstream:
            is_stream = (is_watch or facts.get("subresource") == "log") and upstream.status != 403
            answer = b"" if is_stream else await upstream.read()
            written = self._writes.of_answer(facts, answer) if upstream.status < 300 else {}
            await self._interceptor.report("reply", id=exchange.id, code=upstream.status, **written)
            if rule := await self._interceptor.intercept(exchange.id, "reply", facts):
                return self._apply(exchange, rule)
            exchange.outcome = {"code": upstream.status}
            if upstream.status == 403:
                # Only the text tells RBAC from a webhook, a quota or a dying namespace.
                exchange.outcome["message"] = bodies.message_in(answer)
            if is_stream:
                return await self._relay(exchange, upstream)
            return web.Response(status=upstream.status, headers=_end_to_end(upstream.headers), body=answer)

    async def _upgrade(self, exchange: Exchange, body: bytes) -> web.StreamResponse:
        request = exchange.request
        async with upgrades.handshake(self._origin, self._upstream_tls, request, body) as upstream:
            # The server has let the caller in, and found no kubelet. The pod may be a simulated one.
            is_unreachable = upstream.status >= 500 and exchange.facts.get("subresource") == "exec"
            result = await self._simulated_result(exchange) if is_unreachable else None
            code = 101 if result else upstream.status
            await self._interceptor.report("reply", id=exchange.id, code=code)
            if rule := await self._interceptor.intercept(exchange.id, "reply", exchange.facts):
                return self._apply(exchange, rule)
            exchange.outcome = {"code": code}
            if result:
                return await remote_command.answer(request, result)
            if code != 101:
                headers = _end_to_end(upstream.headers)
                return web.Response(status=code, headers=headers, body=await upstream.refusal())
            await upgrades.carry(request, upstream)
            return web.Response()

    async def _simulated_result(self, exchange: Exchange) -> remote_command.Result | None:
        query = exchange.request.query
        result = await self._interceptor.ask_exec(
            exchange.id, query.get("container", ""), query.getall("command", [])
        )
        return remote_command.Result(**result) if result else None

    async def _current_version(self, watch: web.BaseRequest, headers: list[tuple[str, str]]) -> int:
        """Nothing marks where the replay of a watch from no version ends, so the server is asked beforehand."""
        url = self._origin.with_path(watch.path.replace("/watch/", "/", 1)).with_query(limit=1)
        if "fieldSelector" in watch.query:  # a role may allow only one name
            url = url.update_query(fieldSelector=watch.query["fieldSelector"])
        async with self._client.get(url, headers=headers) as listing:
            return request_facts.version_number(bodies.version_in(await listing.read()))

    async def _relay(self, exchange: Exchange, upstream: aiohttp.ClientResponse) -> web.StreamResponse:
        exchange.upstream = upstream
        has_events = exchange.facts["verb"] == "watch" and upstream.status == 200
        if has_events and _upgrade_of(exchange.request) == "websocket":
            return await self._relay_over_websocket(exchange, upstream)
        reply = web.StreamResponse(status=upstream.status, headers=_end_to_end(upstream.headers))
        await reply.prepare(exchange.request)
        if has_events:
            await self._relay_events(exchange, upstream, lambda event: reply.write(event + b"\n"))
        else:
            async for chunk in upstream.content.iter_any():
                await reply.write(chunk)
        return reply

    async def _relay_over_websocket(
        self, exchange: Exchange, upstream: aiohttp.ClientResponse
    ) -> web.WebSocketResponse:
        """The server is asked for a plain watch, so that the rules see the same events on either kind."""
        socket = web.WebSocketResponse(compress=False)
        await socket.prepare(exchange.request)

        async def listen() -> None:
            async for _ in socket:  # reading is what answers pings, and notices a goodbye
                pass
            upstream.close()

        listening = asyncio.create_task(listen())
        try:
            await self._relay_events(exchange, upstream, lambda event: socket.send_str(event.decode() + "\n"))
        finally:
            listening.cancel()
        await socket.close()
        return socket

    def _apply(self, exchange: Exchange, rule: WireRule) -> web.Response:
        return self._refuse(exchange, **rule.answer) if rule.action == "fail" else exchange.sever()

    def _refuse(
        self,
        exchange: Exchange,
        code: int,
        message: str,
        details: Json | None = None,
        retry_after: int | None = None,
    ) -> web.Response:
        exchange.outcome = {"code": code, "message": message}
        facts = exchange.facts
        asked = {"name": facts.get("name"), "group": facts.get("group"), "kind": facts.get("resource")}
        headers = {"Retry-After": str(retry_after)} if retry_after else {}
        return web.json_response(status(code, message, details or asked), status=code, headers=headers)

    async def _wait_out_stale_views(self, watch: Exchange, resumes_from: int) -> None:
        """The server that gave an old list has nothing newer to tell until it catches up."""
        the_list = watch.facts | {"verb": "list", "allows_stale": True}
        for rule in list(self._interceptor.rules.values()):
            is_stale = rule.action == "stale" and matches(rule.match, the_list)
            if is_stale and int(rule.answer["version"]) == resumes_from:
                await rule.lifted.wait()

    async def _relay_events(
        self, exchange: Exchange, upstream: aiohttp.ClientResponse, send: Callable[[bytes], Awaitable[None]]
    ) -> None:
        is_listing = exchange.facts["streaming"]
        resumes_from = request_facts.version_number(exchange.request.query.get("resourceVersion", ""))
        # Were a gap replayed, a client that takes no notice of 410 would be mended by it.
        if not is_listing and 0 < resumes_from < self._compacted.get(exchange.resource, 0):
            exchange.expire()
        await self._wait_out_stale_views(exchange, resumes_from)
        async for line in _lines(upstream):
            event = json.loads(line)
            metadata = event["object"].get("metadata") or {}
            about = {key: metadata.get(key, "") for key in ("name", "namespace")} | {"event": event["type"]}
            version = metadata.get("resourceVersion", "")
            number = request_facts.version_number(version)
            is_initial = is_listing or (event["type"] == "ADDED" and number <= exchange.replays_up_to)
            rule = None
            if not is_initial:
                facts = exchange.facts | about | {"body": line}
                rule = await self._interceptor.intercept(exchange.id, "event", facts)
            is_listing = is_listing and event["type"] != "BOOKMARK"
            if rule:
                self._withheld[exchange.resource] = max(number, self._withheld.get(exchange.resource, 0))
            withheld = bool(rule) or exchange.expired
            if not withheld:
                self._writes.saw(exchange.facts | about, version)
                await send(line)
            await self._interceptor.report(
                "event", id=exchange.id, withheld=withheld, version=version, **about
            )
        if exchange.expired:
            exchange.outcome = {"code": 410}
            ending = {"type": "ERROR", "object": status(410, "too old resource version", {})}
            await send(json.dumps(ending).encode())


def _as_of(listing: URL, version: str) -> URL:
    """A watch cache answers in one piece, whatever the limit."""
    query = {key: value for key, value in listing.query.items() if key != "limit"}
    return listing.with_query(query | {"resourceVersion": version, "resourceVersionMatch": "Exact"})


def _upgrade_of(request: web.BaseRequest) -> str:
    return request.headers.get("Upgrade", "").lower()


def _end_to_end(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(key, value) for key, value in headers.items() if key.lower() not in _HOP_HEADERS]


async def _lines(upstream: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    pending = b""
    with contextlib.suppress(aiohttp.ClientError):
        async for chunk in upstream.content.iter_any():
            *lines, pending = (pending + chunk).split(b"\n")
            for line in filter(None, lines):
                yield line
