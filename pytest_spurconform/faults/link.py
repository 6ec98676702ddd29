"""The harness's connection to one proxy."""

import base64
import contextlib
import json
import queue
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.history.records import Call, WatchEvent
from pytest_spurconform.protocol import Protocol
from pytest_spurconform.proxy.interceptor import scalar_fields

_REPLY_SECONDS = 20
_REMEMBER = 50_000


class Recording:
    """The newest traffic of all of a component's replicas."""

    def __init__(self, on_fired: Callable[[int, Call, str], None]) -> None:
        self.calls: deque[Call] = deque(maxlen=_REMEMBER)
        self.events: deque[WatchEvent] = deque(maxlen=_REMEMBER)
        self.on_fired = on_fired


class Link:
    def __init__(
        self, replica: str, connection: socket.socket, token: str, contract: Protocol | None, into: Recording
    ) -> None:
        self.replica = replica
        self.alive = True
        self._connection, self._contract, self._recording = connection, contract, into
        self._open: dict[int, tuple[Call, str]] = {}
        self._done: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._turn = threading.Lock()
        connection.sendall(f"{token}\n".encode())
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def open_calls(self) -> list[Call]:
        return [call for call, _ in list(self._open.values())]

    def do(self, command: str, **arguments: Any) -> None:
        """Returns once the proxy has obeyed, and so once all its earlier traffic is recorded.

        A proxy that has gone with its pod obeys nothing; `alive` tells.
        """
        with self._turn:
            if not self.alive:
                return
            with contextlib.suppress(OSError):
                self._connection.sendall(json.dumps({"do": command, **arguments}).encode() + b"\n")
            try:
                error = self._done.get(timeout=_REPLY_SECONDS).get("error")
            except queue.Empty:
                self.close()
                error = f"no answer in {_REPLY_SECONDS} s"
        if error:
            raise HarnessError(f"the proxy of {self.replica} could not {command}: {error}")

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def _read(self) -> None:
        try:
            with contextlib.suppress(OSError), self._connection, self._connection.makefile("rb") as lines:
                for line in lines:
                    if line.endswith(b"\n"):
                        self._receive(json.loads(line))
        finally:
            self.alive = False
            self._done.put({})

    def _receive(self, message: dict[str, Any]) -> None:
        type, now = message.pop("type"), time.monotonic()
        if type == "done":
            self._done.put(message)
            return
        if type == "call":
            call, path = Call(self.replica, now, message["facts"]), message.get("path", "")
            if path:
                call.request = self._decode(path, "request", message["request"])
                call.fields = {f"request.{key}": value for key, value in scalar_fields(call.request).items()}
            self._open[message["id"]] = call, path
            self._recording.calls.append(call)
            return
        if (id := message.pop("id")) not in self._open:
            return
        call, path = self._open[id]
        if type == "event":
            self._recording.events.append(WatchEvent(self.replica, now, call.facts["resource"], **message))
        elif type == "fired":
            call.faulted = True
            event = f"{message['event']} {message['name']}".strip() if message.get("event") else ""
            self._recording.on_fired(message["rule"], call, event)
        elif type == "reply":
            call.reply = self._decode(path, "response", message["reply"]) if path else None
            call.code = message["code"]
        else:
            call.message, call.code, call.ended = message.get("message", ""), message["code"], now
            del self._open[id]

    def _decode(self, path: str, side: str, data: str) -> Any:
        assert self._contract
        return getattr(self._contract.methods[path], side).FromString(base64.b64decode(data))
