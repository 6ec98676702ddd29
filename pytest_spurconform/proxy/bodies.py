"""The few fields of an API body that are recorded, whether it is JSON or protobuf."""

import json
from typing import Any

_PROTOBUF_MAGIC = b"k8s\0"
_OBJECT_IN_ENVELOPE = 2


def name_in(body: bytes) -> str:
    return _text_at(body, metadata=1, name=1)


def version_in(body: bytes) -> str:
    return _text_at(body, metadata=1, resourceVersion=6)


def lease_holder_in(body: bytes) -> str:
    return _text_at(body, spec=2, holderIdentity=1)


def _text_at(body: bytes, **path: int) -> str:
    """`path` gives each step's JSON key with its protobuf field number. A body without it gives ""."""
    if body.startswith(_PROTOBUF_MAGIC):
        return _protobuf_text_at(body.removeprefix(_PROTOBUF_MAGIC), _OBJECT_IN_ENVELOPE, *path.values())
    try:
        value = json.loads(body)
        for key in path:
            value = value[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
    return value if isinstance(value, str) else ""


def _protobuf_text_at(message: bytes, *numbers: int) -> str:
    from google.protobuf import empty_pb2, unknown_fields  # only Go clients send it, and it is slow to load
    from google.protobuf.message import DecodeError

    try:
        for number in numbers:
            fields: Any = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
            values = [field.data for field in fields if field.field_number == number]
            message = values[0] if values and isinstance(values[0], bytes) else b""
    except DecodeError:
        return ""
    return message.decode(errors="replace")
