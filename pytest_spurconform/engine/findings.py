"""Failed cases, put together by cause."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pytest_spurconform.engine.plan import SweepPlan, digest
from pytest_spurconform.engine.search import ALIKE, Cause, cause_of
from pytest_spurconform.engine.verdict import Case, Verdict
from pytest_spurconform.oracles.noise import without_names
from pytest_spurconform.oracles.symptom import Symptom

T = TypeVar("T")
_MOST_SYMPTOMS_SHOWN = 8


@dataclass
class Finding:
    case: Case
    verdict: Verdict
    others: list[Case]
    """Those that have the same symptoms."""


def by_cause(verdicts: Mapping[Case, Verdict]) -> list[Finding]:
    failed = [case for case, verdict in verdicts.items() if verdict.outcome == "failed"]
    groups = grouped(
        failed, lambda case: (verdicts[case].symptoms, verdicts[case].reason == ALIKE, _size(case))
    )
    return [Finding(first, verdicts[first], others) for first, *others in groups]


def grouped(
    failures: Sequence[T], facts: Callable[[T], tuple[Sequence[Symptom], bool, int]]
) -> list[list[T]]:
    """`facts` gives each one's symptoms, whether it went unconfirmed, and its size. The best example comes first."""
    groups: dict[Cause, list[T]] = {}
    for failure in sorted(failures, key=lambda one: (facts(one)[1], -len(facts(one)[0]), facts(one)[2])):
        own = cause_of(facts(failure)[0])
        groups.setdefault(next((cause for cause in groups if own <= cause), own), []).append(failure)
    return list(groups.values())


def _size(case: Case) -> int:
    return len(str([action.args for action in case.scenario.actions]))


def circumstance(plan: SweepPlan) -> str:
    if plan.fault != "none":
        return f"When {plan}"
    return f"When {plan.definition.about}" if plan.definition else "With no fault"


def title(plan: SweepPlan, symptom: Symptom) -> str:
    return without_names(f"{circumstance(plan)}, {symptom.text}.")


def observed(symptoms: Sequence[Symptom]) -> str:
    lines = [one.found if one.kind == "step" else one.text for one in symptoms[:_MOST_SYMPTOMS_SHOWN]]
    if more := len(symptoms) - len(lines):
        lines.append(f"and {more} more")
    return "\n".join(lines)


def name_of(symptoms: Sequence[Symptom], requirement: str = "") -> str:
    """It changes if the cause gains a symptom. In another requirement, equal symptoms may have another cause."""
    return f"finding-{digest(sorted(cause_of(symptoms)), requirement)}"


def reason_to_accept(
    plan: SweepPlan, symptoms: Sequence[Symptom], known: Mapping[str, str], requirement: str = ""
) -> str | None:
    """`known` must hold its name, or words for each of its symptoms: what is known must not hide what is new."""
    lead = without_names(f"{circumstance(plan)}, ")
    telling = {words: reason for words, reason in known.items() if words not in lead}
    reasons = [
        next((reason for words, reason in telling.items() if words in title(plan, symptom)), None)
        for symptom in symptoms
    ]
    return known.get(name_of(symptoms, requirement)) or (reasons[0] if all(reasons) else None)
