"""/healthz and /readyz."""

from collections.abc import Callable

from aiohttp import web

from pytest_spurconform.reference.common import web_server


async def serve_health(address: str, is_ready: Callable[[], object]) -> None:
    async def answer(request: web.BaseRequest) -> web.Response:
        if request.path == "/readyz":
            return web.Response(status=200 if is_ready() else 503)
        return web.Response(status=200 if request.path == "/healthz" else 404)

    await web_server.serve(address, answer)
