from ._base.errors import HarnessError, Nonconformance
from ._base.timings import Deadline, Timing, Timings
from .cluster.simulation.rules import Exec, PodRule
from .deploy.component import Component
from .deploy.deployment import Deployment
from .deploy.replica import Replica
from .faults.rules import Rule
from .faults.taps import ApiTap, GrpcTap
from .history.history import History
from .history.records import (
    ApiCall,
    Call,
    Change,
    Fault,
    Hole,
    Restart,
    RpcCall,
    Stall,
    Step,
    WatchEvent,
)
from .kube.client import Kube, Resource
from .kube.watch import Watch
from .profiles.kueue.driver import Kueue
from .profiles.nodewright.driver import NodeWright
from .profiles.operator.driver import Operator
from .profiles.scheduler.driver import Scheduler
from .profiles.spur.driver import Spur
from .profiles.substrate.adapter import SubstrateAdapter, WorkerRecord
from .profiles.substrate.rollout import Rollout
from .profiles.substrate.wire import GrpcSubstrateAdapter
from .profiles.substrate.workers import Substrate
from .target.profile import Mutant, Profile, Route
from .testing.judge import Judge
from .testing.leadership import Leadership
from .testing.nodes import Nodes
from .testing.objects import Objects
from .testing.requirement import requirement
from .testing.trial import Trial
from .testing.webhooks import Webhooks
from .testing.workloads import Workloads

__all__ = [
    "ApiCall",
    "ApiTap",
    "Call",
    "Change",
    "Component",
    "Deadline",
    "Deployment",
    "Exec",
    "Fault",
    "GrpcSubstrateAdapter",
    "GrpcTap",
    "HarnessError",
    "History",
    "Hole",
    "Judge",
    "Kube",
    "Kueue",
    "Leadership",
    "Mutant",
    "NodeWright",
    "Nodes",
    "Nonconformance",
    "Objects",
    "Operator",
    "PodRule",
    "Profile",
    "Replica",
    "Resource",
    "Restart",
    "Rollout",
    "Route",
    "RpcCall",
    "Rule",
    "Scheduler",
    "Spur",
    "Stall",
    "Step",
    "Substrate",
    "SubstrateAdapter",
    "Timing",
    "Timings",
    "Trial",
    "Watch",
    "WatchEvent",
    "Webhooks",
    "WorkerRecord",
    "Workloads",
    "requirement",
]
