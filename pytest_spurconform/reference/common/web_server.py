"""An HTTP server with one handler."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable

from aiohttp import web

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


async def serve(address: str, handler: Handler, tls: ssl.SSLContext | None = None) -> None:
    """Answers at `host:port` until it is cancelled."""
    runner = web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    host, _, port = address.rpartition(":")
    await web.TCPSite(runner, host, int(port), ssl_context=tls).start()
    try:
        await asyncio.Future()
    finally:
        await runner.cleanup()
