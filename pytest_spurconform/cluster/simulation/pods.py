"""The kubelet of pods that only seem to run."""

import dataclasses
import fnmatch
import functools
import ipaddress
import itertools
import threading
import time
from collections.abc import Callable, Sequence

from pytest_spurconform.cluster import networks, pod_status
from pytest_spurconform.cluster.node_agent import PHASE, Kubelet, NodeAgent
from pytest_spurconform.cluster.pod_status import ENDED
from pytest_spurconform.cluster.simulation import purpose
from pytest_spurconform.cluster.simulation.rules import Exec, PodRule
from pytest_spurconform.cluster.simulation.status import State, gates_are_open, status_of
from pytest_spurconform.history.records import Change
from pytest_spurconform.kube.client import Json, Kube, name_of

JOB_SECONDS = 0.5
_FIRST_BACKOFF_SECONDS = 1.0
_LONGEST_BACKOFF_SECONDS = 300
_ADDRESSES = [str(host) for network in networks.PODS for host in ipaddress.ip_network(network).hosts()]

PhaseOf = Callable[[Json], str]


@dataclasses.dataclass
class _Life:
    pod: Json
    phase_of: PhaseOf | None
    address: str | None
    state: State = dataclasses.field(default_factory=lambda: State("Pending"))
    since: float = dataclasses.field(default_factory=time.monotonic)  # its binding, start or latest crash
    backoff: float = _FIRST_BACKOFF_SECONDS
    published: object = None
    is_abandoned: bool = False  # its kubelet has nothing more to do with it


def _after_sigterm(pod: Json, state: State) -> State:
    """A healthy server shuts down cleanly. Anything else is cut short."""
    if state.is_running and pod["spec"]["restartPolicy"] == "Always":
        return State("Succeeded", restarts=state.restarts)
    return State("Failed", restarts=state.restarts, exit_code=143)


class SimulatedPods:
    """Every pod's state changes on the node agent's thread."""

    def __init__(self, kube: Kube, agent: NodeAgent, *, gives_addresses: bool) -> None:
        self.execs: list[Exec] = []
        self.long_lived: Sequence[str] = ()
        """Patterns for the names of pods that never finish, whatever they look like."""
        self._kube = kube
        self._agent = agent
        self._gives_addresses = gives_addresses
        self._addresses = itertools.cycle(_ADDRESSES)  # so that a replacement gets another one
        self._rules: list[PodRule] = []
        self._changing_rules = threading.Lock()
        self._lives: dict[str, _Life] = {}

    def kubelet(self, phase_of: PhaseOf | None = None) -> Kubelet:
        """Without `phase_of`, a pod finishes if it is meant to end."""
        return functools.partial(self._notice, phase_of)

    def add(self, rule: PodRule) -> None:
        with self._changing_rules:
            self._rules = [*self._rules, rule]
        self._reconsider(rule.options.get("namespace"))

    def remove(self, rule: PodRule) -> None:
        with self._changing_rules:
            self._rules = [other for other in self._rules if other is not rule]
        self._reconsider(rule.options.get("namespace"))

    def lift_all(self) -> None:
        for rule in self._rules:
            self.remove(rule)

    def knows(self, pod: Json) -> bool:
        return pod["metadata"]["uid"] in self._lives

    def is_meant_to_end(self, pod: Json) -> bool:
        is_long_lived = any(fnmatch.fnmatchcase(name_of(pod), pattern) for pattern in self.long_lived)
        return purpose.is_meant_to_end(pod) and not is_long_lived

    def evict(self, pod: Json) -> bool:
        def evict(life: _Life) -> None:
            self._enter(life, State("Failed", is_evicted=True, restarts=life.state.restarts, exit_code=137))

        return self._interrupt(pod, evict)

    def fail(self, pod: Json, exit_code: int) -> bool:
        def fail(life: _Life) -> None:
            restarts = life.state.restarts
            if life.pod["spec"]["restartPolicy"] == "Never":
                self._enter(life, State("Failed", exit_code=exit_code))
            else:
                self._enter(life, State("Running", has_exited=True, restarts=restarts, exit_code=exit_code))

        return self._interrupt(pod, fail)

    def abandon(self, pod: Json) -> bool:
        """Its kubelet goes silent, for this pod alone."""

        def abandon(life: _Life) -> None:
            life.is_abandoned = True
            life.state = State("Failed")

        return self._interrupt(pod, abandon)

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

    def _interrupt(self, pod: Json, act: Callable[[_Life], None]) -> bool:
        """False, with nothing done, if the pod has not started, has ended or has gone."""

        def act_if_started() -> bool:
            life = self._lives.get(pod["metadata"]["uid"])
            if life is None or life.state.phase != "Running":
                return False
            act(life)
            return True

        return self._agent.call(act_if_started)

    def _notice(self, phase_of: PhaseOf | None, change: Change) -> None:
        pod = change.object
        uid = pod["metadata"]["uid"]
        if change.type == "DELETED":
            self._lives.pop(uid, None)
            return
        life = self._lives.get(uid) or _Life(pod, phase_of, self._free_address())
        life.pod = pod
        self._lives[uid] = life
        self._advance(uid)

    def _free_address(self) -> str | None:
        if not self._gives_addresses:
            return None
        taken = {life.address for life in list(self._lives.values())}
        candidates = itertools.islice(self._addresses, len(_ADDRESSES))
        return next((address for address in candidates if address not in taken), None)

    def _reconsider(self, namespace: str | None) -> None:
        def advance_all() -> None:
            for uid, life in list(self._lives.items()):
                if namespace in (None, life.pod["metadata"]["namespace"]):
                    self._advance(uid)

        self._agent.submit(f"the pods of {namespace}", advance_all)

    def _advance_after(self, uid: str, seconds: float) -> None:
        self._agent.submit(f"next step of {uid}", functools.partial(self._advance, uid), after=seconds)

    def _advance(self, uid: str) -> None:
        life = self._lives.get(uid)
        if life is None or life.is_abandoned:
            return
        if life.pod["status"].get("phase") not in ENDED:
            self._enter(life, life.state if life.state.phase in ENDED else self._next_state(life))
        if "deletionTimestamp" in life.pod["metadata"]:
            self._kube.delete(life.pod, grace=0)
            life.is_abandoned = True

    def _enter(self, life: _Life, state: State) -> None:
        before = life.state
        if dataclasses.replace(before, is_ready=state.is_ready) != state:
            life.since = time.monotonic()
            is_looping = before.is_crashing and state.is_crashing
            life.backoff = (
                min(life.backoff * 2, _LONGEST_BACKOFF_SECONDS) if is_looping else _FIRST_BACKOFF_SECONDS
            )
            self._advance_after(life.pod["metadata"]["uid"], 0)
        life.state = state  # first, since an exec may come the moment that the status is out
        self._publish(life, state)

    def _next_state(self, life: _Life) -> State:
        pod = life.pod
        state = life.state
        if "deletionTimestamp" in pod["metadata"]:
            return _after_sigterm(pod, state)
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
            crashes_again = not state.is_crashing or self._has_lasted(life, life.backoff)
            restarts = state.restarts + crashes_again
            return State("Running", is_crashing=True, restarts=restarts, exit_code=crash.exit_code)
        may_finish = not chosen and self.is_meant_to_end(pod) and not self._rule_for(pod, "keep_running")
        if may_finish and state.is_running and self._has_lasted(life, JOB_SECONDS):
            return State("Succeeded", restarts=state.restarts)
        is_ready = not self._rule_for(pod, "unready")
        restarts = state.restarts + state.has_exited
        return State("Running", is_ready=is_ready, restarts=restarts, exit_code=state.exit_code)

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
