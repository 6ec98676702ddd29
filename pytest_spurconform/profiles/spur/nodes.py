"""Nodes, as Spur's controller knows them."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pytest_spurconform._base import names
from pytest_spurconform._base.errors import HarnessError, Nonconformance
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.faults.matching import GrpcCode
from pytest_spurconform.faults.rules import Rule
from pytest_spurconform.history.records import RpcCall
from pytest_spurconform.profiles.spur.wire import SLURM, SpurWire

_CLOSED_PORT = 17999


@dataclass(frozen=True)
class NodeRecord:
    name: str
    state: str
    reason: str
    cpus: int
    memory_mb: int

    def __str__(self) -> str:
        return f"{self.name} is {self.state} with {self.cpus} CPUs and {self.memory_mb} MiB"


class SpurNodes(SpurWire):
    _forgotten_at: float | None = None

    def heartbeats(self, rounds: int) -> Deadline:
        """Time for that many heartbeats, and for acting on the last."""
        return self.timings["heartbeat"] * rounds + self.timings["reaction"]

    def registered(self) -> dict[str, NodeRecord]:
        return {
            node.name: NodeRecord(
                node.name,
                SLURM.enum_name("NodeState", node.state).removeprefix("NODE_"),
                node.state_reason,
                node.total_resources.cpus,
                node.total_resources.memory_mb,
            )
            for node in self.ask("GetNodes").required().nodes
        }

    def wait_until_idle(self, *nodes: str) -> None:
        def are_settled() -> bool:
            known = self.registered()
            is_busy = any(
                call.ended is None for call in self.operator.grpc.calls("RegisterAgent", "UpdateNode")
            )
            # An UpdateNode follows each registration. A build that sends none is settled by its first heartbeat.
            told = {call.request.name for call in self.operator.grpc.calls("UpdateNode") if call.ended}
            told |= {call.request.hostname for call in self.operator.grpc.calls("Heartbeat")}
            return not is_busy and all(
                node in told and node in known and known[node].state == "IDLE" for node in nodes
            )

        what = f"{' and '.join(nodes)} to be registered and idle"
        self.judge.wait_for(what, are_settled, self.heartbeats(1), lambda: self._describe(*nodes))

    def wait_for_node(self, node: str, what: str, holds: Callable[[NodeRecord], bool]) -> None:
        self.judge.wait_for(
            f"{node} to be {what}",
            lambda: (record := self.registered().get(node)) and holds(record),
            observed=lambda: self._describe(node),
        )

    def expect_idle(self, node: str) -> NodeRecord:
        return self.judge.expect(
            f"{node} is registered and idle", lambda: self._idle(node), observed=lambda: self._describe(node)
        )

    def expect_cpus(self, node: str, cpus: int) -> None:
        """It allows for a heartbeat, which is how an operator learns what the controller has lost."""
        self.judge.expect(
            f"{node} is idle with {cpus} CPUs",
            lambda: (record := self._idle(node)) and record.cpus == cpus,
            self.heartbeats(1),
            lambda: self._describe(node),
        )

    def expect_out_of_service(self, node: str) -> None:
        """It allows for the controller's own timeout: three missed heartbeats, and the check that follows."""
        self.judge.expect(
            f"{node} is out of service",
            lambda: not self._idle(node),
            self.heartbeats(4),
            lambda: self._describe(node),
        )

    def remove_node(self, node: str) -> None:
        """Does what `spur node remove` does."""
        self._forgotten_at = self.deployment.now()
        answer = self.ask("DeregisterNode", name=node, reason="conformance")
        answer.required()
        # A correct operator may be back before anyone could see the gap, so the answer is the proof.
        self.judge.fault(f"{node} is removed from the controller", str(answer))

    def wipe_controller(self) -> None:
        before, self._forgotten_at = self.controller.replica, self.deployment.now()
        self.controller.wipe()
        self.deployment.connector.update()
        self.wait_for_leader()
        self.judge.fault(
            "the controller restarts with no state",
            f"{self.controller.replica} replaced {before}, with a new volume",
        )

    def expect_registered_again(self, node: str) -> NodeRecord:
        """The node is back within two heartbeats of being forgotten."""

        def refusals() -> list[RpcCall]:
            return [call for call in self._calls("Heartbeat", node) if call.code == "NOT_FOUND"]

        def explain() -> str:
            sent = len(self._calls("RegisterAgent", node))
            return (
                f"the controller answered NOT_FOUND to {len(refusals())} heartbeats of {node}, and the operator "
                f"sent {sent or 'no'} RegisterAgent for it; {self._describe(node)}"
            )

        return self.judge.expect(
            f"{node} is registered again after a refused heartbeat",
            lambda: self._idle(node),
            self.heartbeats(2),
            explain,
            give_up=lambda: len(refusals()) > 2,
        )

    @contextlib.contextmanager
    def no_full_resync(self) -> Iterator[None]:
        """A restart or a relist registers every node again, and so would hide a missing recovery."""
        replica, began = self.operator.replica, self.deployment.now()
        restarts = replica.restarts
        yield
        if replica.restarts > restarts or self.operator.replica is not replica or not replica.is_running:
            raise Nonconformance(
                "recovery with no operator restart", "the operator exited, and recovered by starting again"
            )
        has_recovered = self.operator.grpc.calls("RegisterAgent", since=began)
        refused = [
            call.time
            for call in self.operator.grpc.calls("Heartbeat", since=began)
            if call.code == "NOT_FOUND"
        ]
        # A relist in answer to a refused heartbeat is a way to recover. One before it is luck.
        for relist in self.operator.api.calls(resource="nodes", relist=True, since=began):
            if has_recovered and relist.time < min(refused, default=has_recovered[0].time):
                raise HarnessError(
                    "the operator happened to list Nodes again, which hides whether it can recover"
                )

    def fail_heartbeats(self, node: str, *codes: GrpcCode) -> Rule:
        """Answers the next heartbeats with these codes in turn, and returns the rule of the last."""
        # Only the first must fire: an operator that sends no more after it has failed, not the test.
        return [
            self.operator.grpc.fail("Heartbeat", hostname=node, code=code, times=1, must_fire=turn == 0)
            for turn, code in enumerate(codes)
        ][-1]

    def expect_no_registration(self, node: str, *, rounds: int, witness: str) -> None:
        """No RegisterAgent names `node` from now until `witness` has had that many heartbeats answered."""
        began = self.deployment.now()
        self.judge.expect_never(
            f"the operator does not register {node}",
            lambda: next(
                iter(self.operator.grpc.calls("RegisterAgent", hostname=node, since=self._forgotten_at)),
                None,
            ),
            self.heartbeats(rounds),
            until=(
                f"{rounds} heartbeats of {witness}",
                lambda: len(self._answered(witness, began)) >= rounds,
            ),
        )

    def expect_heartbeat_accepted(self, node: str, *, after: Rule, rounds: int) -> None:
        self.judge.expect(
            f"heartbeats of {node} go on",
            lambda: (
                after.calls
                and [call for call in self._answered(node, after.calls[-1].time) if call.code == "OK"]
            ),
            self.heartbeats(rounds),
            lambda: (
                f"none was accepted; the last was {''.join(map(str, self._calls('Heartbeat', node)[-1:]))}"
            ),
        )

    def registrations(self, node: str) -> list[RpcCall]:
        return self.operator.grpc.calls("RegisterAgent", hostname=node)

    def add_node_with_dead_agent(self) -> str:
        """Registers a node whose agent's port is closed."""
        node, host = names.fresh("dead"), self.operator.replica.ip
        resources = {"cpus": 4, "memory_mb": 8192}
        answer = self.ask(
            "RegisterAgent",
            hostname=node,
            resources=resources,
            version="spur-k8s-operator",
            address=host,
            port=_CLOSED_PORT,
        )
        answer.required()
        self.judge.fault(
            f"the agent of {node} is at {host}:{_CLOSED_PORT}, where nothing listens", str(answer)
        )
        return node

    def remove_all_nodes(self) -> None:
        """Leaves no node that the next test's job could be sent to."""

        def are_retired() -> bool:
            return all(
                node.state == "DOWN" or name.startswith("dead-") for name, node in self.registered().items()
            )

        self.judge.wait_for("the operator to retire the deleted Nodes", are_retired, self.timings["cleanup"])
        for name in self.registered():
            self.ask("DeregisterNode", name=name, force=True)

    def _calls(self, method: str, node: str) -> list[RpcCall]:
        return self.operator.grpc.calls(method, hostname=node, since=self._forgotten_at)

    def _answered(self, node: str, since: float) -> list[RpcCall]:
        return [
            call for call in self.operator.grpc.calls("Heartbeat", hostname=node, since=since) if call.ended
        ]

    def _idle(self, node: str) -> NodeRecord | None:
        record = self.registered().get(node)
        return record if record and record.state == "IDLE" else None

    def _describe(self, *nodes: str) -> str:
        known = self.registered()
        return "; ".join(str(known.get(node) or f"the controller does not know {node}") for node in nodes)
