"""Kueue's queues, Workloads and gated pods, in whichever API versions the build serves."""

import contextlib
import json
from dataclasses import dataclass

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.kube.client import ApiError, Json, Kube, condition, is_true, name_of
from pytest_spurconform.profiles.kueue.lease import LeaseTerms
from pytest_spurconform.testing.leadership import Leadership
from pytest_spurconform.testing.trial import Trial

GROUP = "kueue.x-k8s.io"
_PLURALS = {
    "Topology": "topologies",
    "ResourceFlavor": "resourceflavors",
    "ClusterQueue": "clusterqueues",
    "LocalQueue": "localqueues",
    "Workload": "workloads",
}
_POOL = "spurconform.io/pool"
_RACK = "spurconform.io/rack"
_GATE = {"name": f"{GROUP}/topology"}
_POD_SET = "main"


@dataclass(frozen=True)
class Queue:
    name: str  # the LocalQueue's
    flavor: Json
    rack: str | None  # the only one with room for a Workload; None without a topology


def served_version(kube: Kube, kind: str) -> str:
    """The stored version if it is served, since any other may need a conversion webhook."""
    crds = kube.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition")
    crd = crds.get(f"{_PLURALS[kind]}.{GROUP}")
    served = [version for version in crd["spec"]["versions"] if version["served"]] if crd else []
    if not served:
        raise HarnessError(f"the cluster serves no {kind} of {GROUP}; point `crds` at all the build's CRDs")
    return f"{GROUP}/{max(served, key=lambda version: version['storage'])['name']}"


class Kueue:
    def __init__(self, trial: Trial) -> None:
        self._deployment = trial.deployment
        self._objects = trial.objects
        self._nodes = trial.nodes
        self._kube = trial.deployment.kube
        self._judge = trial.judge
        self._timings = trial.judge.timings
        self._versions = {kind: served_version(self._kube, kind) for kind in _PLURALS}
        self._made: list[Json] = []
        self._created_at: dict[str, float] = {}  # by name
        self._queues: dict[str, Queue] = {}
        self.operator = trial.deployment["operator"]
        self.operator.start(1)
        self.election = Leadership(self.operator)
        self.lease = LeaseTerms(trial, self.election)
        # The pod of an earlier test may have left the Lease to expire.
        with self._judge.prerequisite("KQ-3") if self.election.holder else contextlib.nullcontext():
            self.election.wait_for_leader()
        trial.at_end(self.close)
        namespace = trial.objects.namespace
        self._workloads = trial.objects.watch(self._versions["Workload"], "Workload", namespace)
        self._pods = trial.objects.watch("v1", "Pod", namespace)

    def create_queue(self, *, topology: bool = True) -> Queue:
        """A flavor and its queues, with quota to spare. With `topology`, also two racks of one Node each."""
        pool = {_POOL: names.fresh("pool")}
        spec: Json = {"nodeLabels": pool}
        rack = names.fresh("rack") if topology else None
        if rack:
            self._nodes.create(cpus=1, labels=pool | {_RACK: names.fresh("cramped")})
            self._nodes.create(cpus=16, labels=pool | {_RACK: rack})
            spec["topologyName"] = name_of(self._create("Topology", {"levels": [{"nodeLabel": _RACK}]}))
        # Each name is new: a ClusterQueue named like the flavor would hide kueue#3612.
        flavor = self._create("ResourceFlavor", spec)
        quota = {"name": name_of(flavor), "resources": [{"name": "cpu", "nominalQuota": "16"}]}
        groups = [{"coveredResources": ["cpu"], "flavors": [quota]}]
        cluster_queue = self._create("ClusterQueue", {"namespaceSelector": {}, "resourceGroups": groups})
        name = name_of(self._create("LocalQueue", {"clusterQueue": name_of(cluster_queue)}))
        self._queues[name] = Queue(name, flavor, rack)
        return self._queues[name]

    def submit(self, queue: Queue) -> Json:
        """A Workload of two pods with one CPU each. In a queue with a topology, they must share a rack."""
        pod_set = {"name": _POD_SET, "count": 2, "template": {"spec": self._pod_spec(queue)}}
        request = {"topologyRequest": {"required": _RACK}} if queue.rack else {}
        return self._create("Workload", {"queueName": queue.name, "podSets": [pod_set | request]})

    def create_gated_pod(self, workload: Json) -> Json:
        metadata = {
            "name": names.fresh("pod"),
            # Kueue knows a topology-aware pod by the label before v0.14, and by the annotation since.
            "labels": {f"{GROUP}/tas": "true", f"{GROUP}/podset": _POD_SET},
            "annotations": {
                f"{GROUP}/workload": name_of(workload),
                f"{GROUP}/podset-required-topology": _RACK,
            },
        }
        spec = self._pod_spec(self._queue_of(workload)) | {"schedulingGates": [_GATE]}
        return self._add({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    def wait_until_admitted(self, workload: Json) -> Json:
        """Shows that admission works before anything goes wrong."""
        with self._judge.prerequisite("KQ-1"):
            return self.expect_admitted(workload)

    def expect_admitted(self, workload: Json) -> Json:
        name = name_of(workload)
        rack = self._queue_of(workload).rack
        # A correct new leader may call it pending for a whole lease, so no message ends the wait early.
        admitted = self._judge.expect(
            f"{name} is admitted",
            lambda: next(
                (seen for seen in self._workloads.versions(name) if is_true(seen, "Admitted")), None
            ),
            self._catching_up(),
            lambda: self._describe(name),
        )
        if rack:
            pod_sets = admitted["status"].get("admission", {}).get("podSetAssignments") or [{}]
            # Its shape differs between API versions, and every one spells out a lone domain.
            assigned = json.dumps(pod_sets[0].get("topologyAssignment"))
            self._judge.expect_that(
                f"{name} is assigned to {rack}, the only rack with room",
                rack in assigned and "cramped" not in assigned,
                f"its topologyAssignment is {assigned}",
            )
        return admitted

    def expect_not_admitted(self, workload: Json) -> None:
        """Once every replica knows of it, it gets no quota for a whole lease, after which a follower may requeue."""
        name = name_of(workload)

        def violation() -> str | None:
            has_quota = any(
                seen.get("status", {}).get("admission") for seen in self._workloads.versions(name)
            )
            return f"{name} was admitted while {self.election.holder} held the Lease" if has_quota else None

        for replica in self.operator.replicas:
            self._wait_until_sent(replica, workload)
            self.lease.wait_until_seen(replica)
        self._judge.expect_never(f"{name} is not admitted", violation, self.election.duration)

    def expect_ungated(self, pod: Json) -> None:
        name = name_of(pod)
        self._judge.expect(
            f"{name} loses its scheduling gate with no further edit",
            lambda: any(
                _GATE not in seen["spec"].get("schedulingGates", []) for seen in self._pods.versions(name)
            ),
            self._catching_up(),
            lambda: f"{name} still has the gate {_GATE['name']}",
        )

    def let_follower_see(self, follower: Replica, obj: Json) -> None:
        """Returns once `follower` has had its chance to deal with `obj` without leading."""
        self.operator.wait(f"{follower} to be ready", lambda: follower.is_ready)
        self._wait_until_sent(follower, obj)
        follow = self._timings["follow"]
        self._judge.let_run(f"{follower} to follow for {follow}", follow)
        self.lease.require_following(follower)

    def wait_for_newcomer(self, old: Replica) -> Replica:
        """The pod that takes the place of `old`, as soon as it exists."""
        return self.operator.wait(
            f"a pod to take the place of {old}",
            lambda: next((replica for replica in self.operator.replicas if replica is not old), None),
        )

    def close(self) -> None:
        """Also after a failure: finalizers go only while a replica runs, since its webhooks guard them."""
        made = self._made[::-1]
        for obj in made:
            self._kube.delete(obj, grace=0)
        self._judge.wait_for(
            "Kueue's objects to be gone",
            lambda: not any(map(self._kube.refresh, made)),
            self.election.duration + self._timings["cleanup"],
        )

    def _wait_until_sent(self, replica: Replica, obj: Json) -> None:
        name = name_of(obj)
        resource = _PLURALS.get(obj["kind"], "pods")

        def was_sent() -> bool:
            lists = replica.api.calls(resource=resource, relist=True, since=self._created_at[name])
            events = replica.api.events(resource=resource, name=name, withheld=False)
            return bool(events) or any(call.has_succeeded for call in lists)

        if self._judge.observe(was_sent, self._timings["reaction"]):
            self._judge.note(self.operator.name, "step", f"{replica} has been sent {name}")
        elif replica.api.watches(resource=resource):
            raise HarnessError(
                f"{replica} watches {resource} but was not sent {name}, so it cannot be judged"
            )
        else:  # a follower need not watch at all: it may list everything once it leads
            self._judge.note(self.operator.name, "step", f"{replica} never asked for {name}")

    def _catching_up(self) -> Deadline:
        return self.election.duration * 2 + self._timings["reaction"]

    def _queue_of(self, workload: Json) -> Queue:
        return self._queues[workload["spec"]["queueName"]]

    def _pod_spec(self, queue: Queue) -> Json:
        container = {
            "name": "main",
            "image": "spurconform.local/none",
            "resources": {"requests": {"cpu": "1"}},
        }
        return {
            "containers": [container],
            "restartPolicy": "Never",
            "nodeSelector": queue.flavor["spec"]["nodeLabels"],
            "tolerations": [self._nodes.toleration],
        }

    def _create(self, kind: str, spec: Json) -> Json:
        metadata = {"name": names.fresh(kind.lower())}
        return self._add(
            {"apiVersion": self._versions[kind], "kind": kind, "metadata": metadata, "spec": spec}
        )

    def _add(self, obj: Json) -> Json:
        refusals: list[ApiError] = []

        def create() -> Json | None:
            try:
                return self._objects.create(obj)
            except ApiError as error:
                # A webhook's Service learns of a pod's coming or going a moment after we do.
                if "failed calling webhook" not in str(error):
                    raise
                refusals.append(error)
                return None

        what = f"{obj['kind']} {name_of(obj)} to be accepted"
        made = self._judge.wait_for(what, create, self._timings["startup"], lambda: refusals[-1])
        self._made.append(made)
        self._created_at[name_of(made)] = self._deployment.now()
        return made

    def _describe(self, name: str) -> str:
        found = condition(self._workloads.get(name), "QuotaReserved")
        state = "no QuotaReserved condition"
        if found:
            state = f"QuotaReserved={found['status']} ({found.get('reason')}): {found.get('message')}"
        return f"{name} has {state}"
