"""/healthz and /readyz."""

import asyncio
from collections.abc import Callable

from aiohttp import web


async def serve_health(address: str, is_ready: Callable[[], object]) -> None:
    async def answer(request: web.BaseRequest) -> web.Response:
        if request.path == "/readyz":
            return web.Response(status=200 if is_ready() else 503)
        return web.Response(status=200 if request.path == "/healthz" else 404)

    runner = web.ServerRunner(web.Server(answer, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    host, _, port = address.rpartition(":")
    await web.TCPSite(runner, host, int(port)).start()
    try:
        await asyncio.Future()
    finally:
        await runner.cleanup()
