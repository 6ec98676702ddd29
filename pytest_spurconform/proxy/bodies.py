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


def message_in(status: bytes) -> str:
    return _text_at(status, message=3)


def is_removed(body: bytes) -> bool:
    """Whether nothing keeps this deleted object any longer."""
    return bool(_value_at(body, metadata=1, deletionTimestamp=9)) and not (
        _value_at(body, metadata=1, finalizers=14)
        or _value_at(body, metadata=1, deletionGracePeriodSeconds=10)
    )


def _text_at(body: bytes, **path: int) -> str:
    value = _value_at(body, **path)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str) else ""


def _value_at(body: bytes, **path: int) -> object:
    """`path` gives each step's JSON key with its protobuf field number. A body without it gives None."""
    if body.startswith(_PROTOBUF_MAGIC):
        return _protobuf_value_at(body.removeprefix(_PROTOBUF_MAGIC), _OBJECT_IN_ENVELOPE, *path.values())
    try:
        value = json.loads(body)
        for key in path:
            value = value[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return value


def _protobuf_value_at(value: object, *numbers: int) -> object:
    from google.protobuf import empty_pb2, unknown_fields  # only Go clients send it, and it is slow to load
    from google.protobuf.message import DecodeError

    try:
        for number in numbers:
            if not isinstance(value, bytes):
                return None
            fields: Any = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(value))
            value = next((field.data for field in fields if field.field_number == number), None)
    except DecodeError:
        return None
    return value
