"""What a Kubernetes API request means, read from its method, URL and body."""

import json
import re
from collections.abc import Mapping

from pytest_spurconform.proxy.interceptor import Json

_VERBS = {"POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}
_PROTOBUF_MAGIC = b"k8s\0"


def describe(method: str, path: str, query: Mapping[str, str], body: bytes) -> Json:
    found = re.fullmatch(r"/(?:api|apis/([^/]+))/[^/]+/(watch/)?(.+?)/?", path)
    if not found:
        return {"verb": method.lower(), "path": path}
    parts, namespace = found[3].split("/"), ""
    if parts[0] == "namespaces" and len(parts) > 2 and parts[2] not in ("status", "finalize"):
        namespace, parts = parts[1], parts[2:]
    resource, name, subresource = [*parts, "", ""][:3]
    # The server takes any other value for true, and ignores the parameter on a single object.
    is_watch = bool(found[2]) or (not name and query.get("watch", "0").lower() not in ("false", "0"))
    verb = _VERBS.get(method) or ("watch" if is_watch else "get" if name else "list")
    if verb == "create" and not name:
        name = _name_in(body)
    return {
        "verb": "deletecollection" if verb == "delete" and not name else verb,
        "group": found[1] or "",
        "resource": resource,
        "subresource": subresource,
        "namespace": namespace,
        "name": name,
        "selector": query.get("labelSelector", ""),
        # Only a write that names the version it has read can meet a conflict.
        "conditional": verb == "update" or (verb == "patch" and b"resourceVersion" in body),
        # A streaming list is a watch that starts with every object.
        "relist": verb == "list"
        or (verb == "watch" and query.get("sendInitialEvents", "").lower() == "true"),
    }


def version_number(resource_version: str) -> int:
    """0 for a version that is unset, or that cannot be ordered."""
    return int(resource_version) if re.fullmatch("[0-9]{1,20}", resource_version) else 0


def json_only(accept: str) -> str:
    """An Accept header without binary encodings, so that a watch has one event a line."""
    kept = [way for way in accept.split(",") if way.strip().startswith("application/json")]
    return ",".join(kept) or "application/json"


def _name_in(body: bytes) -> str:
    try:
        if body.startswith(_PROTOBUF_MAGIC):  # the envelope's object, its metadata, its name
            return _field(_field(_field(body[len(_PROTOBUF_MAGIC) :], 2), 1), 1).decode()
        return str(json.loads(body)["metadata"]["name"] or "")
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


def _field(message: bytes, number: int) -> bytes:
    """A field that only length-delimited fields precede."""
    position = 0
    while True:
        tag, position = _varint(message, position)
        length, position = _varint(message, position)
        if tag >> 3 == number:
            return message[position : position + length]
        position += length


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[position] & 0x7F) << shift
        position, shift = position + 1, shift + 7
        if data[position - 1] < 0x80:
            return value, position
