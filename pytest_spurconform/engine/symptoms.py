"""All that is wrong in one recording."""

import functools
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import get_args

from pytest_spurconform.engine import allowed
from pytest_spurconform.engine.expected import Expected
from pytest_spurconform.engine.recording import END, LOOP_SECONDS, Recording
from pytest_spurconform.history.records import StepEnded
from pytest_spurconform.oracles import (
    alarms,
    crashes,
    edits,
    end_state,
    leaders,
    lifetimes,
    permissions,
    promises,
    rest,
)
from pytest_spurconform.oracles.noise import masked
from pytest_spurconform.oracles.symptom import Kind, Symptom, gravest_first

_LONGEST_SEEN_IN_A_TITLE = 120
_METADATA = re.compile(r"\.metadata\.(labels|annotations)\.")


@dataclass(frozen=True)
class Findings:
    symptoms: list[Symptom]
    rules: list[allowed.Rule]
    """Those that allowed something."""


def of(
    run: Recording, expected: Expected, kinds: Collection[Kind] = get_args(Kind), *, is_plain: bool = False
) -> Findings:
    """Of those kinds. Unless `is_plain`, what a baseline shows too is left out."""
    found = [(symptom, allowed.Context(run, expected)) for symptom in incidents(run, expected)]
    if run.failed_step:
        found.append((_of_failed_step(run.failed_step), allowed.Context(run, expected)))
    elif run.job.plan:
        lives = [baseline.lives for baseline in expected.baselines[run.job.scenario.name]]
        remade = lifetimes.remade(lives, run.lives, expected.not_compared) if lives else []
        found += [(symptom, allowed.Context(run, expected)) for symptom in remade]
    for step in run.history.of(StepEnded):
        if step.like:
            found += _departures(run, step, expected)
    usual = set() if is_plain else usual_keys(run, expected)
    return _sifted(
        [
            (symptom, context)
            for symptom, context in found
            if symptom.kind in kinds and symptom.key not in usual
        ]
    )


def departures(run: Recording, step: StepEnded, expected: Expected) -> Iterator[Symptom]:
    """From the baselines that the step names. A run that is under way asks this, to know whether to wait."""
    found = _departures(run, step, expected)
    return (symptom for symptom, context in found if not allowed.rule_for(symptom, context))


def noise(expected: Expected) -> list[str]:
    """The fields on which the plain scenario's baselines disagree."""
    return _noise(*expected.baselines[expected.plain])


def usual_keys(run: Recording, expected: Expected) -> set[str]:
    names = [expected.plain, run.job.scenario.name, *(like.name for like in run.job.scenario.likes)]
    baselines = [baseline for name in names for baseline in expected.baselines[name] if baseline is not run]
    return {key for baseline in baselines for key in _keys_of_baseline(baseline)}


def incidents(run: Recording, expected: Expected) -> list[Symptom]:
    """What can be told with no baseline."""
    history = run.history
    return [
        *crashes.crashes(history),
        *leaders.writes_without_the_lease(history),
        *edits.overwritten(history),
        *promises.broken(history, run.made_at, run.samples, [*expected.ignored, *expected.unsettled]),
        *loops(run, run.ended, expected.ignored),
        *permissions.missing(history),
        *alarms.alarms(history),
    ]


def loops(run: Recording, until: float, ignored: list[str]) -> list[Symptom]:
    """In the later two thirds of the time since the scenario's last wait, in which the build had nothing to do."""
    waits = [step.time for step in run.steps if step.text != END]
    if not waits or until - waits[-1] < LOOP_SECONDS:
        return []
    seconds = max((until - waits[-1]) * 2 / 3, LOOP_SECONDS)
    return rest.restlessness(run.history, until - seconds, until, ignored)


@functools.lru_cache(maxsize=256)
def _keys_of_baseline(baseline: Recording) -> frozenset[str]:
    return frozenset(symptom.key for symptom in incidents(baseline, Expected()))


def _departures(run: Recording, step: StepEnded, expected: Expected) -> list[tuple[Symptom, allowed.Context]]:
    baselines = expected.baselines[step.like or ""]
    is_own = step.like == run.job.scenario.name
    states = [baseline.state_after(step) if is_own else baseline.end for baseline in baselines]
    known = [state for state in states if state is not None]
    if not known:
        return []
    until = math.inf if step.text == END else step.time
    # One baseline cannot show what differs from run to run, but the plain scenario's can.
    own = replace(expected, leaked=[]) if run.job.scenario.is_alone else expected
    ignored = [*own.not_compared, *(noise(expected) if len(known) == 1 else [])]
    found = end_state.differences(known, end_state.state_of(run.history, until), ignored)
    if not is_own:
        found = [replace(one, kind="metadata") if _is_leftover_metadata(one) else one for one in found]
    context = allowed.Context(run, expected, step, differences=found)
    return [(symptom, context) for symptom in found]


def _is_leftover_metadata(symptom: Symptom) -> bool:
    return bool(_METADATA.search(symptom.field)) and not symptom.expected


@functools.lru_cache(maxsize=4)
def _noise(*baselines: Recording) -> list[str]:
    found = [end_state.differences([baselines[0].end], other.end) for other in baselines[1:]]
    return sorted({symptom.field for symptoms in found for symptom in symptoms if symptom.kind == "field"})


def _sifted(found: list[tuple[Symptom, allowed.Context]]) -> Findings:
    kept: dict[str, Symptom] = {}
    used = []
    for symptom, context in found:
        if rule := allowed.rule_for(symptom, context):
            used.append(rule)
        else:
            kept.setdefault(symptom.key, symptom)
    return Findings(gravest_first(list(kept.values())), list(dict.fromkeys(used)))


def _of_failed_step(step: StepEnded) -> Symptom:
    problem = step.problem or ""
    seen = problem.partition("\n")[0]
    # A step's words may hold a dict, as in "it says {'size': 2}".
    plain = re.sub(r"\{.*\}", lambda found: re.sub(r"[{}'\"]", "", found[0]), step.text)
    text = f'the step "{plain}" fails'
    is_prose = "{" not in seen and "[" not in seen and seen != "it did not happen"
    if is_prose and 0 < len(seen) <= _LONGEST_SEEN_IN_A_TITLE:
        text += f": {seen}"
    return Symptom("step", masked(text), text, expected=step.text, found=problem)
