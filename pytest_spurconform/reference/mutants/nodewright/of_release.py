"""Faults at the end of a hold."""

from pytest_spurconform.reference.common.kube import Json
from pytest_spurconform.reference.mutants import Mutant
from pytest_spurconform.reference.mutants.nodewright import shared
from pytest_spurconform.reference.operator.nodewright import status
from pytest_spurconform.reference.operator.nodewright.model import GROUP, Host, Rollout
from pytest_spurconform.reference.operator.nodewright.reconciler import Reconciler
from pytest_spurconform.reference.operator.nodewright.status import Cause
from pytest_spurconform.reference.operator.nodewright.steps import Steps

never_clears = Mutant(
    "never-clears", "Sets the condition and never removes it.", {"NW-8": "still Blocked=True"}
)
never_clears.replaces(status, "barrier_cause")(
    lambda rollout, hosts: shared.barrier_cause(rollout, hosts) or shared.reported(rollout)
)

never_uncordons = Mutant(
    "never-uncordons",
    "Leaves a finished node unschedulable.",
    dict.fromkeys(["NW-8", "NW-10", "NW-18", "NW-20", "NW-21", "NW-32", "NW-45", "NW-51"], "still cordoned"),
)


@never_uncordons.replaces(Steps, "release")
async def _only_disown(self: Steps, host: Host) -> None:
    if host.annotation("cordon"):
        await self.write(host, {"cordon": None})


clears_only_on_drain = Mutant(
    "clears-only-on-drain",
    "Removes the condition only while it evicts, which many ways out of a hold never come to.",
    dict.fromkeys(["NW-18", "NW-19", "NW-20", "NW-21", "NW-32"], "still Blocked=True"),
)


@clears_only_on_drain.replaces(status, "barrier_cause")
def _until_a_drain(rollout: Rollout, hosts: list[Host]) -> Cause | None:
    is_draining = any(host.annotation("drainStart") for host in hosts)
    return shared.barrier_cause(rollout, hosts) or (None if is_draining else shared.reported(rollout))


works_while_paused = Mutant(
    "works-while-paused", "Says that it is paused, and carries on.", {"NW-18": "ran a stage"}
)
works_while_paused.replaces(Reconciler, "may_work")(lambda self, rollout: True)

ignores_disable = Mutant(
    "ignores-disable", "Takes no notice of being disabled.", {"NW-32": "it reads waiting"}
)
ignores_disable.replaces(Rollout, "is_disabled")(lambda rollout: False)

works_while_disabled = Mutant(
    "works-while-disabled", "Says that it is disabled, and carries on.", {"NW-32": "ran a stage"}
)
works_while_disabled.replaces(Reconciler, "may_work")(lambda self, rollout: not rollout.is_paused())

keeps_legacy_condition = Mutant(
    "keeps-legacy-condition",
    "Leaves a condition of a prefixed type as it found it.",
    {"NW-33": "is left behind"},
)


@keeps_legacy_condition.replaces(status, "compute")
def _and_the_prefixed(rollout: Rollout, hosts: list[Host]) -> Json:
    current = shared.compute(rollout, hosts)
    prefixed = [one for one in rollout.status.get("conditions", []) if one["type"].startswith(GROUP)]
    return current | {"conditions": current["conditions"] + prefixed}
