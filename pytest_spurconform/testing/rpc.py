"""The harness's own gRPC calls to a component."""

from dataclasses import dataclass
from typing import Any

import grpc

from pytest_spurconform import protocol
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.history import probe_reads


@dataclass(frozen=True)
class Answer:
    method: str
    code: str
    message: str = ""
    reply: Any = None

    def __str__(self) -> str:
        return f"{self.method} answered {self.code}{f': {self.message}' if self.message else ''}"

    def required(self) -> Any:
        """The reply of a call that only sets a test up."""
        if self.code != "OK":
            raise HarnessError(f"the test could not be set up: {self}")
        return self.reply


class Client:
    def __init__(self, methods: dict[str, protocol.Method], within: Deadline) -> None:
        self._methods = methods
        self._within = within
        self._channels: dict[str, grpc.Channel] = {}

    def call(self, address: str, method: str, /, **fields: Any) -> Answer:
        probe_reads.note("outside")
        if address not in self._channels:
            self._channels[address] = grpc.insecure_channel(address, protocol.CHANNEL_OPTIONS)
        stub = protocol.Stub(self._channels[address], self._methods, self._within.seconds)
        try:
            return Answer(method, "OK", reply=getattr(stub, method)(**fields))
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAVAILABLE:
                self._channels.pop(address).close()  # or it would go on failing after the peer is back
            return Answer(method, error.code().name, error.details() or "")

    def close(self) -> None:
        while self._channels:
            self._channels.popitem()[1].close()
