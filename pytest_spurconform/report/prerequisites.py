"""Requirements that failed only because one that they build on did."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pytest_spurconform.report.model import WORST_FIRST, ProfileReport, Report, Result


@dataclass(frozen=True)
class RootCause:
    id: str
    result: Result | None
    """None if the report does not hold that requirement."""
    blocked: list[Result] = field(default_factory=list)


def settled(results: Sequence[Result]) -> list[Result]:
    """A prerequisite that passed blocks nothing. What a known failure blocks is known too."""
    passed = {result.id for result in results if result.outcome == "passed"}
    by_id = {result.id: _on_its_own(result, passed) for result in results}
    return [_with_inherited_reason(result, by_id) for result in by_id.values()]


def root_causes(results: Sequence[Result]) -> list[RootCause]:
    by_id = {result.id: result for result in results}
    causes: dict[str, RootCause] = {}
    for result in results:
        if result.is_blocked:
            root = [result.id, *_prerequisites(result, by_id)][-1]
            cause = causes.setdefault(root, RootCause(root, by_id.get(root)))
            if result.id != root:
                cause.blocked.append(result)
    return list(causes.values())


def causes_first(results: Sequence[Result]) -> list[Result]:
    """Each root cause with what it blocks, and then the rest."""
    leading: list[Result] = []
    for cause in root_causes(results):
        leading += filter(None, [cause.result, *cause.blocked])
    return list({result.id: result for result in [*leading, *results]}.values())


def worst_first(results: Sequence[Result]) -> list[Result]:
    """As a reader wants them: new failures and errors, known failures, passes, and the rest."""

    def rank(result: Result) -> tuple[bool, bool, bool, bool, int]:
        order = WORST_FIRST.index(result.outcome)
        return (
            not result.went_wrong,
            result.is_known_failure,
            not result.was_judged,
            result.was_not_run,
            order,
        )

    return causes_first(sorted(results, key=rank))


def profiles_of(report: Report) -> list[ProfileReport]:
    """In the order of their worst results."""
    order = [result.profile for result in worst_first(report.results)]
    return sorted(report.profiles, key=lambda one: [*order, one.name].index(one.name))


def _prerequisites(result: Result, by_id: Mapping[str, Result]) -> Iterator[str]:
    """The nearest first."""
    seen = {result.id}
    link: Result | None = result
    while link and link.is_blocked and link.blocked_by and link.blocked_by not in seen:
        seen.add(link.blocked_by)
        yield link.blocked_by
        link = by_id.get(link.blocked_by)


def inherited_reason(result: Result) -> str:
    return f"blocked by {result.blocked_by}, which is a known failure"


def _on_its_own(result: Result, passed: set[str]) -> Result:
    """Also undoes an earlier settling, since another shard may have shown more."""
    result = result.model_copy()
    if result.known_failure == inherited_reason(result):
        result.known_failure = None
    if result.blocked_by in passed:
        result.blocked_by = None
    return result


def _with_inherited_reason(result: Result, by_id: Mapping[str, Result]) -> Result:
    is_known = any(by_id[id].known_failure for id in _prerequisites(result, by_id) if id in by_id)
    if is_known and not result.known_failure:
        return result.model_copy(update={"known_failure": inherited_reason(result)})
    return result
