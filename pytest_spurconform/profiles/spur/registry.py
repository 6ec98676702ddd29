"""The controller's record of a node: changing what it is made from, and judging what it becomes."""

import re

from pytest_spurconform.cluster import pod_status
from pytest_spurconform.profiles.spur.wire import NodeRecord, SpurClient
from pytest_spurconform.testing.trial import Trial

_NOT_READY = "node.kubernetes.io/not-ready"


class NodeRegistry:
    def __init__(self, trial: Trial, client: SpurClient) -> None:
        self._client = client
        self._judge = trial.judge
        self._deployment = trial.deployment
        self._operator = trial.deployment["operator"]

    def agent_address(self) -> dict[str, object]:
        """The fields of a RegisterAgent that lead to the agent through the operator's proxy."""
        return {"address": self._operator.replica.ip, "port": self._deployment.connector.route_ports["agent"]}

    def register(self, node: NodeRecord) -> None:
        """Sends what the operator would send for such a node."""
        self._client.register(node.name, cpus=node.cpus, memory_mb=node.memory_mb, **self.agent_address())
        self._judge.note("test", "change", f"registers {node.name} with {node.cpus} CPUs")

    def drain(self, node: str) -> None:
        """Does what `scontrol update State=drain` does."""
        self._client.ask("UpdateNode", name=node, state="NODE_DRAIN", reason="conformance").required()

    def set_ready(self, node: str, is_ready: bool) -> None:
        """The condition changes with the taint, or a cluster's node controller would undo the taint."""
        kube = self._deployment.kube
        target = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}}
        moment = pod_status.now()
        ready = {"type": "Ready", "status": str(is_ready), "lastHeartbeatTime": moment}
        patched = kube.patch(target, {"status": {"conditions": [ready]}}, "status")
        taints = [taint for taint in patched["spec"].get("taints", []) if taint["key"] != _NOT_READY]
        if not is_ready:
            taints.append({"key": _NOT_READY, "effect": "NoSchedule"})
        kube.patch(target, {"spec": {"taints": taints}})
        self._judge.note("test", "change", f"makes Node {node} {'Ready' if is_ready else 'NotReady'}")

    def expect(self, node: str, **wanted: object) -> NodeRecord:
        """Its record comes to have these values, such as `state="DOWN"`."""

        def matching() -> NodeRecord | None:
            record = self._client.nodes().get(node)
            return record if record and wanted.items() <= vars(record).items() else None

        what = f"{node} has {', '.join(f'{field} {value}' for field, value in wanted.items())}"
        return self._judge.expect(what, matching, observed=lambda: self._client.describe(node))

    def logged_registrations(self, node: str) -> list[str]:
        """The lines of the operator's log that name the node and speak of registering, in any wording."""
        log = self._operator.log()
        # The controller's refusal of a heartbeat may have the word too, and an operator may quote that.
        for refusal in {call.message for call in self._operator.grpc.calls("Heartbeat", hostname=node)}:
            log = log.replace(refusal, "")
        return [
            line for line in log.splitlines() if node in line and re.search("regist", line, re.IGNORECASE)
        ]
