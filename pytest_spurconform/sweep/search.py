"""The sweep of one scenario: two clean runs, then each plan, and the replays that confirm a suspect."""

import time
from collections.abc import Callable

from pytest_spurconform.sweep import plans
from pytest_spurconform.sweep.attempt import Attempt
from pytest_spurconform.sweep.journal import Baseline, Entry, Journal
from pytest_spurconform.sweep.model import SweepPlan
from pytest_spurconform.sweep.noise import masked
from pytest_spurconform.sweep.outcome import Outcome

REPLAYS = 3


class Search:
    """`run_trial` runs the scenario once, inside the attempt that it is given."""

    def __init__(
        self, run_trial: Callable[[Attempt], None], journal: Journal, say: Callable[[str], None]
    ) -> None:
        self._run_trial = run_trial
        self._journal = journal
        self._say = say
        self._has_passed = False

    def run(self, blank: Baseline, saved: list[SweepPlan], budget: float) -> None:
        """Tries the `saved` plans if there are any, else those that the clean runs suggest."""
        with self._journal.claim("baseline", wait=True):
            baseline = self._journal.baseline()
            if baseline is None:
                baseline = self._record(blank, saved)
                self._journal.save(baseline)
        over = time.monotonic() + budget
        for place, plan in enumerate(baseline.plans, 1):
            self._confirm_suspects(baseline)
            if time.monotonic() > over:
                break
            with self._journal.claim(plan.id) as is_ours:
                if is_ours and not self._journal.entry(plan):
                    outcome = self._try(plan, baseline)
                    self._journal.save(Entry(plan=plan, outcome=outcome))
                    self._say(f"{place:>3}/{len(baseline.plans):<4}{outcome.verdict:<12}{plan}")
        self._confirm_suspects(baseline)

    def _try(self, plan: SweepPlan, baseline: Baseline) -> Outcome:
        """Starting pods is most of a run's cost, so those that came through the last plan serve again.

        That plan may have done harm that did not show, so only new pods can make a suspect.
        """
        outcome = self._run(Attempt(plan, baseline.ends, on_new_pods=not self._has_passed))
        if outcome.verdict == "suspect" and self._has_passed:
            outcome = self._run(Attempt(plan, baseline.ends))
        self._has_passed = outcome.verdict in ("passed", "not fired")
        return outcome

    def _run(self, attempt: Attempt) -> Outcome:
        self._run_trial(attempt)
        return attempt.outcome

    def _record(self, baseline: Baseline, saved: list[SweepPlan]) -> Baseline:
        first = Attempt(None, [])
        second = Attempt(None, [])
        for attempt in (first, second):
            if self._run(attempt).verdict != "passed":
                baseline.error = f"with no fault, it does not pass: {attempt.outcome}"
                return baseline
        baseline.version = second.kubernetes_version
        baseline.ends = [first.end, second.end]
        baseline.plans = saved or plans.derive(baseline.scenario, first.trace, second.trace)
        self._say(f"passes twice with no fault; {len(baseline.plans)} plans")
        return baseline

    def _confirm_suspects(self, baseline: Baseline) -> None:
        for group in self._journal.suspects():
            with self._journal.claim(group) as is_ours:
                entries = self._journal.suspects()[group] if is_ours else []
                for entry in entries:
                    if not (entry.doubt or any(one.is_confirmed for one in entries)):
                        entry.doubt = self._doubt(entry, baseline)
                        entry.is_confirmed = entry.doubt is None
                        self._journal.save(entry)
                        verdict = "FINDING" if entry.is_confirmed else "unconfirmed"
                        self._say(f"{'':<8}{verdict:<12}{entry.plan}")

    def _doubt(self, entry: Entry, baseline: Baseline) -> str | None:
        for replay in range(1, REPLAYS + 1):
            again = self._run(Attempt(entry.plan, baseline.ends))
            if again.verdict != "suspect":
                return f"replay {replay}: {again.verdict}"
            if masked(again.expected) != masked(entry.outcome.expected):
                return f"replay {replay} went wrong in another way"
        control = self._run(Attempt(None, baseline.ends))
        return (
            None if control.verdict == "passed" else f"the control, with no fault, went wrong too ({control})"
        )
