"""Makes sure that what a custom resource owns goes when it does.

Kubernetes' garbage collector looks for new kinds every 30 s. Until it has, a build that relies on owner references
would be blamed for what is left behind.
"""

import contextlib
import uuid

from pytest_spurconform._base import names, processes
from pytest_spurconform._base.timings import poll
from pytest_spurconform.cluster.info import CLIENT_FLAGS, ClusterInfo
from pytest_spurconform.deploy.installation import Installation
from pytest_spurconform.kube.client import Kube

_DISCOVERY_SECONDS = 40


def start_another(held: contextlib.ExitStack, cluster: ClusterInfo) -> None:
    """A new collector knows every kind from its start. It does no harm beside the cluster's own."""
    flags = ["--controllers=garbagecollector", *(f"--{flag}={value}" for flag, value in CLIENT_FLAGS.items())]
    argv = [f"{cluster.binaries}/kube-controller-manager", f"--kubeconfig={cluster.kubeconfig}", *flags]
    held.callback(processes.Process(argv, processes.Log(), env={}).kill)


def wait_for_discovery(kube: Kube, installation: Installation, namespace: str) -> None:
    """The collector knows the newest kind once it removes an object whose owner of that kind does not exist."""
    kind = installation.custom_resources[-1]

    def is_collected() -> bool:
        # A new object each time, since the collector backs off from one whose owner's kind it did not know.
        owner = {"apiVersion": kind.api_version, "kind": kind.kind, "name": "none", "uid": str(uuid.uuid4())}
        metadata = {"name": names.fresh("orphan"), "namespace": namespace, "ownerReferences": [owner]}
        orphan = kube.create(
            installation.labelled({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
        )
        is_gone = poll(lambda: not kube.refresh(orphan), 1)
        kube.delete(orphan)
        return bool(is_gone)

    poll(is_collected, _DISCOVERY_SECONDS)  # a cluster with no collector is no reason to stop
