"""Tells the stories under faults, and judges how they end."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pytest_spurconform._base.errors import HarnessError, Nonconformance
from pytest_spurconform.history.records import ApiCall
from pytest_spurconform.oracles.symptom import Kind, Symptom
from pytest_spurconform.profiles.operator.causes import with_usual_cause
from pytest_spurconform.profiles.operator.runs import NEED_A_FOLLOWER, Runs
from pytest_spurconform.profiles.operator.stories import DELETION, LIFE, SECOND_LIFE, Story
from pytest_spurconform.sweep import plans
from pytest_spurconform.sweep.clean_run import CleanRun, is_write
from pytest_spurconform.sweep.journal import Baseline, Entry
from pytest_spurconform.sweep.outcome import Outcome
from pytest_spurconform.sweep.plan import Fault, SweepPlan
from pytest_spurconform.testing.requirement import NotApplicable

Matters = Callable[[Symptom], bool]
_MOST_SYMPTOMS_SHOWN = 8


@dataclass(frozen=True)
class Place:
    story: Story
    plan: SweepPlan

    def __str__(self) -> str:
        return f"while the samples {self.story.name}, {self.plan}"


def acting_components(run: CleanRun) -> list[str]:
    """Those that did something for the samples."""
    writes = filter(is_write, run.history.of(ApiCall, run.steps[0].time))
    return list(dict.fromkeys(call.component for call in writes))


class Faults:
    """Places are found lazily, so that a story is told only once those before it have passed."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def at_each_call(self, *faults: Fault) -> Iterator[Place]:
        for story in (LIFE, DELETION):
            yield from (place for place in self._places(story) if place.plan.fault in faults)

    def at_each_change(self, *faults: Fault) -> Iterator[Place]:
        """Just before each of the user's changes; a `gap`, at each sort of event of the samples' own."""
        for story in (LIFE, DELETION):
            run = self._runs.clean_run(story)
            steps = [step.trigger for step in run.steps_before_edits]
            edited = {edit.change.resource for edit in run.edits}
            acting = acting_components(self._runs.clean_run(LIFE))
            for place in self._places(story):
                plan = place.plan
                is_at_a_change = {"step": plan.step, "occurrence": plan.occurrence} in steps
                is_at_its_event = plan.event is not None and plan.event["resource"] in edited
                if plan.fault in faults and plan.component in acting and (is_at_a_change or is_at_its_event):
                    yield place

    def before_the_deletion(self, fault: Fault) -> Iterator[Place]:
        """For a fault that waits for a Lease to expire, which is slow."""
        return self._before(DELETION, fault)

    def before_the_creation(self, fault: Fault) -> Iterator[Place]:
        return self._before(LIFE, fault)

    def stale_views(self) -> Iterator[Place]:
        acting = acting_components(self._runs.clean_run(LIFE))
        for place in self._places(SECOND_LIFE):
            if place.plan.fault == "stale" and place.plan.component in acting:
                yield place

    def expect_same_end(self, *places: Iterator[Place], unless: str, usually: str) -> None:
        """Tries each place, and fails at the first whose replays all go wrong. With no place, `unless` says why."""
        what = "things end as they do with no fault"
        self._expect_at(
            itertools.chain(*places), what, lambda symptom: symptom.kind != "alarm", unless, usually
        )

    def expect_no_alarm(self, places: Iterator[Place], *, unless: str, usually: str) -> None:
        self._expect_at(
            places, "the user is shown no failure", lambda symptom: symptom.kind == "alarm", unless, usually
        )

    def expect_none_without_a_fault(self, what: str, *kinds: Kind, usually: str) -> None:
        """No symptom of those kinds shows in the clean runs, or at least not in their replays."""
        stories = [LIFE]
        self._runs.clean_run(LIFE)
        with contextlib.suppress(Nonconformance):  # which OP-10 reports
            self._runs.clean_run(DELETION)
            stories.append(DELETION)
        finding = None
        remarks: list[str] = []
        for story in stories:
            shown = [bug for picture in self._runs.journal(story).pictures() for bug in picture.bugs]
            if not finding and any(bug.kind in kinds for bug in shown):
                component = next(iter(self._runs.clean_run(story).replicas))
                place = Place(story, plans.make(self._baseline(story).scenario, component, "none"))
                entry = self._try(place, lambda symptom: symptom.kind in kinds)
                _require_verdicts([entry])
                finding = entry.confirmed
                remarks += _remarks(place, entry)
        self._conclude(what, finding, usually, remarks)

    def _expect_at(
        self, places: Iterator[Place], what: str, matters: Matters, unless: str, usually: str
    ) -> None:
        tried: list[Entry] = []
        remarks: list[str] = []
        for place in places:
            entry = self._try(place, matters)
            tried.append(entry)
            remarks += _remarks(place, entry)
            if entry.confirmed:
                self._runs.trial.judge.fault(str(place), entry.confirmed.proof)
                self._conclude(
                    what, entry.confirmed, usually, [f"it stopped at place {len(tried)}", *remarks]
                )
        if not tried:
            raise NotApplicable(unless)
        self._conclude(what, None, usually, [_coverage(tried), *remarks])

    def _baseline(self, story: Story) -> Baseline:
        baseline = self._runs.journal(story).baseline()
        assert baseline
        return baseline

    def _before(self, story: Story, fault: Fault) -> Iterator[Place]:
        """At the story's start, once for each component that acts and has a Lease."""
        life = self._runs.clean_run(LIFE)
        for component in filter(life.has_lease, acting_components(life)):
            self._runs.clean_run(story)
            yield Place(story, plans.make(self._baseline(story).scenario, component, fault, step=""))

    def _places(self, story: Story) -> Iterator[Place]:
        run = self._runs.clean_run(story)
        baseline = self._baseline(story)
        with_followers = plans.possible_in(
            baseline.scenario, replace(run, replicas=dict.fromkeys(run.replicas, 2))
        )
        of_leaders = [plan for plan in with_followers if plan.fault in NEED_A_FOLLOWER]
        for plan in {plan.id: plan for plan in [*baseline.plans, *of_leaders]}.values():
            yield Place(story, plan)

    def _try(self, place: Place, matters: Matters) -> Entry:
        """Requirements that share a plan share its first run."""
        experiment = self._runs.experiment(place.story)
        entry = experiment.journal.entry(place.plan)
        if entry is None or entry.outcome.verdict == "no verdict":
            entry = experiment.try_once(place.plan, self._baseline(place.story))
            experiment.journal.save(entry)
        if any(map(matters, entry.outcome.symptoms)):
            experiment.replay(entry, matters)
        return entry

    def _conclude(self, what: str, finding: Outcome | None, usually: str, remarks: list[str]) -> None:
        judge = self._runs.trial.judge
        for remark in remarks:
            judge.remark(remark)
        observed = ""
        if finding:
            is_a_step = finding.symptoms[0].kind == "step"
            texts = [symptom.text for symptom in finding.symptoms[:_MOST_SYMPTOMS_SHOWN]]
            lines = [f"it waited in vain until {finding.expected}", finding.observed] if is_a_step else texts
            lines.append(f"The samples: {self._runs.instances()}")
            observed = with_usual_cause("\n".join(lines), usually)
        judge.expect_that(what, not finding, observed)


def _remarks(place: Place, entry: Entry) -> Iterator[str]:
    if entry.outcome.late_seconds:
        yield f"late: {place}, and it recovers after {entry.outcome.late_seconds:.0f} s"
    if entry.doubt:
        yield f"not confirmed: {place}, and {entry.outcome.symptoms[0].text}; {entry.doubt}"


def _coverage(tried: Sequence[Entry]) -> str:
    _require_verdicts(tried)
    fired = sum(entry.outcome.verdict != "not fired" for entry in tried)
    if not fired:
        raise HarnessError(f"no fault fired at any of {len(tried)} places, so there is no verdict")
    missed = f"; {len(tried) - fired} more did not come up again" if fired < len(tried) else ""
    return f"tried at {fired} place{'s' * (fired > 1)}{missed}"


def _require_verdicts(tried: Sequence[Entry]) -> None:
    for entry in tried:
        if entry.outcome.verdict == "no verdict" or entry.lacks_a_replay:
            raise HarnessError(f"there is no verdict for when {entry.plan}: {entry.doubt or entry.outcome}")
