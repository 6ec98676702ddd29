"""What differs from run to run without meaning anything."""

import math
import re

from pytest_spurconform.history.history import History
from pytest_spurconform.history.records import Observed
from pytest_spurconform.oracles import objects

_LONGEST_PREFIX = 58  # the API server cuts generateName to this
_GENERATED_LETTERS = 5
_LETTERS = "bcdfghjklmnpqrstvwxz"
# As a Deployment names its pods, and as names.fresh does.
_FRESH = re.compile(rf"(?<=-)([{_LETTERS}2-9]{{6,10}}-[{_LETTERS}2-9]{{5}}|[{_LETTERS}]{{6}})\b")
_NUMBERED = re.compile(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\w*\d\w*")


def without_names(text: str) -> str:
    return _FRESH.sub("*", text)


def masked(text: str) -> str:
    """Without generated names, and without the words that hold a digit: ids, hashes, times, addresses."""
    return _NUMBERED.sub("#", without_names(text))


class StableNames:
    """Replaces the uids and the generated names of one run's objects with words that every run shares."""

    def __init__(self, history: History, until: float = math.inf) -> None:
        self._words: dict[str, str] = {}
        for change in objects.last_versions(history, until):
            prefix = change.object["metadata"].get("generateName")
            # A StatefulSet's pods have a generateName too, but their names are fixed.
            if prefix and change.name[:-_GENERATED_LETTERS] == prefix[:_LONGEST_PREFIX]:
                self._words[change.name] = f"{prefix}*"
            self._words[change.uid] = f"a {'deleted ' * (change.type == 'DELETED')}{change.kind}"
        longest_first = sorted(self._words, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def __call__(self, text: str) -> str:
        # Twice, since a generated name may be the prefix of another.
        for _ in range(2):
            text = self._pattern.sub(lambda found: self._words[found[0]], text)
        return without_names(text)

    def of(self, change: Observed) -> str:
        """`Kind name`. The namespace is left out: a scenario may take a new one each time."""
        return f"{change.kind} {self(change.name)}"
