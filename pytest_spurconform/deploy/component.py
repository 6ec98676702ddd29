"""One deployable part of a target, as tests control it."""

import contextlib
import copy
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from pytest_spurconform._base import names, processes
from pytest_spurconform._base.errors import HarnessError, NotStarted, unknown
from pytest_spurconform.deploy.context import Context
from pytest_spurconform.deploy.replica import Replica
from pytest_spurconform.faults.proxies import Proxies
from pytest_spurconform.faults.taps import ApiTap, GrpcTap, Tap
from pytest_spurconform.history import probe_reads
from pytest_spurconform.history.records import Change, Fault
from pytest_spurconform.kube.client import Json, condition, name_of

T = TypeVar("T")
# Each start labels its pods anew, so that no pod of an earlier one is ever attached.
INSTANCE = "spurconform.io/instance"


class Component:
    def __init__(
        self, name: str, context: Context, manifest: Json, container: str, ports: Mapping[str, int]
    ) -> None:
        self.name = name
        self.context = context
        self.container = container
        self.manifest = manifest  # the Deployment or StatefulSet, as it is first applied
        self.namespace: str = manifest["metadata"]["namespace"]
        self.proxies = Proxies(name)
        tap = Tap(self.proxies, None, context.current_rulebook)
        self.api = ApiTap(tap)
        self.grpc = GrpcTap(tap, context.contract)
        self._ports = ports
        self._workload: Json | None = None
        self._instance = ""
        self.wanted_replicas = 0
        self._has_other_env = False
        self._outdated: list[Replica] = []  # those that a rolling update is to replace
        self._seen: dict[str, Replica] = {}  # by uid; those that left during this test stay for their logs

    @property
    def replicas(self) -> list[Replica]:
        """The pods that are not on their way out, oldest first."""
        probe_reads.note("history")
        return [replica for replica in list(self._seen.values()) if not replica.is_leaving]

    @property
    def all_replicas(self) -> list[Replica]:
        """With those that have left during this test."""
        return list(self._seen.values())

    @property
    def replica(self) -> Replica:
        """The oldest replica."""
        return self.wait(f"a pod of {self.name}", lambda: self.replicas)[0]

    @property
    def workload(self) -> Json | None:
        """The Deployment or StatefulSet as it is now."""
        return self._workload and self.context.kube.refresh(self._workload)

    def port(self, port: str | int) -> int:
        if isinstance(port, str) and port not in self._ports:
            raise unknown(f"port of component {self.name}", port, self._ports)
        return self._ports[port] if isinstance(port, str) else port

    def log(self) -> str:
        return "".join(replica.log() for replica in list(self._seen.values()))

    def start(self, replicas: int | None = None, *, wait: bool = True) -> None:
        """Brings the component to that many replicas, or to the target's number."""
        count = self.manifest["spec"].get("replicas", 1) if replicas is None else replicas
        if self._workload is None:
            self._instance = names.fresh(self.name)
            spec = copy.deepcopy(self.manifest["spec"]) | {"replicas": count}
            spec["selector"].setdefault("matchLabels", {})[INSTANCE] = self._instance
            spec["template"]["metadata"]["labels"][INSTANCE] = self._instance
            self._workload = self.context.installation.create(self.manifest | {"spec": spec}, self.namespace)
        elif count != self.wanted_replicas:
            self.context.kube.patch(self._workload, {"spec": {"replicas": count}})
        self.wanted_replicas = count
        if wait:
            self.wait_until_ready()

    def stop(self) -> None:
        """Stops every replica gracefully."""
        leaving = self.replicas
        for replica in leaving:
            replica.log()
            replica.is_leaving = True
        self._note_fault("every replica stops")
        self.start(0, wait=False)
        self.wait(
            f"{self.name} to stop", lambda: not any(self.context.kube.refresh(one.pod) for one in leaving)
        )

    def restart(self, *, graceful: bool = False) -> None:
        """Restarts every replica's process. Its files stay."""
        for replica in self.replicas:
            replica.restart(graceful=graceful)
        self.wait_until_ready()

    def wipe(self) -> None:
        """Kills every replica and starts as many again, with nothing of their state."""
        count = self.wanted_replicas
        self.remove()
        self.start(count)

    def roll(self, env: Mapping[str, str] | None = None) -> None:
        """Begins a rolling update, as `kubectl rollout restart` does, with `env` added. It does not wait."""
        if self._workload is None:
            raise HarnessError(f"component {self.name} has nothing to roll; call its start() first")
        variables = [{"name": name, "value": value} for name, value in (env or {}).items()]
        template = {
            "metadata": {"annotations": {"spurconform.io/rolled": names.fresh("at")}},
            "spec": {"containers": [{"name": self.container, **({"env": variables} if variables else {})}]},
        }
        for replica in self.replicas:
            replica.log()
        self._outdated = self.replicas
        self._has_other_env |= bool(env)
        self.context.kube.patch(self._workload, {"spec": {"template": template}}, strategic=True)
        self._note_fault("a rolling update begins")

    def wait_until_ready(self) -> None:
        self.wait(
            f"{self.wanted_replicas} ready replica{'s' * (self.wanted_replicas != 1)} of {self.name}",
            lambda: [replica.is_ready for replica in self.replicas] == [True] * self.wanted_replicas,
        )

    def wait(self, what: str, probe: Callable[[], T | None]) -> T:
        """Waits up to `startup`, but gives up at once on a replica that can never start."""

        def checked() -> T | None:
            for replica in self.replicas:
                if not replica.is_ready and (trouble := replica.trouble()):
                    raise HarnessError(f"component {self.name} {trouble}")
            return probe()

        waiter = self.context.waiter
        try:
            return waiter.wait_for(what, checked, waiter.timings["startup"], self._describe)
        except HarnessError as error:
            raise NotStarted(str(error)) from error

    def check_can_shrink(self, leaving: Replica) -> None:
        last = f"{name_of(self.manifest)}-{self.wanted_replicas - 1}"
        if self.manifest["kind"] == "StatefulSet" and leaving.name != last:
            raise HarnessError(f"a StatefulSet can do without only its last pod, {last}; pass replace=True")

    def shrink(self, leaving: Replica) -> None:
        """Takes one from the number of replicas, in such a way that `leaving` is the one to go."""
        cost = {"controller.kubernetes.io/pod-deletion-cost": "-1000"}
        self.context.kube.patch(leaving.pod, {"metadata": {"annotations": cost}})
        if not all(replica.is_ready for replica in self.replicas):
            # A ReplicaSet gives up an unready pod before it looks at the cost, and the newest such pod first.
            self.context.kube.delete(leaving.pod)
        self.start(self.wanted_replicas - 1, wait=False)
        self.wait(f"{leaving} to be chosen", lambda: leaving.is_deleted)

    def remove(self) -> None:
        workload = self._workload
        self._workload = None
        self._instance = ""
        self.wanted_replicas = 0
        if workload is None:
            return
        for replica in list(self._seen.values()):
            if not replica.is_leaving:
                with contextlib.suppress(HarnessError):  # its last lines matter less than its removal
                    replica.log()
            replica.silence()
        kube = self.context.kube
        selector = f"{INSTANCE}={workload['spec']['selector']['matchLabels'][INSTANCE]}"
        kube.delete(workload)
        for api_version, kind in (("apps/v1", "ReplicaSet"), ("v1", "PersistentVolumeClaim")):
            for owned in kube.resource(api_version, kind).list(self.namespace, selector):
                kube.delete(owned)
        self.context.installation.remove_pods(self.namespace, selector)

    def become(self, newer: "Component") -> None:
        """Removes its pods. Those of its next start are the newer build's."""
        self.remove()
        self.container = newer.container
        self.manifest = newer.manifest
        self.namespace = newer.namespace
        self._ports = newer._ports

    def reset(self, *, needs_new_pods: bool, keeps_restarted: bool = False) -> None:
        """Forgets the last trial. Pods that it may have changed for good make way for new ones."""
        restarted = [one for one in self.replicas if (one.crashes if keeps_restarted else one.restarts)]
        was_disturbed = restarted or any(replica in self._outdated for replica in self.replicas)
        has_lost_a_proxy = any(replica.link and not replica.link.alive for replica in self.replicas)
        if needs_new_pods or was_disturbed or has_lost_a_proxy or self._has_other_env:
            self.remove()
        self._has_other_env = False
        self._outdated = []
        for uid, replica in list(self._seen.items()):
            if replica.is_leaving:
                del self._seen[uid]
                if replica.link:
                    replica.link.close()

    def notice(self, change: Change) -> None:
        """Takes each change of a watch on all pods."""
        metadata = change.object["metadata"]
        is_deleted = change.type == "DELETED" or "deletionTimestamp" in metadata
        is_ours = metadata.get("labels", {}).get(INSTANCE) == self._instance
        if is_ours and not is_deleted and metadata["uid"] not in self._seen:
            self._seen[metadata["uid"]] = Replica(self, change.object)
        if replica := self._seen.get(metadata["uid"]):
            replica.notice(change.object, is_deleted=is_deleted)

    def _note_fault(self, text: str) -> None:
        self.context.history.append(Fault(time=time.monotonic(), text=text, component=self.name))

    def _describe(self) -> str:
        if not self.replicas:
            return str((condition(self.workload, "ReplicaFailure") or {}).get("message", "no pod"))
        replica = next((one for one in self.replicas if not one.is_ready), self.replicas[0])
        states = map(_container_state, replica.pod["status"].get("containerStatuses", []))
        state = "; ".join(states) or (condition(replica.pod, "PodScheduled") or {}).get(
            "message", "no status"
        )
        return f"{replica}: {state}. Its last lines:\n{processes.last_lines(replica.log()) or '  (its log is empty)'}"


def _container_state(status: Json) -> str:
    states: dict[str, Json] = status["state"] or {"waiting": {}}
    [(state, details)] = states.items()
    causes = [str(details[field]) for field in ("reason", "exitCode", "message") if field in details]
    return ": ".join([f"{status['name']} is {state}", *causes])
