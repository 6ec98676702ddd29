"""gRPC servers and clients for a service of a `Contract`."""

import asyncio
import re
from typing import Any

import grpc

from pytest_spurconform import protocol


class Refusal(Exception):
    """Raised by a handler to answer with that status."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = grpc.StatusCode[code]


def channel_to(address: str) -> grpc.aio.Channel:
    return grpc.aio.insecure_channel(address, protocol.CHANNEL_OPTIONS)


def code_of(error: grpc.aio.AioRpcError) -> str:
    return error.code().name


def _handler(implementation: Any, method: protocol.Method) -> Any:
    async def handle(request: Any, context: Any) -> Any:
        try:
            return method.response(**(await implementation(request) or {}))
        except Refusal as refusal:
            await context.abort(refusal.code, str(refusal))

    return grpc.unary_unary_rpc_method_handler(
        handle, method.request.FromString, method.response.SerializeToString
    )


async def serve(
    address: str, methods: dict[str, protocol.Method], service: object, started: asyncio.Event | None = None
) -> None:
    """Answers `GetNode` with `service.get_node(request)`, which returns the reply's fields."""
    services: dict[str, dict[str, Any]] = {}
    for name, method in methods.items():
        implementation = getattr(service, re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower())
        services.setdefault(method.path.split("/")[1], {})[name] = _handler(implementation, method)
    handlers = [grpc.method_handlers_generic_handler(*each) for each in services.items()]
    server = grpc.aio.server(handlers=handlers, options=protocol.SERVER_OPTIONS)
    server.add_insecure_port(address)
    await server.start()
    if started:
        started.set()
    try:
        await asyncio.Future()
    finally:
        await server.stop(0)
