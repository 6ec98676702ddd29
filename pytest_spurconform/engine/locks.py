"""Spares a new process the wait for a dead one's Lease, which is 15 s for most builds."""

import json

from pytest_spurconform.deploy.component import Component
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.oracles import leaders


def release(component: Component) -> None:
    """Only for when no process that could hold the Lease is left. It is then as if its time had passed."""
    kube = component.context.kube
    for (resource, namespace, name), taker in leaders.locks(component.context.history).items():
        if taker != component.name:
            continue
        if resource == "leases":
            lease = kube.resource("coordination.k8s.io/v1", "Lease").get(name, namespace)
            if lease:
                kube.patch(lease, {"spec": {"holderIdentity": ""}})
        elif resource == "configmaps" and (lock := kube.resource("v1", "ConfigMap").get(name, namespace)):
            record = json.dumps({"holderIdentity": "", "leaseDurationSeconds": 1})
            kube.patch(lock, {"metadata": {"annotations": {leaders.LOCK_ANNOTATION: record}}})


def release_abandoned(deployment: Deployment) -> None:
    for component in deployment.components.values():
        if not component.replicas:
            release(component)
