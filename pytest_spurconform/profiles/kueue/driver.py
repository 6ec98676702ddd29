"""Kueue's queues, Workloads and gated pods, and what becomes of them."""

import contextlib
import json
from dataclasses import dataclass

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.cluster import pod_status
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.kube.client import Json, condition, is_true, name_of
from pytest_spurconform.profiles.kueue.lease import LeaseTerms
from pytest_spurconform.profiles.kueue.objects import GROUP, KueueObjects
from pytest_spurconform.testing.leadership import Leadership
from pytest_spurconform.testing.trial import Trial

_POOL = "spurconform.io/pool"
_RACK = "spurconform.io/rack"
_GATE = {"name": f"{GROUP}/topology"}
_POD_SET = "main"


@dataclass(frozen=True)
class Queue:
    name: str  # the LocalQueue's
    flavor: Json
    rack: str | None  # the only one with room for a Workload; None without a topology


class Kueue:
    def __init__(self, trial: Trial) -> None:
        self._objects = KueueObjects(trial)
        self._nodes = trial.nodes
        self._kube = trial.deployment.kube
        self._judge = trial.judge
        self._timings = trial.judge.timings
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
        self._workloads = trial.objects.watch(self._objects.versions["Workload"], "Workload", namespace)
        self._pods = trial.objects.watch("v1", "Pod", namespace)

    def create_queue(self, *, topology: bool = True, quota: int = 16, room: int = 16) -> Queue:
        """A flavor and its queues, with `quota` CPUs. With `topology`, also a rack of `room` CPUs and a rack of one."""
        pool = {_POOL: names.fresh("pool")}
        spec: Json = {"nodeLabels": pool}
        rack = names.fresh("rack") if topology else None
        if rack:
            self._nodes.create(cpus=1, labels=pool | {_RACK: names.fresh("cramped")})
            self._nodes.create(cpus=room, labels=pool | {_RACK: rack})
            spec["topologyName"] = name_of(
                self._objects.create("Topology", {"levels": [{"nodeLabel": _RACK}]})
            )
        # Each name is new: a ClusterQueue named like the flavor would hide kueue#3612.
        flavor = self._objects.create("ResourceFlavor", spec)
        share = {"name": name_of(flavor), "resources": [{"name": "cpu", "nominalQuota": str(quota)}]}
        groups = [{"coveredResources": ["cpu"], "flavors": [share]}]
        cluster_queue = self._objects.create(
            "ClusterQueue", {"namespaceSelector": {}, "resourceGroups": groups}
        )
        name = name_of(self._objects.create("LocalQueue", {"clusterQueue": name_of(cluster_queue)}))
        self._queues[name] = Queue(name, flavor, rack)
        return self._queues[name]

    def submit(self, queue: Queue, *, pods: int = 2) -> Json:
        """A Workload of pods with one CPU each. In a queue with a topology, they must share a rack."""
        pod_set = {"name": _POD_SET, "count": pods, "template": {"spec": self._pod_spec(queue)}}
        request = {"topologyRequest": {"required": _RACK}} if queue.rack else {}
        return self._objects.create("Workload", {"queueName": queue.name, "podSets": [pod_set | request]})

    def create_backlog(self) -> tuple[Json, Json]:
        """A Workload that is admitted, and one that waits for its quota."""
        queue = self.create_queue(topology=False, quota=3)
        holder = self.wait_until_admitted(self.submit(queue))
        waiting = self.submit(queue)
        name = name_of(waiting)
        # So that no attempt to admit it is under way when the test goes on. A build need not say that it tried.
        self._judge.observe(
            lambda: condition(self._workloads.get(name), "QuotaReserved"), self._timings["reaction"]
        )
        if self._first_admission(name):
            raise HarnessError(
                f"{name} was admitted beyond its queue's quota, so no Workload can be made to wait"
            )
        return holder, waiting

    def deactivate(self, workload: Json) -> None:
        self._kube.patch(workload, {"spec": {"active": False}})
        self._judge.note("test", "change", f"deactivates {name_of(workload)}")

    def finish(self, workload: Json) -> None:
        """As a job's integration does when the job fails before it has started."""
        finished = {
            "type": "Finished",
            "status": "True",
            "reason": "Failed",
            "message": "",
            "lastTransitionTime": pod_status.now(),
        }
        earlier = (self._kube.refresh(workload) or {}).get("status", {}).get("conditions", [])
        self._kube.patch(workload, {"status": {"conditions": [*earlier, finished]}}, "status")
        self._judge.note("test", "change", f"finishes {name_of(workload)}")

    def delete(self, workload: Json) -> None:
        self._objects.delete(workload)

    def recreate_flavor(self, queue: Queue) -> None:
        """Returns once the leader has had its chance to deal with the new one."""
        leader = self.election.wait_for_leader()
        old = queue.flavor
        self._objects.delete(old)
        new = self._objects.create("ResourceFlavor", old["spec"], name_of(old))
        self._objects.wait_until_sent(leader, new)
        self._judge.fault(
            f"{name_of(old)} is deleted and made again", f"its uid became {new['metadata']['uid']}"
        )
        self._judge.let_run(f"{leader} to deal with the new flavor", self._timings["follow"])

    def change_leader(self) -> None:
        """Stops the leader. Its follower takes over or, where it has none, its replacement."""
        with self._judge.prerequisite("KQ-1"):
            self.election.hand_over()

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
        return self._objects.add({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    def wait_until_admitted(self, workload: Json) -> Json:
        """Shows that admission works before anything goes wrong."""
        with self._judge.prerequisite("KQ-1"):
            return self.expect_admitted(workload)

    def expect_admitted(self, workload: Json) -> Json:
        name = name_of(workload)
        rack = self._queue_of(workload).rack
        admitted = self._expect_admission(name)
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
            has_quota = self._first_admission(name)
            return f"{name} was admitted while {self.election.holder} held the Lease" if has_quota else None

        for replica in self.operator.replicas:
            self._objects.wait_until_sent(replica, workload)
            self.lease.wait_until_seen(replica)
        self._judge.expect_never(f"{name} is not admitted", violation, self.election.duration)

    def expect_passed_over(self, workload: Json, why: str) -> None:
        """It gets no quota, although a later and smaller Workload of its queue shows that admission goes on."""
        name = name_of(workload)
        queue = self._queue_of(workload)

        def violation() -> str | None:
            admission = self._first_admission(name)
            return f"{name} was admitted to {queue.rack or admission['clusterQueue']}" if admission else None

        with self._judge.prerequisite("KQ-1"):
            witness = name_of(self.submit(queue, pods=1))
            self._expect_admission(witness)
        self._judge.expect_never(f"{name} is not admitted, since {why}", violation, self._timings["follow"])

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
        self._objects.wait_until_sent(follower, obj)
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
        self._objects.remove_all(self.election.duration + self._timings["cleanup"])

    def _expect_admission(self, name: str) -> Json:
        # A correct new leader may call it pending for a whole lease, so no message ends the wait early.
        return self._judge.expect(
            f"{name} is admitted",
            lambda: next(
                (seen for seen in self._workloads.versions(name) if is_true(seen, "Admitted")), None
            ),
            self._catching_up(),
            lambda: self._describe(name),
        )

    def _first_admission(self, name: str) -> Json | None:
        """From history, since an admission that is taken back has still let the pods start."""
        admissions = (seen.get("status", {}).get("admission") for seen in self._workloads.versions(name))
        return next(filter(None, admissions), None)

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

    def _describe(self, name: str) -> str:
        found = condition(self._workloads.get(name), "QuotaReserved")
        state = "no QuotaReserved condition"
        if found:
            state = f"QuotaReserved={found['status']} ({found.get('reason')}): {found.get('message')}"
        return f"{name} has {state}"
