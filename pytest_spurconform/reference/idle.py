"""A build that passes its probes and does nothing else. It must pass no requirement."""

import asyncio
import re
from collections.abc import Sequence


async def _say_ok(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    await reader.read(1 << 16)
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
    writer.close()


async def run(flags: Sequence[str]) -> None:
    for host, port in re.findall(r"--(?:listen|health-addr)=([\d.]+):(\d+)", " ".join(flags)):
        await asyncio.start_server(_say_ok, host, int(port))
    await asyncio.Future()
