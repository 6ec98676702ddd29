"""Records for tests of the oracles and the planner."""

import itertools

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import ApiCall, Observed, RpcCall

_versions = itertools.count(1)


def api(verb, resource, name="", code=200, *, time=1, replica="pod", holder=None, **more):
    facts = {
        "verb": verb,
        "group": "",
        "resource": resource,
        "subresource": "",
        "namespace": "",
        "name": name,
    }
    return ApiCall(
        component="operator",
        replica=replica,
        time=time,
        facts={"wire": "api", **facts, **more},
        code=code,
        version_after=f"w{next(_versions)}",
        has_created=verb == "create" and code < 300,
        lease_holder=holder,
    )


def rpc(method, **fields):
    facts = {"wire": "grpc", "route": "peer", "method": method}
    return RpcCall(component="operator", replica="pod", time=1, facts=facts, code="OK", fields=fields)


def seen(kind="Note", name="note", *, type="ADDED", time=1, uid=None, metadata=None, **fields):
    identity = {"name": name, "uid": uid or f"uid-of-{name}", "resourceVersion": str(next(_versions))}
    obj = {"apiVersion": "v1", "kind": kind, "metadata": identity | (metadata or {}), **fields}
    return Observed(time=time, type=type, object=obj, resource=f"{kind.lower()}s")


def history(*records):
    return History(records)
