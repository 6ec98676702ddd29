"""What the components of one deployment share."""

from dataclasses import dataclass

from pytest_spurconform.cluster.node_agent import NodeAgent
from pytest_spurconform.cluster.runtime import Runtime
from pytest_spurconform.cluster.simulation.lifecycle import Simulation
from pytest_spurconform.deploy.installation import Installation
from pytest_spurconform.faults.rulebook import Rulebook
from pytest_spurconform.history.history import History
from pytest_spurconform.history.waiter import Waiter
from pytest_spurconform.kube.client import Kube
from pytest_spurconform.protocol import Contract


@dataclass
class Context:
    kube: Kube
    runtime: Runtime
    node_agent: NodeAgent
    installation: Installation
    contract: Contract | None
    history: History
    """From the deployment's start, since its pods outlive a trial."""
    waiter: Waiter
    rulebook: Rulebook
    """That of the trial under way, which also holds that trial's part of the history."""
    simulation: Simulation | None = None
    """Only for a profile that asks for one."""

    def current_rulebook(self) -> Rulebook:
        return self.rulebook
