"""/healthz and /readyz."""

import asyncio
from collections.abc import Callable

from aiohttp import web


async def serve_health(address: str, is_ready: Callable[[], object]) -> None:
    async def answer(request: web.BaseRequest) -> web.Response:
        is_well = {"/healthz": True, "/readyz": bool(is_ready())}.get(request.path)
        return web.Response(status={True: 200, False: 503, None: 404}[is_well])

    runner = web.ServerRunner(web.Server(answer, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    host, _, port = address.rpartition(":")
    await web.TCPSite(runner, host, int(port)).start()
    try:
        await asyncio.Future()
    finally:
        await runner.cleanup()
