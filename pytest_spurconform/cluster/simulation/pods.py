"""The kubelet of pods that only seem to run."""

import dataclasses
import functools
import itertools
import time
from collections.abc import Callable

from pytest_spurconform.cluster import pod_status
from pytest_spurconform.cluster.node_agent import PHASE, Kubelet, NodeAgent
from pytest_spurconform.cluster.simulation.rules import Exec, PodRule
from pytest_spurconform.cluster.simulation.status import ENDED, State, gates_are_open, status_of
from pytest_spurconform.history.records import Change
from pytest_spurconform.kube.client import Json, Kube, name_of

JOB_SECONDS = 0.5
RESTART_SECONDS = 1.0
# Reserved for documentation, so that an operator which dials one reaches nobody.
_NETWORKS = ("192.0.2", "198.51.100", "203.0.113")
_ADDRESSES = [f"{network}.{host}" for network, host in itertools.product(_NETWORKS, range(1, 255))]

PhaseOf = Callable[[Json], str]


@dataclasses.dataclass
class _Life:
    pod: Json
    phase_of: PhaseOf | None
    address: str | None
    state: State = dataclasses.field(default_factory=lambda: State("Pending"))
    since: float = dataclasses.field(default_factory=time.monotonic)  # its binding, start or latest crash
    published: object = None


def _is_of_a_job(pod: Json) -> bool:
    return any(owner["kind"] == "Job" for owner in pod["metadata"].get("ownerReferences", []))


class SimulatedPods:
    """Every pod's state changes on the node agent's thread."""

    def __init__(self, kube: Kube, agent: NodeAgent, *, gives_addresses: bool) -> None:
        self.execs: list[Exec] = []
        self._kube = kube
        self._agent = agent
        self._gives_addresses = gives_addresses
        self._addresses = itertools.cycle(_ADDRESSES)  # so that a replacement gets another one
        self._rules: list[PodRule] = []
        self._lives: dict[str, _Life] = {}

    def kubelet(self, phase_of: PhaseOf | None = None) -> Kubelet:
        """Without `phase_of`, a Job's pod finishes and any other keeps running."""
        return functools.partial(self._notice, phase_of)

    def add(self, rule: PodRule) -> None:
        self._rules = [*self._rules, rule]
        self._reconsider()

    def remove(self, rule: PodRule) -> None:
        self._rules = [other for other in self._rules if other is not rule]
        self._reconsider()

    def lift_all(self) -> None:
        self._rules = []
        self._reconsider()

    def forget_node(self, name: str) -> None:
        for uid, life in list(self._lives.items()):
            if life.pod["spec"]["nodeName"] == name:
                self._lives.pop(uid, None)

    def answer_exec(self, namespace: str, name: str, container: str, command: list[str]) -> Json | None:
        """None unless the pod is one of these, and runs."""
        running = [life.pod for life in list(self._lives.values()) if life.state.is_running]
        named = [pod for pod in running if (pod["metadata"]["namespace"], name_of(pod)) == (namespace, name)]
        if not named:
            return None
        pod = named[-1]
        container = container or pod["spec"]["containers"][0]["name"]
        self.execs.append(Exec(namespace, name, container, tuple(command)))
        for rule in self._rules:
            if rule.effect == "exec" and rule.containing in " ".join(command) and rule.claims(pod):
                return {"stdout": rule.stdout, "stderr": rule.stderr, "exit_code": rule.exit_code}
        return {"stdout": "", "stderr": "", "exit_code": 0}

    def _notice(self, phase_of: PhaseOf | None, change: Change) -> None:
        pod = change.object
        uid = pod["metadata"]["uid"]
        if change.type == "DELETED":
            self._lives.pop(uid, None)
        elif "deletionTimestamp" in pod["metadata"]:
            self._terminate(pod)
        else:
            life = self._lives.get(uid) or _Life(pod, phase_of, self._free_address())
            life.pod = pod
            self._lives[uid] = life
            self._advance(uid)

    def _terminate(self, pod: Json) -> None:
        life = self._lives.get(pod["metadata"]["uid"])
        # The Job controller may be waiting for an end before it replaces the pod.
        if life and _is_of_a_job(pod) and life.state.phase not in ENDED:
            self._publish(life, State("Failed", restarts=life.state.restarts, exit_code=143))
        self._lives.pop(pod["metadata"]["uid"], None)
        self._kube.delete(pod, grace=0)

    def _free_address(self) -> str | None:
        if not self._gives_addresses:
            return None
        taken = {life.address for life in list(self._lives.values())}
        candidates = itertools.islice(self._addresses, len(_ADDRESSES))
        return next((address for address in candidates if address not in taken), None)

    def _reconsider(self) -> None:
        for uid in list(self._lives):
            self._advance_after(uid, 0)

    def _advance_after(self, uid: str, seconds: float) -> None:
        self._agent.submit(f"next step of {uid}", functools.partial(self._advance, uid), after=seconds)

    def _advance(self, uid: str) -> None:
        life = self._lives.get(uid)
        if life is None or life.pod["status"].get("phase") in ENDED:
            return
        before = life.state
        state = before if before.phase in ENDED else self._next_state(life)
        if (state.phase, state.restarts, state.is_running) != (
            before.phase,
            before.restarts,
            before.is_running,
        ):
            life.since = time.monotonic()
            self._advance_after(uid, 0)
        life.state = state  # first, since an exec may come the moment that the status is out
        self._publish(life, state)

    def _next_state(self, life: _Life) -> State:
        pod = life.pod
        state = life.state
        chosen = life.phase_of(pod) if life.phase_of else pod["metadata"].get("annotations", {}).get(PHASE)
        if chosen and chosen != "Running":
            return State(chosen, restarts=state.restarts, exit_code=int(chosen == "Failed"))
        slow = None if state.has_started else self._rule_for(pod, "slow")
        if slow and (slow.seconds is None or not self._has_lasted(life, slow.seconds)):
            return State("Pending")
        crash = self._rule_for(pod, "crash")
        if crash and pod["spec"]["restartPolicy"] == "Never":
            return State("Failed", exit_code=crash.exit_code)
        if crash:
            crashes_again = not state.is_crashing or self._has_lasted(life, RESTART_SECONDS)
            restarts = state.restarts + crashes_again
            return State("Running", is_crashing=True, restarts=restarts, exit_code=crash.exit_code)
        may_finish = not chosen and _is_of_a_job(pod) and not self._rule_for(pod, "keep_running")
        if may_finish and state.is_running and self._has_lasted(life, JOB_SECONDS):
            return State("Succeeded", restarts=state.restarts)
        is_ready = not self._rule_for(pod, "unready")
        return State("Running", is_ready=is_ready, restarts=state.restarts, exit_code=state.exit_code)

    def _has_lasted(self, life: _Life, seconds: float) -> bool:
        """If its state has not, the pod is looked at again once it has."""
        left = life.since + seconds - time.monotonic()
        if left > 0:
            self._advance_after(life.pod["metadata"]["uid"], left)
        return left <= 0

    def _rule_for(self, pod: Json, effect: str) -> PodRule | None:
        return next((rule for rule in self._rules if rule.effect == effect and rule.claims(pod)), None)

    def _publish(self, life: _Life, state: State) -> None:
        pod = life.pod
        shown = (state, gates_are_open(pod), [spec["image"] for spec in pod["spec"]["containers"]])
        if shown != life.published:
            life.published = None  # a write that fails may have taken effect
            pod_status.write(self._kube, pod, status_of(pod, state, life.address), strategic=True)
            life.published = shown
