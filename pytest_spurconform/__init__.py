"""Conformance suites and fault injection for Kubernetes operators. `__all__` is the public surface.

PYTEST_DONT_REWRITE: `spurconform run` imports this before pytest starts.
"""

from importlib import import_module
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from pytest_spurconform._base.errors import HarnessError, Nonconformance
    from pytest_spurconform._base.timings import Deadline, Timing, Timings
    from pytest_spurconform.cluster.simulation.rules import Exec, PodRule
    from pytest_spurconform.deploy.component import Component
    from pytest_spurconform.deploy.deployment import Deployment
    from pytest_spurconform.deploy.replica import Replica
    from pytest_spurconform.faults.rules import Rule
    from pytest_spurconform.faults.taps import ApiTap, GrpcTap
    from pytest_spurconform.history.history import History
    from pytest_spurconform.history.records import (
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
    from pytest_spurconform.kube.client import Kube, Resource
    from pytest_spurconform.kube.watch import Watch
    from pytest_spurconform.profiles.kueue.driver import Kueue
    from pytest_spurconform.profiles.nodewright.driver import NodeWright
    from pytest_spurconform.profiles.operator.driver import Operator
    from pytest_spurconform.profiles.scheduler.driver import Scheduler
    from pytest_spurconform.profiles.spur.driver import Spur
    from pytest_spurconform.profiles.substrate.adapter import SubstrateAdapter, WorkerRecord
    from pytest_spurconform.profiles.substrate.rollout import Rollout
    from pytest_spurconform.profiles.substrate.wire import GrpcSubstrateAdapter
    from pytest_spurconform.profiles.substrate.workers import Substrate
    from pytest_spurconform.target.profile import Mutant, Profile, Route
    from pytest_spurconform.testing.judge import Judge
    from pytest_spurconform.testing.leadership import Leadership
    from pytest_spurconform.testing.nodes import Nodes
    from pytest_spurconform.testing.objects import Objects
    from pytest_spurconform.testing.requirement import requirement
    from pytest_spurconform.testing.trial import Trial
    from pytest_spurconform.testing.webhooks import Webhooks
    from pytest_spurconform.testing.workloads import Workloads
else:
    # Loaded when first asked for: the images import this package, and hold neither pytest nor the harness.
    _NAMES_BY_MODULE = {
        "_base.errors": ("HarnessError", "Nonconformance"),
        "_base.timings": ("Deadline", "Timing", "Timings"),
        "cluster.simulation.rules": ("Exec", "PodRule"),
        "deploy.component": ("Component",),
        "deploy.deployment": ("Deployment",),
        "deploy.replica": ("Replica",),
        "faults.rules": ("Rule",),
        "faults.taps": ("ApiTap", "GrpcTap"),
        "history.history": ("History",),
        "history.records": (
            "ApiCall",
            "Call",
            "Change",
            "Fault",
            "Hole",
            "Restart",
            "RpcCall",
            "Stall",
            "Step",
            "WatchEvent",
        ),
        "kube.client": ("Kube", "Resource"),
        "kube.watch": ("Watch",),
        "profiles.kueue.driver": ("Kueue",),
        "profiles.nodewright.driver": ("NodeWright",),
        "profiles.operator.driver": ("Operator",),
        "profiles.scheduler.driver": ("Scheduler",),
        "profiles.spur.driver": ("Spur",),
        "profiles.substrate.adapter": ("SubstrateAdapter", "WorkerRecord"),
        "profiles.substrate.rollout": ("Rollout",),
        "profiles.substrate.wire": ("GrpcSubstrateAdapter",),
        "profiles.substrate.workers": ("Substrate",),
        "target.profile": ("Mutant", "Profile", "Route"),
        "testing.judge": ("Judge",),
        "testing.leadership": ("Leadership",),
        "testing.nodes": ("Nodes",),
        "testing.objects": ("Objects",),
        "testing.requirement": ("requirement",),
        "testing.trial": ("Trial",),
        "testing.webhooks": ("Webhooks",),
        "testing.workloads": ("Workloads",),
    }

    def __getattr__(name):
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
