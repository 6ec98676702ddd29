"""Runs one stage of a package on a Node, as a Job."""

from collections.abc import Callable

from pytest_spurconform.reference.common.informer import Informer
from pytest_spurconform.reference.common.kube import Json, Kube, Resource
from pytest_spurconform.reference.operator.nodewright.model import (
    GROUP,
    NODEWRIGHTS,
    Host,
    Package,
    Rollout,
    digest,
)

JOBS = Resource("batch/v1", "jobs")
_OWNER = f"{GROUP}/name"


class Stages:
    def __init__(self, kube: Kube, on_change: Callable[[Json], object]) -> None:
        self._kube = kube
        self.jobs = Informer(kube, JOBS, on_change, namespace=kube.namespace, labels=_OWNER)

    async def run(self, host: Host, package: Package, stage: str) -> str:
        """Sees that the stage's Job exists, and returns `in_progress`, `erroring` or `complete`."""
        name = self.job_name(host, package, stage)
        job = self.jobs.objects.get((self._kube.namespace, name))
        if not job:
            await self.start(self._job(name, host, package, stage))
            return "in_progress"
        outcomes = {one["type"] for one in job["status"].get("conditions", []) if one["status"] == "True"}
        # The Job controller takes a second to notice that a pod has succeeded.
        if "Complete" in outcomes or any(_has_succeeded(pod, job) for pod in host.pods):
            return "complete"
        return "erroring" if "Failed" in outcomes else "in_progress"

    def job_name(self, host: Host, package: Package, stage: str) -> str:
        """Short whatever the Node's name, and the same on each pass, so that a lagging cache doubles no Job."""
        # The run tells a package's second installation from its first, whose Jobs are kept.
        run = host.state[package.key].get("run")
        return f"{stage}-{digest(host.rollout.uid, host.node['metadata']['uid'], package.key, run)}"

    async def start(self, job: Json) -> None:
        await self._kube.create(JOBS, job)

    async def delete_all(self, rollout: Rollout) -> None:
        path = JOBS.path(self._kube.namespace)
        options = {"propagationPolicy": "Background"}
        await self._kube.request("DELETE", path, options, labelSelector=f"{_OWNER}={rollout.name}")

    def _job(self, name: str, host: Host, package: Package, stage: str) -> Json:
        rollout = host.rollout
        version = package.spec["version"]
        labels = {
            _OWNER: rollout.name,
            f"{GROUP}/package": f"{package.name}-{version}",
            f"{GROUP}/stage": stage,
        }
        owner = {"apiVersion": NODEWRIGHTS.api_version, "kind": "NodeWright", "name": rollout.name}
        cordon = {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}
        pod = {
            "nodeName": host.name,
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "tolerations": [cordon, *rollout.spec.get("additionalTolerations", [])],
            "containers": [{"name": stage, "image": f"{package.spec['image']}:{version}", "args": [stage]}],
        }
        return {
            "metadata": {
                "name": name,
                "namespace": self._kube.namespace,
                "labels": labels,
                "ownerReferences": [owner | {"uid": rollout.uid}],
            },
            "spec": {"template": {"metadata": {"labels": labels}, "spec": pod}},
        }


def _has_succeeded(pod: Json, job: Json) -> bool:
    owners = [owner["uid"] for owner in pod["metadata"].get("ownerReferences", [])]
    return job["metadata"]["uid"] in owners and pod["status"].get("phase") == "Succeeded"
