"""Decides whether a Workload fits its ClusterQueue's quota, and where in a topology its pods go."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pytest_spurconform.reference.common.kube import Json, quantity
from pytest_spurconform.reference.common.objects import is_true

Domain = tuple[str, ...]  # one label value for each level


class Pending(Exception):
    """Why a Workload cannot be admitted now."""


@dataclass(frozen=True)
class Flavor:
    node_labels: Mapping[str, str]
    levels: tuple[str, ...] = ()  # none without a topology


def _milli(amounts: Json) -> Counter[str]:
    return Counter({name: int(quantity(amount) * 1000) for name, amount in amounts.items()})


def _times(amounts: Counter[str], count: int) -> Counter[str]:
    return Counter({name: amount * count for name, amount in amounts.items()})


def _requests(pod_set: Json) -> Counter[str]:
    containers = pod_set["template"]["spec"]["containers"]
    return sum((_milli(each.get("resources", {}).get("requests", {})) for each in containers), Counter())


def is_finished(workload: Json) -> bool:
    return is_true(workload, "Finished")


def admission_of(workload: Json) -> Json | None:
    """What a Workload holds. A finished one holds nothing."""
    return None if is_finished(workload) else workload.get("status", {}).get("admission")


class Ledger:
    """What the admitted Workloads use, of each queue's quota and of each domain's Nodes."""

    def __init__(
        self, flavors: Mapping[str, Flavor], nodes: Iterable[Json], workloads: Iterable[Json]
    ) -> None:
        self._flavors = flavors
        self._nodes = list(nodes)
        self._quota_used: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._room_used: defaultdict[tuple[str, Domain], Counter[str]] = defaultdict(Counter)
        for workload in workloads:
            if admission := admission_of(workload):
                pod_sets = {pod_set["name"]: pod_set for pod_set in workload["spec"]["podSets"]}
                for assignment in admission["podSetAssignments"]:
                    self._charge(admission["clusterQueue"], pod_sets[assignment["name"]], assignment)

    def admit(self, workload: Json, queue: Json) -> Json:
        """The Workload's `status.admission`. Make a new ledger afterwards, whatever the answer."""
        name = queue["metadata"]["name"]
        assignments = []
        for pod_set in workload["spec"]["podSets"]:
            assignments.append(self._assign(pod_set, queue))
            self._charge(name, pod_set, assignments[-1])
        return {"clusterQueue": name, "podSetAssignments": assignments}

    def _charge(self, queue: str, pod_set: Json, assignment: Json) -> None:
        for flavor in set(assignment["flavors"].values()):
            self._quota_used[queue, flavor] += _times(_requests(pod_set), assignment["count"])
            for domain in assignment.get("topologyAssignment", {}).get("domains", []):
                self._room_used[flavor, tuple(domain["values"])] += _times(
                    _requests(pod_set), domain["count"]
                )

    def _assign(self, pod_set: Json, queue: Json) -> Json:
        reasons = []
        for group in queue["spec"].get("resourceGroups", []):
            for quota in group["flavors"]:
                try:
                    return self._assign_to(pod_set, queue["metadata"]["name"], quota)
                except Pending as reason:
                    reasons.append(f"flavor {quota['name']} {reason}")
        raise Pending("; ".join(reasons) or "the ClusterQueue has no flavor")

    def _assign_to(self, pod_set: Json, queue: str, quota: Json) -> Json:
        name = quota["name"]
        count = pod_set.get("count", 1)
        if name not in self._flavors:
            raise Pending("is missing from the flavor cache")
        wanted = _times(_requests(pod_set), count)
        nominal = _milli({each["name"]: each["nominalQuota"] for each in quota["resources"]})
        if not wanted <= nominal - self._quota_used[queue, name]:
            raise Pending("has too little quota left")
        assignment = {"name": pod_set["name"], "count": count, "flavors": dict.fromkeys(wanted, name)}
        if level := pod_set.get("topologyRequest", {}).get("required"):
            assignment["topologyAssignment"] = self._place(name, level, _requests(pod_set), count)
        elif self._flavors[name].levels:
            raise Pending("takes only pod sets that require a topology level")
        return assignment

    def _place(self, name: str, level: str, requests: Counter[str], count: int) -> Json:
        """Fills the tightest domain of `level` that has room for every pod."""
        levels = self._flavors[name].levels
        if level not in levels:
            raise Pending(f"has no topology level {level}")
        slots: defaultdict[Domain, dict[Domain, int]] = defaultdict(dict)
        for leaf, capacity in sorted(self._capacities(self._flavors[name]).items()):
            free = capacity - self._room_used[name, leaf]
            fitting = min((free[resource] // amount for resource, amount in requests.items()), default=count)
            slots[leaf[: levels.index(level) + 1]][leaf] = fitting
        roomy = [leaves for leaves in slots.values() if sum(leaves.values()) >= count]
        if not roomy:
            raise Pending(f"has no {level} with room for {count} pods")
        domains = []
        for leaf, fitting in min(roomy, key=lambda leaves: sum(leaves.values())).items():
            if taken := min(fitting, count):
                domains.append({"values": list(leaf), "count": taken})
                count -= taken
        return {"levels": list(levels), "domains": domains}

    def _capacities(self, flavor: Flavor) -> dict[Domain, Counter[str]]:
        found: defaultdict[Domain, Counter[str]] = defaultdict(Counter)
        for node in self._nodes:
            labels = node["metadata"].get("labels", {})
            is_of_flavor = flavor.node_labels.items() <= labels.items()
            if is_true(node, "Ready") and is_of_flavor and set(flavor.levels) <= labels.keys():
                leaf = tuple(labels[level] for level in flavor.levels)
                found[leaf] += _milli(node["status"].get("allocatable", {}))
        return found
