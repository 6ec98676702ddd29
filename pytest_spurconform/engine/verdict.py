"""Decides a case from its recordings, or says which run it needs next. It knows no cluster and no clock."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, get_args

from pytest_spurconform.engine import allowed, symptoms
from pytest_spurconform.engine.expected import Expected
from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.engine.scenario import Scenario
from pytest_spurconform.oracles.symptom import CAN_HEAL, DIFFERENCES, NEVER_RIGHT, Kind, Symptom

Outcome = Literal["passed", "failed", "error", "not fired", "not-applicable"]
_BASELINES = 2
_BASELINES_BEHIND_A_DIFFERENCE = 5  # two agree by chance too often
_BASELINES_BEHIND_ANOTHER_PATH = 3
_MOST_SPOILED_RUNS = 3
_PARTS_OF_A_SPOILED_BATCH = 3
_TRIES_TO_FIRE = 2
_RUNS_TO_SEE_IT_AGAIN = 4
_PATIENT_RUNS_TO_CLEAR_A_SUSPECT = 4  # a race that shows in two runs of three slips through two too often


@dataclass(eq=False)
class Case:
    """One scenario with one fault, or with the fault `none`."""

    scenario: Scenario
    plan: SweepPlan
    runs: list[Recording] = field(default_factory=list)
    kinds: Collection[Kind] = get_args(Kind)
    """The symptoms that count."""
    is_plain: bool = False
    """It is about what goes wrong with no fault, so the baselines excuse nothing."""
    rigour: Literal["alone", "twice", "quick"] = "alone"
    """What makes a failure: a run alone among two sightings, any two, or for mere advice two with no long wait."""

    @property
    def job(self) -> Job:
        plan = None if self.plan.fault == "none" else self.plan
        return Job(
            scenario=self.scenario, plan=plan, kinds=[kind for kind in DIFFERENCES if kind in self.kinds]
        )


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str = ""
    symptoms: list[Symptom] = field(default_factory=list)
    shown_by: Recording | None = None
    rules: list[allowed.Rule] = field(default_factory=list)
    late_seconds: float = 0


@dataclass(frozen=True)
class Need:
    job: Job
    baselines: int = 0
    """How many such runs are wanted as baselines. With none, it is a run of the case itself."""
    suspected: list[Symptom] = field(default_factory=list)


@dataclass(frozen=True)
class _Look:
    """A sound run in which the fault fired, with the symptoms that count."""

    run: Recording
    symptoms: list[Symptom]
    rules: list[allowed.Rule]

    def shows(self, symptom: Symptom) -> bool:
        return any(one.key == symptom.key for one in self.symptoms)

    def proves(self, symptom: Symptom) -> bool:
        """A run that gave up early may only have met a slow build."""
        return self.shows(symptom) and (self.run.job.is_patient or symptom.kind not in CAN_HEAL)


def verdict(case: Case, expected: Expected) -> Verdict | Need:
    if lacking := _lacking_baselines(
        case, expected, _BASELINES, 1 if case.scenario.is_generated else _BASELINES
    ):
        return lacking
    looks = [look for run in case.runs if (look := _look_at(run, case, expected))]
    suspected = list({one.key: one for look in looks for one in look.symptoms}.values())
    if not looks:
        return _without_a_look(case)
    if not suspected:
        return _passed(looks)
    if case.rigour == "quick":
        return _quickly(case, looks, suspected)
    if any(one.kind in DIFFERENCES for one in suspected):
        wanted = (_BASELINES_BEHIND_A_DIFFERENCE, _BASELINES_BEHIND_ANOTHER_PATH)
        if lacking := _lacking_baselines(case, expected, *wanted):
            return lacking
    confirmed = [one for one in suspected if _is_confirmed(one, looks, case)]
    if confirmed:
        return _slow_baseline(case, expected, looks, confirmed) or _failed(looks, confirmed)
    return _unconfirmed(case, looks, suspected)


def _lacking_baselines(case: Case, expected: Expected, own: int, of_others: int) -> Verdict | Need | None:
    wanted = [(like, of_others) for like in case.scenario.likes]
    for scenario, count in [*wanted, (case.scenario, own)] if case.job.plan else wanted:
        if len(expected.baselines[scenario.name]) >= count:
            continue
        if broken := expected.broken.get(scenario.name):
            if broken.not_applicable:
                return Verdict("not-applicable", broken.not_applicable)
            return Verdict("error", f"with no fault, it does not pass: {describe(broken)}", shown_by=broken)
        return Need(
            Job(scenario=scenario, is_patient=True), baselines=count - len(expected.baselines[scenario.name])
        )
    return None


def describe(run: Recording) -> str:
    """Why it is no baseline."""
    step = run.failed_step
    return f"expected: {step.text}; observed: {step.problem}" if step and not run.error else run.error or ""


def _look_at(run: Recording, case: Case, expected: Expected) -> _Look | None:
    if run.error or run.not_applicable or (run.job.plan and not run.proof):
        return None
    found = symptoms.of(run, expected, case.kinds, is_plain=case.is_plain)
    # With no twin to show that the batch was sound, a neighbour may be the cause.
    is_in_doubt = run.is_spoiled or not (run.job.is_alone or run.had_twin)
    if not (found.symptoms and is_in_doubt):
        return _Look(run, found.symptoms, found.rules)
    # A fight with the garbage collector is itself what stalls a small machine.
    fights = [one for one in found.symptoms if one.kind == "fought" and run.job.is_alone]
    return _Look(run, fights, found.rules) if fights else None


def _without_a_look(case: Case) -> Verdict | Need:
    if not case.runs:
        return Need(case.job)
    last = case.runs[-1]
    if last.not_applicable:
        return Verdict("not-applicable", last.not_applicable)
    if last.error and not last.is_spoiled and last.job.is_alone:
        return Verdict("error", last.error, shown_by=last)
    if not (last.error or last.proof) and last.job.plan:
        hasty = [run for run in case.runs if _gave_up_early(run) and case.rigour != "quick"]
        if last in hasty or sum(not run.error and run not in hasty for run in case.runs) < _TRIES_TO_FIRE:
            return Need(case.job.model_copy(update={"is_patient": bool(hasty)}))
        if last.failed_step and last.fault != "hide":  # some scenarios cannot do without what that would hide
            return Verdict("error", f"it went wrong before its fault: {describe(last)}", shown_by=last)
        return Verdict("not fired", "its trigger never came")
    if sum(run.job.is_alone for run in case.runs) >= _MOST_SPOILED_RUNS:
        return Verdict("error", last.error or _STALLED, shown_by=last)
    # One neighbour may have spoiled it, or their number. Either way, most of a smaller batch gets through.
    among = last.job.among // _PARTS_OF_A_SPOILED_BATCH if last.is_spoiled else 0
    return Need(case.job.model_copy(update={"among": among} if among > 1 else {"is_alone": True}))


def _gave_up_early(run: Recording) -> bool:
    """Before its fault, and perhaps only on a real pod that was slow to start."""
    return bool(run.failed_step) and not run.job.is_patient and run.fault != "hide"


_STALLED = "the machine stood still in each run, which can upset a correct build; use a less busy one"


def _passed(looks: list[_Look], reason: str = "") -> Verdict:
    rules = [rule for look in looks for rule in look.rules]
    late = max((look.run.late_seconds for look in looks if not look.symptoms), default=0)
    return Verdict(
        "passed", reason, shown_by=looks[-1].run, rules=list(dict.fromkeys(rules)), late_seconds=late
    )


def _failed(looks: list[_Look], confirmed: list[Symptom]) -> Verdict:
    showing = [look for look in looks if look.shows(confirmed[0])]
    last = max(reversed(showing), key=lambda look: look.run.job.is_alone)
    reason = f"seen in {len(showing)} of {len(looks)} run{'s' * (len(looks) > 1)}"
    worded = {one.key: one for one in last.symptoms}
    found = {one.key: worded.get(one.key, one) for one in confirmed}
    # A refusal that only a long run lived to meet may well be the cause.
    found |= {one.key: one for look in showing for one in look.symptoms if one.kind == "forbidden"}
    return Verdict("failed", reason, list(found.values()), last.run, last.rules)


def _quickly(case: Case, looks: list[_Look], suspected: list[Symptom]) -> Verdict | Need:
    """A first run may have given up on a build that was busy with its neighbours."""
    if (
        len(looks) == 1
        and len(case.runs) < _MOST_SPOILED_RUNS
        and all(one.kind in CAN_HEAL for one in suspected)
    ):
        return Need(case.job, suspected=suspected)
    return _failed(looks, looks[-1].symptoms) if looks[-1].symptoms else _passed(looks)


def _is_confirmed(symptom: Symptom, looks: list[_Look], case: Case) -> bool:
    showing = [look for look in looks if look.shows(symptom)]
    alone = [look for look in showing if look.run.job.is_alone]
    if symptom.kind in NEVER_RIGHT and alone:
        return True
    is_isolated = case.rigour == "twice" or any(look.run.job.on_new_pods for look in alone)
    return len(showing) > 1 and is_isolated and any(look.proves(symptom) for look in showing)


def _slow_baseline(
    case: Case, expected: Expected, looks: list[_Look], confirmed: list[Symptom]
) -> Verdict | Need | None:
    """A fault takes time, and time alone may change the end."""
    if not case.job.plan or not all(one.kind in DIFFERENCES for one in confirmed):
        return None
    showing = [look.run for look in looks if look.shows(confirmed[0])]
    delays = min((run.delays for run in showing), key=sum)
    baselines = expected.baselines[case.scenario.name]
    is_known = any(run.had_twin for run in showing) or any(
        sum(run.job.delays) >= sum(delays) for run in baselines
    )
    if is_known or case.scenario.name in expected.broken:  # a scenario that cannot wait shows nothing
        return None
    return Need(Job(scenario=case.scenario, is_patient=True, is_alone=True, delays=delays), baselines=1)


def _unconfirmed(case: Case, looks: list[_Look], suspected: list[Symptom]) -> Verdict | Need:
    proven = [one for one in suspected if any(look.proves(one) for look in looks)]
    patient = [look for look in looks if look.run.job.is_patient]
    first = next(place for place, look in enumerate(looks) if look.symptoms)
    if len(case.runs) - case.runs.index(looks[0].run) - len(looks) >= _MOST_SPOILED_RUNS + _TRIES_TO_FIRE:
        return Verdict(
            "error", f"{suspected[0].text}, and no later run could tell", suspected, looks[first].run
        )
    if not proven:
        if any(look.run.late_seconds for look in patient) or len(patient) >= _PATIENT_RUNS_TO_CLEAR_A_SUSPECT:
            return _passed(looks, f"when given less time, {suspected[0].text}")
        # First on new pods, then on used ones: what earlier runs left in the process may be the cause.
        longer = {"is_patient": True, "on_new_pods": not patient}
        return Need(case.job.model_copy(update=longer), suspected=suspected)
    if len(looks) - first <= _RUNS_TO_SEE_IT_AGAIN:
        is_alone = case.rigour == "alone"
        # What a short run does not show may come only with time.
        is_patient = len(looks) - first == _RUNS_TO_SEE_IT_AGAIN or not is_alone
        again = {"is_alone": is_alone, "on_new_pods": is_alone, "is_patient": is_patient}
        return Need(case.job.model_copy(update=again), suspected=proven)
    sightings = Counter(one.key for look in looks for one in look.symptoms)
    reason = f"{proven[0].text}, in {sightings[proven[0].key]} of {len(looks)} runs. That may be a race"
    if proven[0].field:
        reason += f". If it rightly varies, add {proven[0].field} to the target's `ignoredFields`"
    return Verdict("error", reason, proven, looks[first].run)
