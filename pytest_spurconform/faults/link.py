"""The harness's connection to one proxy: commands go out, and what comes in goes into the history."""

import base64
import contextlib
import json
import math
import queue
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Call, Json, RpcCall, WatchEvent
from pytest_spurconform.protocol import Contract
from pytest_spurconform.proxy.interceptor import scalar_fields

_REPLY_SECONDS = 20
_MOST_DRIFT = 1e-4  # between two machines' clocks, in seconds a second

OnFired = Callable[[int, Call, str], None]
# From a pod's namespace and name, a container and a command to the result. None if the pod is not simulated.
OnExec = Callable[[str, str, str, list[str]], Json | None]


class ProxyClock:
    """Turns a proxy's stamps into our time. The quickest report so far tells how the two clocks stand.

    So a stamp comes out no earlier than what it dates, and no later than its arrival.
    """

    def __init__(self) -> None:
        self._offset = math.inf
        self._last_arrival = 0.0

    def convert(self, stamp: float, arrival: float) -> float:
        drift = (arrival - self._last_arrival) * _MOST_DRIFT
        self._offset = min(self._offset + drift, arrival - stamp)
        self._last_arrival = arrival
        return stamp + self._offset


class Link:
    def __init__(
        self,
        component: str,
        replica: str,
        connection: socket.socket,
        *,
        token: str,
        contract: Contract | None,
        history: History,
        on_fired: OnFired,
        on_exec: OnExec | None = None,
    ) -> None:
        self.replica = replica
        self.alive = True
        self._component = component
        self._connection = connection
        self._contract = contract
        self._history = history
        self._on_fired = on_fired
        self._on_exec = on_exec
        self._clock = ProxyClock()
        self._last_time = 0.0
        self._open: dict[int, tuple[Call, str]] = {}  # by id, each with its gRPC path
        self._answers: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._turn = threading.Lock()
        connection.sendall(f"{token}\n".encode())
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def open_calls(self) -> list[Call]:
        return [call for call, _ in list(self._open.values())]

    def do(self, command: str, **arguments: Any) -> Json:
        """Returns once the proxy has obeyed, and so once all its earlier traffic is recorded.

        A proxy that has gone with its pod obeys nothing, and its answer is empty.
        """
        with self._turn:
            if not self.alive:
                return {}
            with contextlib.suppress(OSError):
                self._connection.sendall(json.dumps({"do": command, **arguments}).encode() + b"\n")
            try:
                answer = self._answers.get(timeout=_REPLY_SECONDS)
            except queue.Empty:
                self.close()
                answer = {"error": f"no answer in {_REPLY_SECONDS} s"}
        if "error" in answer:
            raise HarnessError(f"the proxy of {self.replica} could not {command}: {answer['error']}")
        return answer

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
            self._answers.put({})
            self._history.notify()

    def _receive(self, message: Json) -> None:
        type = message.pop("type")
        # One proxy's reports keep their order, also while its clock is being learned.
        at = max(self._clock.convert(message.pop("at"), time.monotonic()), self._last_time)
        self._last_time = at
        if type == "done":
            self._answers.put(message)
        elif type == "call":
            self._begin(at, message)
        elif message["id"] in self._open:
            self._continue(type, at, message)

    def _begin(self, at: float, message: Json) -> None:
        common = {
            "time": at,
            "component": self._component,
            "replica": self.replica,
            "facts": message["facts"],
        }
        path = message.get("path", "")
        body = message.get("request") or message.get("body", "")
        call: Call
        if path:
            request = self._decode(path, "request", body)
            fields = {f"request.{name}": value for name, value in scalar_fields(request).items()}
            call = RpcCall(**common, request=request, fields=fields)
        else:
            call = ApiCall(**common, version_before=message.get("version_before", ""))
            with contextlib.suppress(ValueError, RecursionError):  # a build may send anything
                call.request = json.loads(body)
        self._open[message["id"]] = (call, path)
        self._history.append(call, wire_bytes=len(body))

    def _continue(self, type: str, at: float, message: Json) -> None:
        id = message.pop("id")
        call, path = self._open[id]
        if type == "event":
            resource = call.facts["resource"]
            self._history.append(
                WatchEvent(
                    time=at, component=self._component, replica=self.replica, resource=resource, **message
                )
            )
            return
        if type == "exec":
            # Not on this thread, which has to read the proxy's acknowledgement.
            threading.Thread(target=self._answer_exec, args=[id, call.facts, message], daemon=True).start()
            return
        if type == "fired":
            call.faulted = True
            event = f"{message['event']} {message['name']}".strip() if message.get("event") else ""
            self._on_fired(message["rule"], call, event)
        elif type == "reply":
            if isinstance(call, ApiCall):
                call.version_after = message.get("version_after", "")
                call.has_created = message["code"] == 201
                call.lease_holder = message.get("lease_holder")
            else:
                call.reply = self._decode(path, "response", message["reply"])
            call.code = message["code"]
        else:
            call.message = message.get("message", "")
            call.code = message["code"]
            call.ended = at
            del self._open[id]
        self._history.notify()

    def _answer_exec(self, id: int, facts: Json, asked: Json) -> None:
        result = None
        if self._on_exec:
            result = self._on_exec(facts["namespace"], facts["name"], asked["container"], asked["command"])
        with contextlib.suppress(HarnessError):  # the link is then closed, and that is noticed
            self.do("answer_exec", id=id, result=result)

    def _decode(self, path: str, side: str, data: str) -> Any:
        assert self._contract
        return getattr(self._contract.methods[path], side).FromString(base64.b64decode(data))
