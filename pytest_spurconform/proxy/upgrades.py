"""Connections that stop being HTTP: exec, attach and port-forward, over SPDY or WebSocket alike."""

import asyncio
import contextlib
import email.parser
import ssl
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from aiohttp import web
from yarl import URL

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Stream:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


@dataclass(frozen=True)
class Handshake:
    """The API server's answer to a request for an upgrade."""

    status: int
    head: bytes
    headers: dict[str, str]  # by lower-case name
    stream: Stream

    async def refusal(self) -> bytes:
        """The body of an answer other than 101."""
        reader = self.stream.reader
        if "content-length" in self.headers:
            return await reader.readexactly(int(self.headers["content-length"]))
        if "transfer-encoding" not in self.headers:
            return await reader.read()
        body = b""
        while size := int((await reader.readuntil(b"\r\n")).partition(b";")[0], 16):
            body += await reader.readexactly(size)
            await reader.readline()
        return body


@contextlib.asynccontextmanager
async def handshake(
    origin: URL, tls: ssl.SSLContext, request: web.BaseRequest, body: bytes
) -> AsyncIterator[Handshake]:
    """Sends the request on a connection of its own. aiohttp's client can upgrade only to its own WebSocket."""
    async with asyncio.timeout(_CONNECT_SECONDS):
        reader, writer = await asyncio.open_connection(origin.host, origin.port, ssl=tls)
    with contextlib.closing(writer):
        lines = [
            f"{request.method} {request.raw_path} HTTP/1.1".encode(),
            f"Host: {origin.raw_authority}".encode(),
            f"Content-Length: {len(body)}".encode(),
        ]
        for name, value in request.raw_headers:
            if name.lower() not in (b"host", b"content-length", b"transfer-encoding"):
                lines.append(name + b": " + value)
        writer.write(b"\r\n".join([*lines, b"", body]))
        head = await reader.readuntil(b"\r\n\r\n")
        status_line, _, fields = head.partition(b"\r\n")
        parsed = email.parser.BytesHeaderParser().parsebytes(fields)
        headers = {name.lower(): value for name, value in parsed.items()}
        yield Handshake(int(status_line.split()[1]), head, headers, Stream(reader, writer))


@contextlib.contextmanager
def taken_over(request: web.BaseRequest) -> Iterator[Stream]:
    """The client's connection as plain bytes. It is closed afterwards."""
    transport = request.transport
    if transport is None:
        raise ConnectionResetError("the client has gone")
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader()
    protocol = asyncio.StreamReaderProtocol(reader)
    transport.set_protocol(protocol)
    protocol.connection_made(transport)
    writer = asyncio.StreamWriter(transport, protocol, reader, loop)
    try:
        yield Stream(reader, writer)
    finally:
        writer.close()
        loop.call_soon(request.protocol.connection_lost, None)  # aiohttp no longer hears of it by itself


async def carry(request: web.BaseRequest, accepted: Handshake) -> None:
    """Copies bytes both ways until either side hangs up."""
    with taken_over(request) as client:
        client.writer.write(accepted.head)
        directions = [
            asyncio.create_task(_copy(client, accepted.stream)),
            asyncio.create_task(_copy(accepted.stream, client)),
        ]
        try:
            await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for direction in directions:
                direction.cancel()


async def _copy(source: Stream, destination: Stream) -> None:
    with contextlib.suppress(OSError):
        while data := await source.reader.read(1 << 16):
            destination.writer.write(data)
            await destination.writer.drain()
