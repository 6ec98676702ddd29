"""The documented faults that a verdict says nothing of, because they lie in features that the build does not claim."""

import re
from collections import defaultdict
from collections.abc import Sequence

from pytest_spurconform.report.model import Result

HINT = "--spur-try-unclaimed tries those requirements, and leaves the verdict as it is."


def notes(results: Sequence[Result]) -> list[str]:
    """One sentence for each feature."""
    by_feature: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        if result.unclaimed_feature:
            by_feature[result.profile, result.unclaimed_feature].append(result)
    return [
        f"The build does not claim {feature}, so the verdict leaves out {_faults(same)}."
        for (_, feature), same in by_feature.items()
    ]


def are_untried(results: Sequence[Result]) -> bool:
    return any(one.unclaimed_feature for one in results) and not any(one.tried for one in results)


def _faults(results: Sequence[Result]) -> str:
    by_source: defaultdict[str, list[str]] = defaultdict(list)
    for result in results:
        source = re.sub(
            r"^https://github\.com/([\w.-]+/[\w.-]+)/(?:issues|pull)/(\d+)$", r"\1#\2", result.link
        )
        by_source[source].append(
            f"{result.id}: {result.tried.outcome} when tried" if result.tried else result.id
        )
    return ", ".join(f"{source} ({', '.join(ids)})".lstrip() for source, ids in by_source.items())
