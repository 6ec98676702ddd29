"""What is recorded of a write: its body, and the object's version before and after."""

from collections import OrderedDict

from pytest_spurconform.proxy import bodies
from pytest_spurconform.proxy.interceptor import Json

_MAX_OBJECTS = 50_000
_MAX_RECORDED_BODY = 64 << 10
_CREATES_AND_EDITS = ("create", "update", "patch")


class WriteRecorder:
    """Remembers the newest version of each object that the replica has been sent."""

    def __init__(self) -> None:
        self._versions: OrderedDict[tuple[str, ...], str] = OrderedDict()

    def saw(self, facts: Json, version: str) -> None:
        key = _key(facts)
        known = self._versions.pop(key, "")
        # A lagging watch may bring an older version than a write's answer did.
        self._versions[key] = max(known, version, key=lambda text: (len(text), text))
        if len(self._versions) > _MAX_OBJECTS:
            self._versions.popitem(last=False)

    def of_request(self, facts: Json, body: bytes) -> Json:
        if facts["verb"] not in _CREATES_AND_EDITS or "resource" not in facts:
            return {}
        recorded = {"version_before": bodies.version_in(body) or self._versions.get(_key(facts), "")}
        is_secret = facts["resource"] in ("secrets", "tokenreviews")
        if len(body) <= _MAX_RECORDED_BODY and body[:1] in (b"{", b"[") and not is_secret:
            recorded["body"] = body.decode(errors="replace")
        return recorded

    def of_answer(self, facts: Json, body: bytes) -> Json:
        """`body` is that of an answer with a 2xx code."""
        if facts["verb"] not in (*_CREATES_AND_EDITS, "get") or "resource" not in facts or facts["dry_run"]:
            return {}
        version = bodies.version_in(body)
        if facts["name"]:  # a create may leave it to the server
            self.saw(facts, version)
        if facts["verb"] == "get":
            return {}
        if bodies.is_removed(body):
            version = ""  # the write that takes the last finalizer is answered with the old version
        holder = bodies.lease_holder_in(body) if facts["resource"] == "leases" else None
        return {"version_after": version, "lease_holder": holder}


def _key(facts: Json) -> tuple[str, ...]:
    return tuple(facts[key] for key in ("group", "resource", "namespace", "name"))
