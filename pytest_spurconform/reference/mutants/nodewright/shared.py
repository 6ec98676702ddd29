"""The correct policies, for the mutants that build on them, and what else mutants share."""

from pytest_spurconform.reference.operator.nodewright import barrier, drain, status
from pytest_spurconform.reference.operator.nodewright.model import Host, Rollout
from pytest_spurconform.reference.operator.nodewright.reconciler import Reconciler
from pytest_spurconform.reference.operator.nodewright.stages import Stages
from pytest_spurconform.reference.operator.nodewright.status import Cause
from pytest_spurconform.reference.operator.nodewright.steps import Steps

advance = Steps.advance
announce = Reconciler.announce
barrier_cause = status.barrier_cause
begins_hold = status.begins_hold
blocked_cause = status.blocked_cause
compute = status.compute
drain_cause = status.drain_cause
due = Reconciler.due
evictable = drain.evictable
holders = barrier.holders
is_drained = Steps.is_drained
job_name = Stages.job_name
may_begin = Host.may_begin
node_statuses = status.node_statuses
place_cordon = Steps.place_cordon
pod_list = barrier.pod_list
slots = status.slots
start = Stages.start
selects_node = Rollout.selects_node


async def do_nothing(*arguments: object) -> None:
    pass


def reported(rollout: Rollout, type: str = "Blocked") -> Cause | None:
    found = rollout.condition(type)
    return (found["reason"], found["message"]) if found else None
