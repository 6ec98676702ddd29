"""The gRPC proxy. Unary methods of the protocol are inspected; all others pass untouched."""

import asyncio
import base64
import functools
from collections.abc import AsyncIterator
from typing import Any

import grpc

from pytest_spurconform import protocol
from pytest_spurconform.proxy.interceptor import Interceptor, Json, scalar_fields

# The peer may allow pings at any rate, even on an idle connection, so the proxy must not be the one to object.
_ANY_PINGS = [("grpc.http2.max_ping_strikes", 0), ("grpc.keepalive_permit_without_calls", 1)]


def _as_the_caller(context: Any) -> dict[str, Any]:
    """The caller's metadata, and what is left of its deadline."""
    metadata = [pair for pair in context.invocation_metadata() if pair[0] != "user-agent"]
    return {"metadata": metadata, "timeout": context.time_remaining()}


async def _pass_on_headers(forwarded: Any, context: Any) -> None:
    # Headers commit a call, so that the caller's own retry policy would no longer apply to a bare refusal.
    if headers := tuple(await forwarded.initial_metadata() or ()):
        await context.send_initial_metadata(headers)


async def _pass_on_error(error: grpc.aio.AioRpcError, context: Any) -> None:
    """A status's details travel among the trailers."""
    await context.abort(error.code(), error.details() or "", tuple(error.trailing_metadata() or ()))


class _Route(grpc.GenericRpcHandler):
    def __init__(self, name: str, interceptor: Interceptor, contract: protocol.Contract) -> None:
        self._name = name
        self._interceptor = interceptor
        self._contract = contract
        self._channels: dict[str, grpc.aio.Channel] = {}

    def service(self, details: Any) -> Any:
        if method := self._contract.methods.get(details.method):
            return grpc.unary_unary_rpc_method_handler(functools.partial(self._unary, method))
        return grpc.stream_stream_rpc_method_handler(functools.partial(self._stream, details.method))

    async def _channel(self, context: Any) -> grpc.aio.Channel:
        if not (address := self._interceptor.upstreams.get(self._name)):
            await context.abort(grpc.StatusCode.UNAVAILABLE, "connection refused: the peer is not running")
        assert address
        known = self._channels.get(address)
        # A channel that has failed keeps failing until its backoff ends, although the peer may be back.
        if known is None or known.get_state() == grpc.ChannelConnectivity.TRANSIENT_FAILURE:
            self._channels = {address: grpc.aio.insecure_channel(address, protocol.CHANNEL_OPTIONS)}
        return self._channels[address]

    async def _unary(self, method: protocol.Method, data: bytes, context: Any) -> bytes:
        request = method.request.FromString(data)
        facts = {"wire": "grpc", "route": self._name, "method": method.name}
        call = await self._interceptor.begin(facts, path=method.path, request=base64.b64encode(data).decode())
        facts |= {f"request.{name}": value for name, value in scalar_fields(request).items()}
        try:
            await self._intercept(call, "request", facts, context)
            for rule in self._interceptor.rules.values():
                if rule.action == "rewrite" and rule.claims("request", facts):
                    request.MergeFrom(method.request(**rule.answer))
                    data = request.SerializeToString()
            forward: Any = (await self._channel(context)).unary_unary(method.path)
            forwarded = forward(data, **_as_the_caller(context))
            try:
                reply: bytes = await forwarded
            except grpc.aio.AioRpcError as error:
                await _pass_on_headers(forwarded, context)
                await _pass_on_error(error, context)
            await self._interceptor.report(
                "reply", id=call, code="OK", reply=base64.b64encode(reply).decode()
            )
            await self._intercept(call, "reply", facts, context)
            await _pass_on_headers(forwarded, context)
            context.set_trailing_metadata(tuple(await forwarded.trailing_metadata()))
            context.set_code(grpc.StatusCode.OK)
            return reply
        finally:
            code = context.code()
            outcome = {"code": code.name if code else "CANCELLED", "message": context.details() or ""}
            await asyncio.shield(self._interceptor.report("end", id=call, **outcome))

    async def _intercept(self, call: int, stage: str, facts: Json, context: Any) -> None:
        if rule := await self._interceptor.intercept(call, stage, facts):
            answer = rule.answer or {"code": "UNAVAILABLE", "message": "connection reset"}
            await context.abort(grpc.StatusCode[answer["code"]], answer["message"])

    async def _stream(self, path: str, requests: AsyncIterator[bytes], context: Any) -> None:
        await self._interceptor.attached.wait()
        forward: Any = (await self._channel(context)).stream_stream(path)
        forwarded = forward(requests, **_as_the_caller(context))
        try:
            await _pass_on_headers(forwarded, context)
            async for reply in forwarded:
                await context.write(reply)
            context.set_trailing_metadata(tuple(await forwarded.trailing_metadata()))
        except grpc.aio.AioRpcError as error:
            await _pass_on_error(error, context)
        finally:
            forwarded.cancel()  # if it is the caller that has gone


class RpcProxy:
    def __init__(self, interceptor: Interceptor, descriptor_set: bytes) -> None:
        self._interceptor = interceptor
        self._contract = protocol.Contract(descriptor_set)
        self._servers: list[grpc.aio.Server] = []

    async def start(self, addresses: dict[str, str]) -> None:
        for name, address in addresses.items():
            route = _Route(name, self._interceptor, self._contract)
            server = grpc.aio.server(handlers=[route], options=[*protocol.SERVER_OPTIONS, *_ANY_PINGS])
            server.add_insecure_port(address)
            await server.start()
            self._servers.append(server)
