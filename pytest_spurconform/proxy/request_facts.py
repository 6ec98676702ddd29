"""What a Kubernetes API request means, read from its method, URL and body."""

import re
from collections.abc import Mapping

from pytest_spurconform.proxy import bodies
from pytest_spurconform.proxy.interceptor import Json

_VERBS = {"POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}


def describe(method: str, path: str, query: Mapping[str, str], body: bytes) -> Json:
    found = re.fullmatch(r"/(?:api|apis/([^/]+))/[^/]+/(watch/)?(.+?)/?", path)
    if not found:
        return {"verb": method.lower(), "path": path}
    parts = found[3].split("/")
    namespace = ""
    if parts[0] == "namespaces" and len(parts) > 2 and parts[2] not in ("status", "finalize"):
        namespace = parts[1]
        parts = parts[2:]
    resource, name, subresource = [*parts, "", ""][:3]
    # The server ignores the parameter on a single object.
    is_watch = bool(found[2]) or (not name and asks_for(query, "watch"))
    verb = _VERBS.get(method) or ("watch" if is_watch else "get" if name else "list")
    if verb == "create" and not name:
        name = bodies.name_in(body)
    return {
        "verb": "deletecollection" if verb == "delete" and not name else verb,
        "group": found[1] or "",
        "resource": resource,
        "subresource": subresource,
        "namespace": namespace,
        "name": name,
        # Only a write that names the version it has read can meet a conflict.
        "conditional": verb == "update" or (verb == "patch" and b"resourceVersion" in body),
        "dry_run": "dryRun" in query or (verb == "delete" and b'"dryRun"' in body),
        "relist": verb == "list" or (verb == "watch" and _starts_with_every_object(query)),
    }


def asks_for(query: Mapping[str, str], option: str) -> bool:
    """The server takes any other value than these two for true."""
    return query.get(option, "0").lower() not in ("false", "0")


def is_streaming_list(query: Mapping[str, str]) -> bool:
    """Whether a watch asks for every object first, and for a bookmark after the last of them."""
    return query.get("sendInitialEvents", "").lower() == "true"


def allows_stale(query: Mapping[str, str]) -> bool:
    """Whether a list may be answered from any time in the past. Every other list has a lower bound."""
    return query.get("resourceVersion") == "0" and "continue" not in query


def _starts_with_every_object(query: Mapping[str, str]) -> bool:
    if "sendInitialEvents" in query:
        return is_streaming_list(query)
    return query.get("resourceVersion", "") in ("", "0")


def version_number(resource_version: str) -> int:
    """0 for a version that is unset, or that cannot be ordered."""
    return int(resource_version) if re.fullmatch("[0-9]{1,20}", resource_version) else 0


def json_only(accept: str) -> str:
    """An Accept header without binary encodings, so that a watch has one event a line."""
    kept = [way for way in accept.split(",") if way.strip().startswith("application/json")]
    return ",".join(kept) or "application/json"
