"""What a verdict says nothing of, because it lies in features that the build does not claim."""

from collections import defaultdict
from collections.abc import Sequence

from pytest_spurconform.report.model import Result

HINT = "--spur-try-unclaimed tries those requirements, and leaves the verdict as it is."


def notes(results: Sequence[Result]) -> list[str]:
    """A sentence for each feature that was tried, and one for all the others."""
    by_feature: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        if result.unclaimed_feature:
            by_feature[result.profile, result.unclaimed_feature].append(result)
    sentences = []
    untried = []
    for (_, feature), same in by_feature.items():
        if any(one.tried for one in same):
            sentences.append(_advice(feature, same))
        else:
            untried.append(f"{feature} ({', '.join(one.id for one in same)})")
    if untried:
        sentences.append(f"Not claimed, so not judged: {', '.join(untried)}.")
    return sentences


def are_untried(results: Sequence[Result]) -> bool:
    return any(one.unclaimed_feature for one in results) and not any(one.tried for one in results)


def _advice(feature: str, results: Sequence[Result]) -> str:
    outcomes = {one.id: one.tried.outcome if one.tried else "not run" for one in results}
    each = ", ".join(f"{id} {outcome}" for id, outcome in outcomes.items())
    if set(outcomes.values()) - {"not-applicable"} == {"passed"}:
        return f"You can claim {feature} under `features` ({each})."
    if "failed" not in outcomes.values():
        return f"{feature} is not claimed, and trying it gave no answer ({each})."
    haste = " It was not waited for at length." if any(one.findings for one in results) else ""
    return f"{feature} is not claimed, and did not hold ({each}).{haste}"
