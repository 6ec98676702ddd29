"""Spur's vocabulary: nodes as the controller knows them, with a part for each other subject."""

import contextlib
from collections.abc import Callable, Iterator

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import ApiCall, RpcCall
from pytest_spurconform.profiles.restarts import expect_no_restart
from pytest_spurconform.profiles.spur.agent import AgentCalls
from pytest_spurconform.profiles.spur.heartbeats import Heartbeats
from pytest_spurconform.profiles.spur.jobs import SpurJobs
from pytest_spurconform.profiles.spur.launches import Launches
from pytest_spurconform.profiles.spur.mishaps import Mishaps
from pytest_spurconform.profiles.spur.pods import JobPods
from pytest_spurconform.profiles.spur.registry import NodeRegistry
from pytest_spurconform.profiles.spur.wire import NodeRecord, SpurClient
from pytest_spurconform.testing.trial import Trial

_CLOSED_PORT = 17999
_DEAD = "dead"
_ROUNDS_TO_RECOVER = 2


class Spur:
    def __init__(self, trial: Trial) -> None:
        self.deployment = trial.deployment
        self.objects = trial.objects
        self.nodes = trial.nodes
        self.judge = trial.judge
        self.timings = trial.deployment.timings
        self.controller = trial.deployment["controller"]
        self.operator = trial.deployment["operator"]
        self.client = SpurClient(trial.deployment)
        self.beats = Heartbeats(trial)
        self.jobs = SpurJobs(trial, self.client)
        self.launches = Launches(trial, self.client, self.jobs)
        self.pods = JobPods(trial, self.jobs)
        self.agent = AgentCalls(trial, self.client, self.jobs)
        self.registry = NodeRegistry(trial, self.client)
        self.mishaps = Mishaps(trial, self.jobs)
        self._trial = trial
        self._rerouting: Rule | None = None
        self._connected_at = 0.0
        self._forgotten_at: float | None = None
        trial.at_end(self.close)

    def connect(self) -> None:
        key, _, value = self.deployment.settings["nodeLabel"].partition("=")
        self.nodes.labels = {key: value}
        self.deployment.start()
        if self._rerouting:
            self._rerouting.lift()
        # The controller calls whatever address was registered, so this puts LaunchJob through the proxy.
        self._rerouting = self.operator.grpc.rewrite("RegisterAgent", to=self.registry.agent_address())
        self.client.wait_for_leader()
        self.operator.wait(
            "the operator to watch Nodes and SpurJobs",
            lambda: all(self.operator.api.watches(resource=name) for name in ("nodes", "spurjobs")),
        )
        self._connected_at = self.deployment.now()

    def close(self) -> None:
        """Leaves the next test no job and no node."""
        with contextlib.closing(self.client):
            if not self.deployment.needs_new_pods:
                self.launches.cancel_direct_jobs()
                self.objects.clear()
                self.client.cancel_all_jobs()  # a submission may have crossed its SpurJob's deletion
                self.remove_all_nodes()

    def registered(self) -> dict[str, NodeRecord]:
        return self.client.nodes()

    def registrations(self, node: str, since: float | None = None) -> list[RpcCall]:
        return self.operator.grpc.calls("RegisterAgent", hostname=node, since=since)

    def add_node(self) -> str:
        """Creates a Node, and returns once it is registered and idle."""
        node = self.nodes.create()
        self.wait_until_idle(node)
        return node

    def add_nodes(self, count: int) -> list[str]:
        nodes = [self.nodes.create() for _ in range(count)]
        self.wait_until_idle(*nodes)
        return nodes

    @contextlib.contextmanager
    def operator_stopped(self) -> Iterator[None]:
        """A new operator starts when the block ends. Run no job on the nodes that it registers at once."""
        self.operator.stop()
        yield
        self.connect()

    def wait_until_idle(self, *nodes: str) -> None:
        grpc = self.operator.grpc

        def are_settled() -> bool:
            known = self.registered()
            if any(call.ended is None for call in grpc.calls("RegisterAgent", "UpdateNode")):
                return False
            # An UpdateNode follows each registration. A build that sends none is settled by its first heartbeat.
            settled = {call.request.name for call in grpc.calls("UpdateNode") if call.ended}
            settled |= {call.request.hostname for call in grpc.calls("Heartbeat")}
            idle = {name for name, record in known.items() if record.state == "IDLE"}
            return set(nodes) <= settled & idle

        what = f"{' and '.join(nodes)} to be registered and idle"
        with self.judge.prerequisite("SPUR-1"):
            self.judge.wait_for(
                what, are_settled, self.beats.time_for(1), lambda: self.client.describe(*nodes)
            )

    def wait_for_node(self, node: str, what: str, holds: Callable[[NodeRecord], bool]) -> None:
        def has_happened() -> bool:
            record = self.registered().get(node)
            return record is not None and holds(record)

        self.judge.wait_for(f"{node} to be {what}", has_happened, observed=lambda: self.client.describe(node))

    def expect_idle(self, node: str, *, within: Deadline | None = None) -> NodeRecord:
        return self.judge.expect(
            f"{node} is registered and idle",
            lambda: self._idle(node),
            within,
            lambda: self.client.describe(node),
        )

    def expect_cpus(self, node: str, cpus: int) -> None:
        """It allows for a heartbeat, which is how an operator learns what the controller has lost."""

        def has_them() -> bool:
            record = self._idle(node)
            return record is not None and record.cpus == cpus

        what = f"{node} is idle with {cpus} CPUs"
        self.judge.expect(what, has_them, self.beats.time_for(1), lambda: self.client.describe(node))

    def expect_out_of_service(self, node: str) -> None:
        """It allows for the controller's own timeout: three missed heartbeats, and the check that follows."""
        self.judge.expect(
            f"{node} is out of service",
            lambda: not self._idle(node),
            self.beats.time_for(4),
            lambda: self.client.describe(node),
        )

    def remove_node(self, node: str) -> None:
        """Does what `spur node remove` does."""
        self._forgotten_at = self.deployment.now()
        answer = self.client.ask("DeregisterNode", name=node, reason="conformance")
        if answer.code != "NOT_FOUND":  # an operator may itself remove the node of a deleted Node
            answer.required()
        # A correct operator may be back before anyone could see the gap, so the answer is the proof.
        self.judge.fault(f"{node} is removed from the controller", str(answer))

    def wipe_controller(self) -> None:
        before = self.controller.replica
        self._forgotten_at = self.deployment.now()
        self.controller.wipe()
        self.deployment.connector.update()
        self.client.wait_for_leader()
        self.judge.fault(
            "the controller restarts with no state",
            f"{self.controller.replica} replaced {before}, with a new volume",
        )

    def restore_controller(self, backup: dict[str, NodeRecord]) -> None:
        """Replaces the controller with one that knows just the nodes that `registered()` once gave."""
        # No heartbeat may meet the empty controller, which a real restore never exposes.
        with self.operator.grpc.fail("Heartbeat", code="UNAVAILABLE", must_fire=False):
            self.wipe_controller()
            for record in backup.values():
                self.registry.register(record)

    def expect_registered_again(self, node: str) -> NodeRecord:
        """The node is back within two heartbeats of being forgotten."""

        def refusals() -> int:
            return sum(call.code == "NOT_FOUND" for call in self.beats.answered(node, self._forgotten_at))

        def attempts() -> int:
            return len(self.registrations(node, self._forgotten_at))

        def explain() -> str:
            return (
                f"the controller answered NOT_FOUND to {refusals()} heartbeats of {node}, and the operator "
                f"sent {attempts() or 'no'} RegisterAgent for it; {self.client.describe(node)}"
            )

        return self.judge.expect(
            f"{node} is registered again after a refused heartbeat",
            lambda: self._idle(node),
            self.beats.time_for(_ROUNDS_TO_RECOVER),
            explain,
            give_up=lambda: refusals() > _ROUNDS_TO_RECOVER and not attempts(),
        )

    @contextlib.contextmanager
    def no_full_resync(self) -> Iterator[None]:
        """A restart or a relist registers every node again, and so would hide a missing recovery."""
        began = self.deployment.now()
        what = "recovery with no operator restart"
        with expect_no_restart(self._trial, self.operator, what):
            yield
        registrations = self.operator.grpc.calls("RegisterAgent")
        # A list from before the block counts too: the operator may act on it only now.
        relists = self._relists(self._connected_at)
        if registrations and relists and relists[0].time < registrations[-1].time:
            with expect_no_restart(self._trial, self.operator, what):
                self._rule_out_luck(registrations[-1], began)

    def expect_no_registration(self, node: str, *, rounds: int, witness: str) -> None:
        """No RegisterAgent names `node` before `witness` has had that many more heartbeats answered.

        It counts from when the controller last forgot a node, or else from the test's start.
        """

        def sent() -> str:
            return "; ".join(map(str, self.registrations(node, self._forgotten_at)))

        self.beats.expect_rounds(witness, rounds, unless=sent)
        found = sent()
        self.judge.expect_that(f"the operator does not register {node}", not found, found)

    def add_node_with_dead_agent(self) -> str:
        """Registers a node whose agent's port is closed."""
        node = names.fresh(_DEAD)
        host = self.operator.replica.ip
        answer = self.client.register(node, cpus=4, memory_mb=8192, address=host, port=_CLOSED_PORT)
        self.judge.fault(
            f"the agent of {node} is at {host}:{_CLOSED_PORT}, where nothing listens", str(answer)
        )
        return node

    def remove_all_nodes(self) -> None:
        """Leaves no node that the next test's job could be sent to."""

        def are_retired() -> bool:
            records = self.registered().values()
            return all(node.state == "DOWN" or node.name.startswith(f"{_DEAD}-") for node in records)

        self.judge.wait_for("the operator to retire the deleted Nodes", are_retired, self.timings["cleanup"])
        for name in self.registered():
            self.client.ask("DeregisterNode", name=name, force=True)

    def _rule_out_luck(self, recovery: RpcCall, began: float) -> None:
        """A relist is a way to recover only if it follows each refused heartbeat, and nothing else."""
        node = recovery.request.hostname
        relists = [call for call in self._relists(began) if call.time < recovery.time]
        heartbeats = self.operator.grpc.calls("Heartbeat", since=began)
        if not relists or any(
            call.code == "NOT_FOUND" and call.time < relists[0].time for call in heartbeats
        ):
            self.wait_until_idle(node)
            self.remove_node(node)
            self.expect_registered_again(node)  # a rare relist does not come twice
            recovered_at = self.deployment.now()
            self.beats.expect_rounds(node, 2 * _ROUNDS_TO_RECOVER, unless=lambda: self._relists(recovered_at))
            if not self._relists(recovered_at):  # a frequent one would have come again
                return
        raise HarnessError("the operator happened to list Nodes again, which hides whether it can recover")

    def _relists(self, since: float) -> list[ApiCall]:
        return self.operator.api.calls(resource="nodes", relist=True, since=since)

    def _idle(self, node: str) -> NodeRecord | None:
        record = self.registered().get(node)
        return record if record and record.state == "IDLE" else None
