"""The Nodes of one test."""

import functools
from collections.abc import Callable, Mapping

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import disruptions
from pytest_spurconform.cluster.node_agent import PHASE, TOLERATION, simulated_kubelet
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.kube.client import Json
from pytest_spurconform.testing.judge import Judge
from pytest_spurconform.testing.objects import Objects


def _is_of_a_daemon_set(pod: Json) -> bool:
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))


class Nodes:
    """Makes simulated Nodes, which only pods with `toleration` are scheduled to. Nothing runs on them."""

    toleration = TOLERATION

    def __init__(self, deployment: Deployment, objects: Objects, judge: Judge) -> None:
        self.labels: dict[str, str] = {}  # given to each Node made with no `labels` of its own
        self.phase_of: Callable[[Json], str] = lambda pod: "Running"  # what becomes of a pod bound to one
        self._deployment = deployment
        self._kube = deployment.kube
        self._agent = deployment.context.node_agent
        self._simulation = deployment.context.simulation
        self._objects = objects
        self._judge = judge
        self._made: dict[str, Json] = {}

    def create(
        self,
        name: str | None = None,
        *,
        cpus: int | str = 4,
        memory: str = "8Gi",
        labels: Mapping[str, str] | None = None,
        tainted: bool = True,
    ) -> str:
        """Adds a Ready Node and returns its name."""
        name = name or names.fresh("node")
        self.take_charge()
        if self._simulation:
            kubelet = self._simulation.pods.kubelet(self.wanted_phase)
        else:
            kubelet = simulated_kubelet(self._kube, self.wanted_phase)
        allocatable = {"cpu": str(cpus), "memory": memory, "pods": "110"}
        labels = self.labels if labels is None else labels
        node = self._agent.add(name, kubelet, allocatable, labels, tainted=tainted)
        self._made[name] = self._objects.adopt(node)
        self._objects.at_end(functools.partial(self._abandon, name))
        return name

    def take_charge(self) -> None:
        """For the rest of the test, no Node is added for a pod that lacks one."""
        if self._simulation:
            self._simulation.pool.close()

    def resize(self, name: str, *, cpus: int | str, memory: str) -> None:
        resources = {"cpu": str(cpus), "memory": memory}
        self._kube.patch(
            self._simulated(name), {"status": {"capacity": resources, "allocatable": resources}}, "status"
        )

    def label(self, name: str, labels: Mapping[str, str | None]) -> None:
        self._kube.patch(self._simulated(name), {"metadata": {"labels": labels}})

    def delete(self, name: str) -> None:
        self._kube.delete(self._simulated(name))
        self._judge.note("test", "change", f"deletes Node {name}")

    def is_simulated(self, name: str) -> bool:
        """Whether this test made it, or it was added for its pods. Only such a Node can be changed, drained or lost."""
        return self._find(name) is not None

    def lose(self, name: str) -> None:
        """Its kubelet goes silent and the Node is removed. Its pods are unready, then Failed, then deleted."""
        node = self._simulated(name)
        self._agent.call(functools.partial(self._silence, name))
        self._kube.delete(node)
        if self._simulation:
            self._simulation.pool.forget(name)
        for pod in self._pods_on(name):
            disruptions.collect_orphan(self._kube, pod)
        self._judge.fault(f"Node {name} is lost", "done")

    def drain(self, name: str) -> list[Json]:
        """Cordons it, and asks the Eviction API once for each pod but those of DaemonSets.

        Returns the pods that a disruption budget keeps there. Call it again to go on.
        """
        self._kube.patch(self._simulated(name), {"spec": {"unschedulable": True}})
        self._judge.note("test", "change", f"drains Node {name}")
        movable = [pod for pod in self._pods_on(name) if not _is_of_a_daemon_set(pod)]
        return [pod for pod in movable if not disruptions.request_eviction(self._kube, pod)]

    def set_phase(self, pod: Json, phase: str) -> None:
        """Has a pod on a simulated Node go to that phase. `in_phase` does so for one not yet created."""
        self._kube.patch(pod, {"metadata": {"annotations": self.in_phase(phase)}})

    @staticmethod
    def in_phase(phase: str) -> dict[str, str]:
        return {PHASE: phase}

    def wanted_phase(self, pod: Json) -> str:
        """The phase that a pod on a simulated Node is in, or is on its way to."""
        return pod["metadata"].get("annotations", {}).get(PHASE) or self.phase_of(pod)

    def borrow_worker(self) -> str:
        """Lends `labels` to a Node on which pods really run, until the test ends."""
        workers = self._deployment.context.runtime.worker_nodes()
        node = self._kube.nodes.get(workers[0]) if workers else None
        if node is None:
            raise HarnessError("the cluster has no Ready, untainted Node to run a pod on")
        before = {key: node["metadata"]["labels"].get(key) for key in self.labels}
        self._objects.at_end(lambda: self._kube.patch(node, {"metadata": {"labels": before}}))
        self._kube.patch(node, {"metadata": {"labels": self.labels}})
        return workers[0]

    def _find(self, name: str) -> Json | None:
        return self._made.get(name) or (self._simulation.pool.get(name) if self._simulation else None)

    def _simulated(self, name: str) -> Json:
        node = self._find(name)
        if node is None:
            raise HarnessError(f"Node {name} was not made by this test, which may change only its own")
        return node

    def _pods_on(self, name: str) -> list[Json]:
        return self._kube.pods.list(fields=f"spec.nodeName={name}")

    def _silence(self, name: str) -> None:
        self._agent.forget(name)
        if self._simulation:
            self._simulation.pods.forget_node(name)

    def _abandon(self, name: str) -> None:
        self._silence(name)
        for pod in self._deployment.pods.objects:
            if pod["spec"].get("nodeName") == name:
                self._kube.delete(pod, force=True)
