"""What a requirement of the profile `operator` is written with."""

import contextlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from pytest_spurconform._base.errors import HarnessError, Nonconformance
from pytest_spurconform.engine import findings
from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.engine.verdict import Case, Verdict
from pytest_spurconform.oracles.symptom import Kind
from pytest_spurconform.profiles.operator import scenarios
from pytest_spurconform.profiles.operator.cases import Planner
from pytest_spurconform.profiles.operator.copies import CannotApply
from pytest_spurconform.profiles.operator.examiner import Examiner
from pytest_spurconform.testing.judge import Judge
from pytest_spurconform.testing.requirement import NotApplicable

CRASHES: tuple[Kind, ...] = ("panic", "exit")
ANYTHING: tuple[Kind, ...] = tuple(kind for kind in get_args(Kind) if kind not in ("alarm", "metadata"))


@dataclass(frozen=True)
class Assignment:
    """One requirement, as this run asks for it."""

    id: str
    planner: Planner
    is_advice: bool = False
    """Its feature is not claimed, so nothing is waited for at length."""
    riders: Mapping[str, Planner] = field(default_factory=dict)
    """Later requirements, by id."""
    saved: Sequence[SweepPlan] = ()
    """These take the place of its cases."""
    known: Mapping[str, str] = field(default_factory=dict)


class Operator:
    """`new_judge` gives one whose trial begins once the cases have run."""

    def __init__(self, examiner: Examiner, assignment: Assignment, new_judge: Callable[[], Judge]) -> None:
        self.examiner = examiner
        self.assignment = assignment
        self.verdicts: dict[Case, Verdict] = {}
        self.usually: Mapping[Kind, str] = {}
        self.notes: list[str] = []
        self._new_judge = new_judge

    def expect(self, what: str, *kinds: Kind, usually: Mapping[Kind, str]) -> None:
        """Tries every case. Only those kinds of symptom count, and `usually` has the usual cause of some."""
        self.usually = usually
        self.examiner.coverage = self.notes
        try:
            self._decide(kinds)
        except CannotApply as error:
            if not self.verdicts:
                raise NotApplicable(str(error)) from error
        finally:
            judge = self._new_judge()
        self._conclude(what, judge)

    def _decide(self, kinds: Collection[Kind]) -> None:
        examiner = self.examiner
        assignment = self.assignment
        examiner.asking = assignment.id
        for cases in [self._saved_cases()] if assignment.saved else assignment.planner(examiner):
            for case in (case for case in cases if not examiner.is_decided(case)):
                case.kinds = kinds
                case.rigour = "quick" if assignment.is_advice else case.rigour
            has_work = any(not case.runs for case in cases)
            examiner.assign(assignment.id, cases)
            self.verdicts |= examiner.decide(cases, self._riders() if has_work else [])

    def _riders(self) -> list[Case]:
        examiner = self.examiner
        found = []
        for id, planner in self.assignment.riders.items() if examiner.runner.stage.has_been_ready else ():
            if id not in examiner.memory:
                examiner.memory[id] = []
                with contextlib.suppress(
                    CannotApply, Nonconformance, HarnessError
                ):  # which it will meet again
                    examiner.memory[id] = next(planner(examiner))
                    examiner.assign(id, examiner.memory[id])
            found += examiner.memory[id]
        for case in found if self.assignment.is_advice else ():
            case.rigour = "quick"
        return found

    def _saved_cases(self) -> list[Case]:
        examiner = self.examiner
        named = {one.name: one for one in (examiner.life, scenarios.DELETION, scenarios.SECOND_LIFE)}
        plain = (examiner.life.name, scenarios.DELETION.name, scenarios.watched_life(0).name)
        cases = []
        for plan in self.assignment.saved:
            scenario = plan.definition or named.get(plan.scenario)
            if scenario is None:
                raise HarnessError(
                    f"a plan for {plan.scenario} has no `definition`; replay it with `spurconform sweep`"
                )
            is_plain = plan.fault == "none" and scenario.name in plain
            if not is_plain:
                examiner.require_any_work()
            cases.append(examiner.case(scenario, plan, is_plain=is_plain))
        return cases

    def _conclude(self, what: str, judge: Judge) -> None:
        verdicts = self.verdicts
        found = findings.by_cause(verdicts)
        known = self.assignment.known
        has_news = any(
            not findings.reason_to_accept(one.case.plan, one.verdict.symptoms, known, self.assignment.id)
            for one in found
        )
        errors = [(case, verdict) for case, verdict in verdicts.items() if verdict.outcome == "error"]
        outcomes = {verdict.outcome for verdict in verdicts.values()}
        if errors and not has_news:
            case, verdict = errors[0]
            more = f" ({len(errors) - 1} more have none either)" if len(errors) > 1 else ""
            is_bare = case.plan.fault == "none" and not case.plan.definition
            raise HarnessError(
                verdict.reason
                if is_bare
                else f"{findings.circumstance(case.plan)}, there is no verdict{more}: {verdict.reason}"
            )
        if outcomes <= {"not-applicable"}:
            raise NotApplicable(next(iter(verdicts.values())).reason)
        if outcomes <= {"not-applicable", "not fired"} or (self.assignment.saved and "not fired" in outcomes):
            raise HarnessError("a fault never fired, so there is no verdict")
        observed = [
            f"{findings.circumstance(one.case.plan)}: {findings.observed(one.verdict.symptoms)}"
            for one in found
        ]
        judge.expect_that(what, not found, "\n".join(observed))
