"""Turns what the components did in the baselines into the faults that are worth trying, in order."""

import itertools
from collections import Counter
from collections.abc import Collection

from pytest_spurconform.engine.faults import KINDS
from pytest_spurconform.engine.plan import Fault, SweepPlan
from pytest_spurconform.engine.points import Baseline
from pytest_spurconform.history.records import WRITES
from pytest_spurconform.oracles import leaders


def make(scenario: str, component: str, fault: Fault, **trigger: object) -> SweepPlan:
    head = {"api_version": "spurconform/v1", "kind": "SweepPlan", "scenario": scenario}
    return SweepPlan.model_validate(head | {"component": component, "fault": fault} | trigger)


def possible_in(scenario: str, run: Baseline, only: Collection[Fault] = ()) -> list[SweepPlan]:
    found = []
    for (fault, kind), component in itertools.product(KINDS.items(), run.setting.replicas):
        if only and fault not in only:
            continue
        found += [make(scenario, component, fault, **trigger) for trigger in kind.triggers(run, component)]
    return found


def derive(*possible: list[SweepPlan]) -> list[SweepPlan]:
    """What only one of the runs allows is noise, and a fault that waits for it may never fire."""
    reaches = list(map(_reach, possible))
    steady = {
        plan.id: plan
        for plan in itertools.chain(*possible)
        if sum(plan.occurrence <= reach[_shape(plan)] for reach in reaches) > 1
    }
    return _in_turns(list(steady.values()))


def _reach(plans: list[SweepPlan]) -> Counter[str]:
    return Counter(
        {_shape(plan): plan.occurrence for plan in sorted(plans, key=lambda plan: plan.occurrence)}
    )


def _shape(plan: SweepPlan) -> str:
    return plan.model_copy(update={"occurrence": 1}).id


def _in_turns(plans: list[SweepPlan]) -> list[SweepPlan]:
    """One plan for each place, then a second for each, so that a short budget leaves none untried."""
    by_place: dict[str, list[SweepPlan]] = {}
    for plan in sorted(plans, key=_urgency):
        by_place.setdefault(plan.place, []).append(plan)
    rounds = itertools.zip_longest(*map(_faults_in_turns, by_place.values()))
    return [plan for plan in itertools.chain(*rounds) if plan]


def _faults_in_turns(plans: list[SweepPlan]) -> list[SweepPlan]:
    by_fault: dict[str, list[SweepPlan]] = {}
    if (plans[0].call or {}).get("verb") == "delete":  # what is gone cannot tell the next process why
        by_fault["crash"] = []
    for plan in plans:
        by_fault.setdefault(plan.fault, []).append(plan)
    return [plan for plan in itertools.chain(*itertools.zip_longest(*by_fault.values())) if plan]


def _urgency(plan: SweepPlan) -> int:
    call = plan.call or {}
    verb = call.get("verb")
    if verb and (verb not in WRITES or leaders.is_chatter_resource(call["resource"])):
        return 5
    if verb in ("delete", "deletecollection"):
        return 0
    if verb == "create":
        return 1
    if plan.event or plan.fault in ("watch-error", "watch-hang"):
        return 4
    return 3 if call else 2
