"""The objects that a run leaves, compared in full and in both directions with those of clean runs."""

import functools
import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

from pytest_spurconform.history.history import History
from pytest_spurconform.oracles import objects
from pytest_spurconform.oracles.noise import StableNames
from pytest_spurconform.oracles.objects import Fields, Path
from pytest_spurconform.oracles.symptom import Symptom

# By `Kind name`: for each object of that name, its values with their paths.
State = dict[str, list[list[tuple[Path, list[str]]]]]
T = TypeVar("T")
_LONGEST_SHOWN = 60


def state_of(history: History, until: float = math.inf) -> State:
    stable = functools.cache(StableNames(history, until))
    state: State = {}
    for change in objects.alive(history, until):
        fields = objects.fields_in(change)
        renamed = [(tuple(map(stable, path)), list(map(stable, values))) for path, values in fields.items()]
        state.setdefault(f"{change.kind} {stable(change.name)}", []).append(renamed)
    return state


def differences(clean: Sequence[State], found: State, ignored: Collection[str] = ()) -> list[Symptom]:
    """How `found` departs from what the clean runs agree on. What they disagree on is noise."""
    symptoms: list[Symptom] = []
    *expected, actual = with_varying_names_pooled(clean, found)
    for subject in sorted({*actual, *expected[0]}):
        kind = subject.partition(" ")[0]
        counts = {len(state.get(subject, [])) for state in expected}
        if len(counts) > 1 or objects.is_ignored(kind, (), ignored):
            continue
        surplus = len(actual.get(subject, [])) - counts.pop()
        if surplus > 0:
            symptoms.append(Symptom("extra", subject, f"{surplus} more {subject} {_are(surplus)} left", kind))
        elif surplus < 0:
            symptoms.append(
                Symptom("missing", subject, f"{-surplus} {subject} {_are(-surplus)} missing", kind)
            )
        else:
            runs = [_pooled(state[subject]) for state in expected]
            fields = _pooled(actual[subject])
            for path in _differing_paths(runs, fields):
                if not objects.is_ignored(kind, path, ignored):
                    symptoms.append(_of_field(subject, path, runs[0].get(path, []), fields.get(path, [])))
    return symptoms


def with_varying_names_pooled(
    clean: Sequence[dict[str, list[T]]], found: dict[str, list[T]]
) -> list[dict[str, list[T]]]:
    """The clean runs and then the other. Names that the clean runs do not share, as with a hash, become `*`."""
    shared = set(clean[0]).intersection(*clean)
    varying_kinds = {subject.partition(" ")[0] for run in clean for subject in run if subject not in shared}
    runs = []
    for run in [*clean, found]:
        pooled: dict[str, list[T]] = {}
        for subject, items in run.items():
            kind = subject.partition(" ")[0]
            is_varying = subject not in shared and kind in varying_kinds
            pooled.setdefault(f"{kind} *" if is_varying else subject, []).extend(items)
        runs.append(pooled)
    return runs


def _are(count: int) -> str:
    return "is" if count == 1 else "are"


def _pooled(namesakes: list[list[tuple[Path, list[str]]]]) -> Fields:
    pooled: Fields = {}
    for fields in namesakes:
        for path, values in fields:
            pooled[path] = sorted(pooled.get(path, []) + values)
    return pooled


def _differing_paths(clean: list[Fields], found: Fields) -> Iterator[Path]:
    varying_parents = _parents_of_varying_keys(clean)
    known = {prefix for fields in clean for prefix in _prefixes(fields)}
    for path in sorted({*clean[0], *found}):
        expected = [fields.get(path, []) for fields in clean]
        actual = found.get(path, [])
        if any(values != expected[0] for values in expected):
            if all(expected) and not actual:
                yield path
            continue
        first_unknown = next((path[:end] for end in range(1, len(path) + 1) if path[:end] not in known), None)
        if first_unknown and first_unknown[:-1] in varying_parents:
            continue
        if path[-1] == "(order)" and sorted(" ".join(actual)) != sorted(" ".join(expected[0])):
            continue  # it has other items, which is said already
        if actual != expected[0] and not _is_harmless_leftover(path, expected[0], actual):
            yield path


def _prefixes(fields: Fields) -> set[Path]:
    return {path[:end] for path in fields for end in range(1, len(path) + 1)}


def _parents_of_varying_keys(clean: list[Fields]) -> set[Path]:
    """Where two clean runs each have a key that the other lacks, keys are made up anew in each run."""
    parents: set[Path] = set()
    first = _prefixes(clean[0])
    for other in map(_prefixes, clean[1:]):
        parents |= {path[:-1] for path in first - other} & {path[:-1] for path in other - first}
    return parents


def _is_condition(path: Path, values: list[str]) -> bool:
    return path[-1].startswith("[") and path[-1] != "[]" and set(values) <= {"True", "False", "Unknown"}


def _is_harmless_leftover(path: Path, expected: list[str], actual: list[str]) -> bool:
    """A condition that only one side has, and that says all is well, as Degraded=False does."""
    if not _is_condition(path, expected + actual):
        return False
    is_good_when_true = objects.is_good_when_true(path[-1].strip("[]"))
    lost = Counter(expected) - Counter(actual)
    gained = Counter(actual) - Counter(expected)
    if lost:
        return not gained and not is_good_when_true and set(lost) == {"False"}
    return set(gained) == {str(is_good_when_true)}


def _of_field(subject: str, path: Path, expected: list[str], actual: list[str]) -> Symptom:
    kind = subject.partition(" ")[0]
    name = objects.dotted(path)
    lost = ", ".join(Counter(expected) - Counter(actual))
    gained = ", ".join(Counter(actual) - Counter(expected))
    is_secret = kind == "Secret" and path[0] != "type"
    if path == ("metadata", "deletionTimestamp"):
        text = "is stuck in deletion" if gained else "is not being deleted"
    elif gained and _is_condition(path, expected + actual):
        text = f"is left with {path[-1].strip('[]')}={gained}"
    elif is_secret or len(lost + gained) > _LONGEST_SHOWN or "\n" in lost + gained or path[-1] == "(order)":
        text = f"ends with another {name}" if gained else f"lacks {name}"
    elif gained:
        text = f"ends with {name} {gained}, not {lost or 'unset'}"
    else:
        text = f"lacks {name} {lost}"
    values = ["(a secret)" * bool(value) if is_secret else value for value in (lost, gained)]
    return Symptom("field", f"{subject} {name}", f"{subject} {text}", f"{kind}.{name}", *values)
