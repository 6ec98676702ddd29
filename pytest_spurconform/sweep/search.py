"""The sweep of one scenario: two clean runs, each plan once, and the replays of the suspects."""

import time
from collections.abc import Callable, Iterator, Sequence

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

    def run(self, blank: Baseline, saved: list[SweepPlan], budget: float, early_replays: int = 0) -> None:
        """Tries the `saved` plans if there are any, else those that the clean runs suggest.

        A replay is slow, so only `early_replays` workers at a time make one while plans are still untried.
        """
        with self._journal.claim("baseline", wait=True):
            baseline = self._journal.baseline()
            if baseline is None:
                baseline = self._record(blank, saved)
                self._journal.save(baseline)
        for entry in self._try_each(baseline, budget):
            if entry.outcome.verdict == "suspect":
                self._confirm_early(entry, early_replays)
        for cause in self._journal.suspects():
            self._confirm(cause)

    def _try_each(self, baseline: Baseline, budget: float) -> Iterator[Entry]:
        began = time.monotonic()
        own = baseline.own_plans
        done_before = len(self._journal.entries())
        for number, plan in enumerate(own, 1):
            if time.monotonic() > began + budget:
                return
            with self._journal.claim(plan.id) as is_ours:
                if not is_ours or self._journal.entry(plan):
                    continue
                entry = self._experiment.try_once(plan, baseline)
                self._journal.save(entry)
            spent = time.monotonic() - began
            needed = spent * (len(own) - number) / max(1, number - done_before)
            left = text.time_left(min(needed, budget - spent))
            self._say(f"{number:>3}/{len(own):<4}{entry.outcome.verdict:<12}{plan} ({left})")
            yield entry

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

    def _confirm_early(self, entry: Entry, seats: int) -> None:
        for seat in range(seats):
            with self._journal.claim(f"early-replay-{seat}") as is_ours:
                if is_ours:
                    self._confirm(entry.cause)
                    return

    def _confirm(self, cause: str) -> None:
        with self._journal.claim(cause) as is_ours:
            while is_ours and (entry := self._next_to_replay(cause)):
                self._experiment.replay(entry)
                self._journal.save(entry)
                verdict = "FINDING" if entry.is_confirmed else "unconfirmed" if entry.doubt else "late"
                self._say(f"{'':<8}{verdict:<12}{entry.plan}")

    def _next_to_replay(self, cause: str) -> Entry | None:
        """One finding stands for all of its cause. Other workers may add to them meanwhile."""
        alike = self._journal.suspects().get(cause, [])
        if any(entry.is_confirmed for entry in alike):
            return None
        return next((entry for entry in alike if not entry.doubt), None)
