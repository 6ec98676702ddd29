"""Which cases each requirement tries. A planner yields them in rounds, and may look at how the last one ended."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from pytest_spurconform.engine import plans
from pytest_spurconform.engine.plan import Fault, SweepPlan
from pytest_spurconform.engine.points import is_write, trigger_of
from pytest_spurconform.engine.scenario import Scenario, do
from pytest_spurconform.engine.verdict import Case
from pytest_spurconform.history.records import ApiCall
from pytest_spurconform.profiles.operator import scenarios
from pytest_spurconform.profiles.operator.copies import CannotApply
from pytest_spurconform.profiles.operator.examiner import Examiner
from pytest_spurconform.profiles.operator.scenarios import DELETION, SECOND_LIFE

Rounds = Iterator[list[Case]]
Planner = Callable[[Examiner], Rounds]
Test = TypeVar("Test", bound=Callable[..., None])
_NO_LEADER = "the operator elects no one leader by a Lease; if it takes several, name the target's `lease`"


def tries(planner: Planner, *, rides: bool = True) -> Callable[[Test], Test]:
    """Gives a requirement its cases. If it `rides`, its first round may join the batch of an earlier requirement."""

    def mark(test: Test) -> Test:
        test.planner = planner  # type: ignore[attr-defined]
        test.rides = rides  # type: ignore[attr-defined]
        return test

    return mark


def with_no_fault(*chosen: Scenario, after: Scenario | None = None) -> Planner:
    def planner(examiner: Examiner) -> Rounds:
        examiner.require(after)
        yield [examiner.case(scenario) for scenario in chosen]

    return planner


def readiness(examiner: Examiner) -> Rounds:
    first = [examiner.prerequisite_case(examiner.life)]
    yield first
    if examiner.have_passed(first):
        yield [examiner.case(scenarios.watched_life(len(examiner.files.edits)), is_plain=True)]


def quiet_life(examiner: Examiner) -> Rounds:
    examiner.require()
    chosen = [examiner.life, scenarios.watched_life(len(examiner.files.edits)), DELETION]
    yield [examiner.case(scenario, is_plain=True) for scenario in chosen]


def leftovers(examiner: Examiner) -> Rounds:
    examiner.require()
    yield [examiner.case(scenarios.LEFTOVERS)]


def at_each_call(*faults: Fault, unless: str) -> Planner:
    def planner(examiner: Examiner) -> Rounds:
        chosen = [(one, plan) for one in (examiner.life, DELETION) for plan in examiner.plans(one, *faults)]
        yield _cases(examiner, chosen, unless)

    return planner


def at_each_change(*faults: Fault, unless: str) -> Planner:
    """Just before each of the user's changes; a `gap`, at each sort of event of the samples' own."""
    return lambda examiner: iter([_cases(examiner, _at_each_change(examiner, faults), unless)])


def changes_of_leader(examiner: Examiner) -> Rounds:
    chosen = _at_each_change(examiner, ("vacancy", "desertion"))
    yield _cases(examiner, [*chosen, *_at_the_start(examiner, DELETION, "failover")], _NO_LEADER)


def lost_lease(examiner: Examiner) -> Rounds:
    yield _cases(examiner, _at_the_start(examiner, examiner.life, "usurp"), _NO_LEADER)


def stale_views(examiner: Examiner) -> Rounds:
    acting = examiner.acting_components()
    if not any(examiner.points(examiner.life)[0].watched(name, allows_stale=True) for name in acting):
        raise CannotApply("the operator never accepts a stale list")
    chosen = [
        (SECOND_LIFE, plan) for plan in examiner.plans(SECOND_LIFE, "stale") if plan.component in acting
    ]
    yield _cases(examiner, chosen, "the operator never accepts a stale list of its samples")


def start_without_lists(examiner: Examiner) -> Rounds:
    action = do("start_without_lists", components=examiner.acting_components())
    about = "the operator starts, and its lists are held"
    yield [examiner.case(scenarios.scenario("held lists", about, action, is_alone=True))]


def pause(examiner: Examiner) -> Rounds:
    """It comes while the operator's first create, or else its first write, is under way."""
    if examiner.spec.pause is None:
        raise CannotApply("the target names no `pause`")
    run = examiner.baselines(examiner.life)[0]
    first = min(
        filter(is_write, run.history.of(ApiCall, run.steps[0].time)), key=lambda call: call.verb != "create"
    )
    work = [do("edit", number=number) for number, _ in enumerate(examiner.files.edits, 1)]
    actions = [
        do("pause_in_mid_work", component=first.component, verb=first.verb, resource=first.resource),
        do("promise", against="working"),
        *(work or [do("remove_child", comes_back=False)]),
        do("look"),
        do("promise", against="nothing"),
        do("set_pause", is_on=False),
        do("compare", like=examiner.life),
    ]
    yield [
        examiner.case(
            scenarios.scenario("pause", "the samples are paused in mid-work", *actions, is_alone=True)
        )
    ]


def upgrade(examiner: Examiner) -> Rounds:
    if examiner.spec.upgrades_from is None:
        raise CannotApply("the target names no older build in `upgradesFrom`")
    examiner.require()
    yield [examiner.case(scenarios.UPGRADE)]


def _cases(examiner: Examiner, chosen: list[tuple[Scenario, SweepPlan]], unless: str) -> list[Case]:
    if not chosen:
        raise CannotApply(unless)
    return [examiner.case(scenario, plan) for scenario, plan in chosen]


def _at_each_change(examiner: Examiner, faults: tuple[Fault, ...]) -> list[tuple[Scenario, SweepPlan]]:
    acting = examiner.acting_components()
    chosen = []
    for scenario in (examiner.life, DELETION):
        baseline = examiner.points(scenario)[0]
        steps = list(map(trigger_of, baseline.steps_before_edits))
        edited = {edit.change.resource for edit in baseline.edits}
        for plan in examiner.plans(scenario, *faults, with_followers=True):
            is_at_a_change = {"step": plan.step, "occurrence": plan.occurrence} in steps
            is_at_its_event = plan.event is not None and plan.event["resource"] in edited
            if plan.component in acting and (is_at_a_change or is_at_its_event):
                chosen.append((scenario, plan))
    return chosen


def _at_the_start(examiner: Examiner, scenario: Scenario, fault: Fault) -> list[tuple[Scenario, SweepPlan]]:
    """Once for each component that acts and has a Lease: such a fault waits for that to expire, which is slow."""
    leading = filter(examiner.points(examiner.life)[0].has_lease, examiner.acting_components())
    return [(scenario, plans.make(scenario.name, component, fault, step="")) for component in leading]
