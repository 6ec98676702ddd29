"""Untainted Nodes, which appear once a workload needs one, as an autoscaler's would."""

import re
import threading

from pytest_spurconform._base import names
from pytest_spurconform.cluster import ownership
from pytest_spurconform.cluster.node_agent import NodeAgent
from pytest_spurconform.cluster.simulation.pods import SimulatedPods
from pytest_spurconform.kube.client import Json, Kube, condition, name_of

POOL = "spurconform.io/on-demand"  # any deployment that starts deletes Nodes with this label
_ZONES = "abcdefghijklmnop"  # one Node in each
_FIRST_ZONES = _ZONES[:3]  # for a quorum whose members must keep apart
# Room for dozens of copies of a scenario, each with a database's requests.
_ALLOCATABLE = {"cpu": "4096", "memory": "32Ti", "ephemeral-storage": "256Ti", "pods": "1000"}
# The scheduler's words for a pod that one more Node would help.
_CROWDED = re.compile(r"(\d+) node\(s\) [^,.]*(?:anti-affinity|free ports|were unschedulable)")


class NodePool:
    def __init__(self, kube: Kube, agent: NodeAgent, pods: SimulatedPods) -> None:
        self._kube = kube
        self._agent = agent
        self._pods = pods
        self._is_open = False
        self._nodes: dict[str, Json] = {}  # by zone
        self._lock = threading.Lock()

    def open(self) -> None:
        self._is_open = True

    def fill(self) -> None:
        with self._lock:
            for zone in _FIRST_ZONES:
                if self._is_open and zone not in self._nodes:
                    self._nodes[zone] = self._add(zone)

    def make_room_for(self, pod: Json) -> None:
        """Adds a Node if the pod must keep away from all that there are."""
        refusals = (condition(pod, "PodScheduled") or {}).get("message", "").partition("preemption:")[0]
        crowded = sum(map(int, _CROWDED.findall(refusals)))
        with self._lock:
            free = [zone for zone in _ZONES if zone not in self._nodes]
            if free and 0 < len(self._nodes) <= crowded:
                self._nodes[free[0]] = self._add(free[0])

    def get(self, name: str) -> Json | None:
        with self._lock:
            return next((node for node in self._nodes.values() if name_of(node) == name), None)

    def forget(self, name: str) -> None:
        """Another takes its place once a pod needs one."""
        with self._lock:
            self._nodes = {zone: node for zone, node in self._nodes.items() if name_of(node) != name}

    def close(self) -> None:
        """Takes the Nodes and their pods away, and adds none until it is opened again."""
        with self._lock:
            self._is_open = False
            nodes = list(self._nodes.values())
            self._nodes = {}
        for node in nodes:
            self._agent.forget(name_of(node))
            self._pods.forget_node(name_of(node))
        _remove(self._kube, nodes)

    def _add(self, zone: str) -> Json:
        labels = {
            POOL: "true",
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
            "topology.kubernetes.io/region": "simulated",
            "topology.kubernetes.io/zone": f"simulated-{zone}",
        }
        name = names.fresh("spurconform-pool")
        return self._agent.add(name, self._pods.kubelet(), _ALLOCATABLE, labels, tainted=False)


def remove_leftovers(kube: Kube) -> None:
    """Those of a run that was killed."""
    _remove(kube, list(filter(ownership.is_marked, kube.nodes.list(labels=POOL))))


def _remove(kube: Kube, nodes: list[Json]) -> None:
    for node in nodes:  # all of them first, or a pod's replacement would go to the next
        kube.delete(node)
    for node in nodes:
        for pod in kube.pods.list(fields=f"spec.nodeName={name_of(node)}"):
            kube.delete(pod, force=True)
