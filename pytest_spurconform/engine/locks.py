"""Spares a new process the wait for a dead one's Lease, which is 15 s for most builds."""

import contextlib
import json

from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.history.records import ApiCall
from pytest_spurconform.kube.client import ApiError
from pytest_spurconform.oracles import leaders

_LEASE = ("coordination.k8s.io/v1", "Lease")


def release(component: Component) -> None:
    """Only for when no process that could hold the Lease is left. It is then as if its time had passed."""
    kube = component.context.kube
    for (resource, namespace, name), taker in leaders.locks(component.context.history).items():
        if taker != component.name:
            continue
        if resource == "leases":
            lease = kube.resource(*_LEASE).get(name, namespace)
            if lease:
                kube.patch(lease, {"spec": {"holderIdentity": ""}})
        elif resource == "configmaps" and (lock := kube.resource("v1", "ConfigMap").get(name, namespace)):
            record = json.dumps({"holderIdentity": "", "leaseDurationSeconds": 1})
            kube.patch(lock, {"metadata": {"annotations": {leaders.LOCK_ANNOTATION: record}}})


def release_of(component: Component, replica: Replica, killed: float) -> None:
    """The Leases that one process held when it was killed, unless another has written them since."""
    kube = component.context.kube
    calls = [call for call in component.context.history.of(ApiCall, since=0) if call.lease_holder]
    last = {(call.name, call.namespace): call for call in calls if call.time < killed}
    for (name, namespace), call in last.items():
        lease = call.replica == replica.name and kube.resource(*_LEASE).get(name, namespace)
        if lease and call.version_after:
            unchanged = {"resourceVersion": call.version_after}
            with contextlib.suppress(ApiError):  # a conflict
                kube.patch(lease, {"metadata": unchanged, "spec": {"holderIdentity": ""}})


def release_abandoned(deployment: Deployment) -> None:
    for component in deployment.components.values():
        if not component.replicas:
            release(component)
