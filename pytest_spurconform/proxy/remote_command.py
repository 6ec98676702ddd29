"""The kubelet's side of `exec`, for a simulated pod: it gives a ready-made result, and discards any input."""

import asyncio
import json
import struct
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from aiohttp import web

from pytest_spurconform.proxy import upgrades
from pytest_spurconform.proxy.request_facts import asks_for

# Newest first. From v4 on, the error stream carries a Status; before, only the text of a failure.
_WITH_STATUS = ("v5.channel.k8s.io", "v4.channel.k8s.io")
_PROTOCOLS = (*_WITH_STATUS, "v3.channel.k8s.io", "v2.channel.k8s.io", "channel.k8s.io")
_WEBSOCKET_CHANNELS = {"stdout": b"\x01", "stderr": b"\x02", "error": b"\x03"}
_LARGEST_FRAME = 1 << 15

_SPDY_CONTROL = 0x8003 << 16  # the control bit and the version, above a frame's type
_SYN_STREAM = _SPDY_CONTROL | 1
_SYN_REPLY = _SPDY_CONTROL | 2
_PING = _SPDY_CONTROL | 6
_GOAWAY = _SPDY_CONTROL | 7
_FIN = 1


@dataclass(frozen=True)
class Result:
    stdout: str
    stderr: str
    exit_code: int

    def by_stream(self, query: Mapping[str, str], protocol: str | None) -> dict[str, bytes]:
        """What each stream that the client asked for carries, in the order of sending."""
        streams = {}
        if asks_for(query, "stdout"):
            streams["stdout"] = self.stdout + self.stderr if asks_for(query, "tty") else self.stdout
        if asks_for(query, "stderr") and not asks_for(query, "tty"):
            streams["stderr"] = self.stderr
        streams["error"] = self._ending(protocol)
        return {name: text.encode() for name, text in streams.items()}

    def _ending(self, protocol: str | None) -> str:
        message = f"command terminated with non-zero exit code: {self.exit_code}"
        if protocol not in _WITH_STATUS:
            return message if self.exit_code else ""
        if not self.exit_code:
            return json.dumps({"metadata": {}, "status": "Success"})
        details = {"causes": [{"reason": "ExitCode", "message": str(self.exit_code)}]}
        failure = {"status": "Failure", "reason": "NonZeroExitCode", "message": message, "details": details}
        return json.dumps({"metadata": {}, **failure})


def _pieces(data: bytes) -> list[bytes]:
    return [data[start : start + _LARGEST_FRAME] for start in range(0, len(data), _LARGEST_FRAME)]


async def answer(request: web.BaseRequest, result: Result) -> web.StreamResponse:
    if request.headers["Upgrade"].lower() == "websocket":
        return await _answer_over_websocket(request, result)
    await _answer_over_spdy(request, result)
    return web.Response()


async def _answer_over_websocket(request: web.BaseRequest, result: Result) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(protocols=_PROTOCOLS, compress=False)
    await socket.prepare(request)
    streams = result.by_stream(request.query, socket.ws_protocol)
    await socket.send_bytes(_WEBSOCKET_CHANNELS[next(iter(streams))])  # a kubelet's sign that it is connected
    for name, data in streams.items():
        for piece in _pieces(data):
            await socket.send_bytes(_WEBSOCKET_CHANNELS[name] + piece)
    await socket.close()
    return socket


async def _answer_over_spdy(request: web.BaseRequest, result: Result) -> None:
    offered = ",".join(request.headers.getall("X-Stream-Protocol-Version", [])).replace(" ", "").split(",")
    protocol = next((known for known in _PROTOCOLS if known in offered), _PROTOCOLS[-1])
    streams = result.by_stream(request.query, protocol)
    # client-go opens its streams in this order, so their compressed headers need not be read.
    expected = ["error"]
    if asks_for(request.query, "stdin"):
        expected.append("stdin")
    expected += [name for name in ("stdout", "stderr") if name in streams]
    if asks_for(request.query, "tty"):
        expected.append("resize")
    with upgrades.taken_over(request) as client:
        client.writer.write(
            b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n"
            + f"X-Stream-Protocol-Version: {protocol}\r\n\r\n".encode()
        )
        session = _SpdySession(client)
        ids = {name: await session.accept_stream() for name in expected}
        for name, data in streams.items():
            session.send(ids[name], data)
        await session.wait_for_goodbye()


class _SpdySession:
    def __init__(self, client: upgrades.Stream) -> None:
        self._client = client
        self._compressor = zlib.compressobj()  # one stream for all headers of a session

    async def accept_stream(self) -> int:
        kind = None
        while kind != _SYN_STREAM:
            kind, payload = await self._read()
        stream_id = payload[:4]
        no_headers = self._compressor.compress(bytes(4)) + self._compressor.flush(zlib.Z_SYNC_FLUSH)
        self._write(_SYN_REPLY, stream_id + no_headers)
        return int.from_bytes(stream_id)

    def send(self, stream_id: int, data: bytes) -> None:
        for piece in _pieces(data):
            self._write(stream_id, piece)
        self._write(stream_id, b"", _FIN)

    async def wait_for_goodbye(self) -> None:
        """Hanging up first could cost the client output that it has not yet read."""
        try:
            while (await self._read())[0] != _GOAWAY:
                pass
        except (asyncio.IncompleteReadError, ConnectionError):
            return

    async def _read(self) -> tuple[int, bytes]:
        kind, flags_and_length = struct.unpack(">II", await self._client.reader.readexactly(8))
        payload = await self._client.reader.readexactly(flags_and_length & 0xFFFFFF)
        if kind == _PING:
            self._write(_PING, payload)
        return kind, payload

    def _write(self, kind_or_stream: int, payload: bytes, flags: int = 0) -> None:
        self._client.writer.write(struct.pack(">II", kind_or_stream, flags << 24 | len(payload)) + payload)
