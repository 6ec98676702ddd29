"""What the results of the reference and its mutants say about the suites."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pytest_spurconform.report import text
from pytest_spurconform.report.model import Result
from pytest_spurconform.target.profile import Mutant

_LONGEST_DETAIL = 70


@dataclass(frozen=True)
class Check:
    mutant: str
    requirement: str
    finding: str  # in capitals if it is a problem
    detail: str = ""

    @property
    def is_problem(self) -> bool:
        return self.finding.isupper()

    def __str__(self) -> str:
        return text.printable(
            f"{self.mutant:<36} {self.requirement:<12}{self.finding:<14}{self.detail}".rstrip()
        )


def of_reference(results: Iterable[Result]) -> Iterator[Check]:
    """A failure on a mutant shows nothing unless the reference passes."""
    for result in results:
        if result.outcome != "passed":
            yield Check("(the reference)", result.id, result.outcome.upper(), _seen(result))


def of_mutant(mutant: Mutant, result: Result) -> Check:
    seen = _seen(result)
    if result.outcome != "failed":
        finding = "SURVIVED" if result.outcome == "passed" else result.outcome.upper()
    elif mutant.does_nothing and result.id not in mutant.caught_by:
        finding = "caught"
    elif result.blocked_by:
        finding = "BLOCKED"
    else:
        finding = "caught" if re.search(mutant.caught_by[result.id], seen) else "WRONG REASON"
    return Check(mutant.name, result.id, finding, seen[:_LONGEST_DETAIL] if finding == "caught" else seen)


def unguarded(ids: Iterable[str], mutants: Iterable[Mutant]) -> list[Check]:
    guarded = {id for mutant in mutants for id in mutant.caught_by}
    return [Check("-", id, "NO MUTANT") for id in ids if id not in guarded]


def never_failed(passed: Sequence[Result], caught: Sequence[Result], *, in_drivers: bool) -> list[Check]:
    """The judgements that the reference went through, and that no mutant failed at.

    A judgement is a line of a requirement, and with `in_drivers` also each line elsewhere that calls the judge.
    """
    failed_at = {source for result in caught for source in _failing_sources(result)}
    checks: dict[str, Check] = {}
    for result in passed:
        for moment in result.evidence.timeline:
            for source in (moment.sources or [])[: None if in_drivers else 1]:
                if source not in failed_at:
                    checks.setdefault(
                        source, Check("-", result.id, "NEVER FAILS", f"{source}: {moment.text}")
                    )
    return list(checks.values())


def _failing_sources(result: Result) -> list[str]:
    judgements = [moment for moment in result.evidence.timeline if moment.sources]
    if result.blocked_by or not judgements or not (result.expected or "").startswith(judgements[-1].text):
        return []  # it failed in its set-up, or at a plain `assert`
    return judgements[-1].sources or []


def _seen(result: Result) -> str:
    return " ".join((result.observed or result.reason or "").split())
