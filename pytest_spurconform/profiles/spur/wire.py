"""The connection to a Spur deployment."""

from typing import Any

from pytest_spurconform import protocol
from pytest_spurconform.testing.rpc import Answer, Client
from pytest_spurconform.testing.trial import Trial

SLURM = protocol.load("slurm")


class SpurWire:
    def __init__(self, trial: Trial) -> None:
        deployment = trial.deployment
        objects = trial.objects
        nodes = trial.nodes
        self.deployment, self.objects, self.nodes = deployment, objects, nodes
        self.judge, self.timings = trial.judge, deployment.timings
        self.controller, self.operator = deployment["controller"], deployment["operator"]
        self._controller_client = Client(SLURM.service("SlurmController"), self.timings["reaction"])
        # Longer than the agent's lookup, or our own deadline would imitate the bug.
        self._agent_client = Client(
            SLURM.service("SlurmAgent"), self.timings["lookup"] + self.timings["reaction"]
        )

    def connect(self) -> None:
        key, _, value = self.deployment.settings["nodeLabel"].partition("=")
        self.nodes.labels = {key: value}
        self.deployment.start()
        # The controller calls whatever address was registered, so this puts LaunchJob through the proxy.
        through_proxy = {
            "address": self.operator.replica.ip,
            "port": self.deployment.connector.route_ports["agent"],
        }
        self.operator.grpc.rewrite("RegisterAgent", to=through_proxy)
        self.wait_for_leader()
        self.operator.wait(
            "the operator to watch Nodes and SpurJobs",
            lambda: all(self.operator.api.watches(resource=name) for name in ("nodes", "spurjobs")),
        )

    def disconnect(self) -> None:
        self._controller_client.close()
        self._agent_client.close()

    def wait_for_leader(self) -> None:
        # Ping works with no leader; a heartbeat does not.
        self.controller.wait(
            "the controller to elect a leader",
            lambda: self.ask("Heartbeat", hostname="nobody").code == "NOT_FOUND",
        )

    def ask(self, method: str, /, **fields: Any) -> Answer:
        return self._controller_client.call(self.controller.replica.address("grpc"), method, **fields)

    def ask_agent(self, method: str, /, **fields: Any) -> Answer:
        return self._agent_client.call(self.operator.replica.address("grpc"), method, **fields)
