"""The sweep of one scenario: two clean runs, then each plan once, and last the replays of the suspects."""

import time
from collections.abc import Callable, Sequence

from pytest_spurconform.report import text
from pytest_spurconform.sweep import plans
from pytest_spurconform.sweep.attempt import Attempt
from pytest_spurconform.sweep.experiment import Experiment
from pytest_spurconform.sweep.journal import Baseline, Entry, Journal
from pytest_spurconform.sweep.plan import SweepPlan


class Search:
    """`run_trial` runs the scenario once, inside the attempt that it is given."""

    def __init__(
        self,
        run_trial: Callable[[Attempt], None],
        journal: Journal,
        ignored: Sequence[str],
        say: Callable[[str], None],
    ) -> None:
        self._experiment = Experiment(run_trial, journal, ignored)
        self._journal = journal
        self._say = say

    def run(self, blank: Baseline, saved: list[SweepPlan], budget: float) -> None:
        """Tries the `saved` plans if there are any, else those that the clean runs suggest."""
        with self._journal.claim("baseline", wait=True):
            baseline = self._journal.baseline()
            if baseline is None:
                baseline = self._record(blank, saved)
                self._journal.save(baseline)
        self._try_each(baseline, budget)
        for group in self._journal.suspects():
            with self._journal.claim(group) as is_ours:
                if is_ours:
                    self._confirm_one_of(self._journal.suspects().get(group, []))

    def _try_each(self, baseline: Baseline, budget: float) -> None:
        began = time.monotonic()
        own = baseline.own_plans
        done_before = len(self._journal.entries())
        for number, plan in enumerate(own, 1):
            if time.monotonic() > began + budget:
                return
            with self._journal.claim(plan.id) as is_ours:
                if is_ours and not self._journal.entry(plan):
                    entry = self._experiment.try_once(plan, baseline)
                    self._journal.save(entry)
                    spent = time.monotonic() - began
                    needed = spent * (len(own) - number) / max(1, number - done_before)
                    left = text.time_left(min(needed, budget - spent))
                    self._say(f"{number:>3}/{len(own):<4}{entry.outcome.verdict:<12}{plan} ({left})")

    def _record(self, baseline: Baseline, saved: list[SweepPlan]) -> Baseline:
        clean_run = self._experiment.record(baseline).clean_run
        if baseline.error:
            return baseline
        assert clean_run
        if saved:
            baseline.plans = saved
        elif any(picture.bugs for picture in self._journal.pictures()):
            baseline.plans.insert(0, plans.make(baseline.scenario, next(iter(clean_run.replicas)), "none"))
        self._say(f"passes twice with no fault; {len(baseline.own_plans)} plans")
        return baseline

    def _confirm_one_of(self, alike: list[Entry]) -> None:
        for entry in alike:
            if any(one.is_confirmed for one in alike):
                return
            if entry.doubt:
                continue
            self._experiment.replay(entry)
            self._journal.save(entry)
            verdict = "FINDING" if entry.is_confirmed else "unconfirmed" if entry.doubt else "late"
            self._say(f"{'':<8}{verdict:<12}{entry.plan}")
