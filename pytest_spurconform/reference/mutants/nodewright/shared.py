"""The correct policies, for the mutants that build on them, and what else mutants share."""

from pytest_spurconform.reference.operator.nodewright import barrier, status
from pytest_spurconform.reference.operator.nodewright.model import Rollout
from pytest_spurconform.reference.operator.nodewright.reconciler import Reconciler
from pytest_spurconform.reference.operator.nodewright.status import Cause
from pytest_spurconform.reference.operator.nodewright.steps import Steps

advance = Steps.advance
announce = Reconciler.announce
barrier_cause = status.barrier_cause
begins_hold = status.begins_hold
blocked_cause = status.blocked_cause
holders = barrier.holders
selects_node = Rollout.selects_node


async def do_nothing(*arguments: object) -> None:
    pass


def reported(rollout: Rollout) -> Cause | None:
    found = rollout.condition("Blocked")
    return (found["reason"], found["message"]) if found else None
