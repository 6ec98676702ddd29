"""gRPC contracts, loaded from descriptor sets: generated stubs would pin every user's protobuf version."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory


@dataclass(frozen=True)
class Method:
    service: str
    name: str
    path: str
    request: Any
    response: Any


def _message_class(pool: Any, type_name: str) -> Any:
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(type_name.lstrip(".")))


class Contract:
    """The unary methods and the enum values of one descriptor set."""

    def __init__(self, descriptor_set: bytes) -> None:
        self.descriptor_set = descriptor_set
        self.methods: dict[str, Method] = {}
        self._enums: dict[str, dict[int, str]] = {}
        pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(descriptor_set).file:
            pool.Add(file)
            for enum in file.enum_type:
                self._enums[enum.name] = {value.number: value.name for value in enum.value}
            for service in file.service:
                self._add_service(pool, file.package, service)

    def _add_service(self, pool: Any, package: str, service: Any) -> None:
        full_name = f"{package}.{service.name}" if package else service.name
        for method in service.method:
            if method.client_streaming or method.server_streaming:
                continue
            path = f"/{full_name}/{method.name}"
            request = _message_class(pool, method.input_type)
            response = _message_class(pool, method.output_type)
            self.methods[path] = Method(service.name, method.name, path, request, response)

    def service(self, name: str) -> dict[str, Method]:
        return {method.name: method for method in self.methods.values() if method.service == name}

    def enum_name(self, enum: str, number: int) -> str:
        return self._enums[enum].get(number, str(number))


class Stub:
    """`stub.GetNode(name="a")` calls a service over a blocking or an asyncio channel."""

    def __init__(self, channel: Any, methods: dict[str, Method], timeout: float) -> None:
        self._channel = channel
        self._methods = methods
        self._timeout = timeout

    def __getattr__(self, name: str) -> Any:
        method = self._methods[name]
        call = self._channel.unary_unary(
            method.path, method.request.SerializeToString, method.response.FromString
        )
        return lambda **fields: call(method.request(**fields), timeout=self._timeout)


# Peers restart often under test, and no call between them may take a detour through an HTTP proxy.
CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
    ("grpc.max_receive_message_length", 32 << 20),
]
SERVER_OPTIONS = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", 32 << 20)]


@functools.cache
def load(name: str) -> Contract:
    return Contract((Path(__file__).parent / f"{name}.pb").read_bytes())
