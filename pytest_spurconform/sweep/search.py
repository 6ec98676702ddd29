"""The sweep of one scenario: two clean runs, then each plan once, and last the replays of the suspects."""

import time
from collections.abc import Callable, Sequence

from pytest_spurconform.sweep import plans
from pytest_spurconform.sweep.attempt import Attempt
from pytest_spurconform.sweep.journal import Baseline, Entry, Journal
from pytest_spurconform.sweep.outcome import Outcome
from pytest_spurconform.sweep.plan import SweepPlan

REPLAYS = 3
_CLEAN_RUNS_BEHIND_A_DIFFERENCE = 5  # two agree by chance too often
_MOST_SPOILED_RUNS = 3


class Search:
    """`run_trial` runs the scenario once, inside the attempt that it is given."""

    def __init__(
        self,
        run_trial: Callable[[Attempt], None],
        journal: Journal,
        ignored: Sequence[str],
        say: Callable[[str], None],
    ) -> None:
        self._run_trial = run_trial
        self._journal = journal
        self._ignored = ignored
        self._say = say
        self._can_reuse_pods = False

    def run(self, blank: Baseline, saved: list[SweepPlan], budget: float) -> None:
        """Tries the `saved` plans if there are any, else those that the clean runs suggest."""
        with self._journal.claim("baseline", wait=True):
            baseline = self._journal.baseline()
            if baseline is None:
                baseline = self._record(blank, saved)
                self._journal.save(baseline)
        over = time.monotonic() + budget
        for number, plan in enumerate(baseline.plans, 1):
            if time.monotonic() > over:
                break
            with self._journal.claim(plan.id) as is_ours:
                if is_ours and not self._journal.entry(plan):
                    outcome = self._try(plan, on_new_pods=baseline.needs_new_pods or not self._can_reuse_pods)
                    self._journal.save(Entry(plan=plan, outcome=outcome))
                    self._say(f"{number:>3}/{len(baseline.plans):<4}{outcome.verdict:<12}{plan}")
        for group in self._journal.suspects():
            with self._journal.claim(group) as is_ours:
                if is_ours:
                    self._confirm_one_of(self._journal.suspects().get(group, []))

    def _run(self, plan: SweepPlan | None, *, on_new_pods: bool = True, is_patient: bool = False) -> Attempt:
        for _ in range(_MOST_SPOILED_RUNS):
            pictures = self._journal.pictures()
            attempt = Attempt(plan, pictures, self._ignored, on_new_pods=on_new_pods, is_patient=is_patient)
            self._run_trial(attempt)
            if not attempt.outcome.is_spoiled:
                break
        self._can_reuse_pods = attempt.outcome.verdict in ("passed", "not fired")
        return attempt

    def _record(self, baseline: Baseline, saved: list[SweepPlan]) -> Baseline:
        """The second run is on the pods of the first, so that what they count up shows as noise."""
        self._journal.forget_pictures()
        possible = []
        for is_first in (True, False):
            attempt = self._run(None, on_new_pods=is_first)
            if attempt.outcome.verdict != "passed" and not is_first:
                baseline.needs_new_pods = True
                attempt = self._run(None)
            if attempt.outcome.verdict != "passed":
                baseline.error = f"with no fault, it does not pass: {attempt.outcome}"
                return baseline
            assert attempt.picture and attempt.clean_run
            self._journal.add_picture(attempt.picture)
            attempt.clean_run.is_command = baseline.is_command
            possible.append(plans.possible_in(baseline.scenario, attempt.clean_run))
        baseline.version = attempt.kubernetes_version
        baseline.client_version = attempt.client_version
        baseline.plans = saved or plans.derive(*possible)
        if not saved and any(picture.bugs for picture in self._journal.pictures()):
            assert attempt.clean_run
            component = next(iter(attempt.clean_run.replicas))
            baseline.plans.insert(0, plans.make(baseline.scenario, component, "none"))
        self._say(f"passes twice with no fault; {len(baseline.plans)} plans")
        return baseline

    def _try(self, plan: SweepPlan, *, on_new_pods: bool) -> Outcome:
        """Starting pods is much of a run's cost, so those that came through the last plan serve again.

        That plan may have done harm that did not show, so only new pods can make a suspect.
        """
        outcome = self._run(plan, on_new_pods=on_new_pods).outcome
        if outcome.verdict == "suspect" and not on_new_pods:
            return self._run(plan).outcome
        return outcome

    def _confirm_one_of(self, alike: list[Entry]) -> None:
        for entry in alike:
            if any(one.is_confirmed for one in alike):
                return
            if entry.doubt:
                continue
            self._replay(entry)
            self._journal.save(entry)
            verdict = "FINDING" if entry.is_confirmed else "unconfirmed" if entry.doubt else "late"
            self._say(f"{'':<8}{verdict:<12}{entry.plan}")

    def _replay(self, entry: Entry) -> None:
        """The first replay gives the build all the time that it may take."""
        patient = self._run(entry.plan, is_patient=True).outcome
        if patient.verdict == "passed" and patient.late_seconds:
            entry.outcome = patient
            return
        if patient.verdict != "suspect":
            entry.doubt = _doubt_from(1, patient)
            return
        shows_only_late = patient.keys.isdisjoint(entry.outcome.keys)
        steady = patient.keys
        for number in range(2, REPLAYS + 1):
            again = self._run(entry.plan, is_patient=shows_only_late).outcome
            steady &= again.keys
            if not steady:
                entry.doubt = _doubt_from(number, again)
                return
        patient.symptoms = [symptom for symptom in patient.symptoms if symptom.key in steady]
        entry.doubt = None if entry.plan.fault == "none" else self._doubt_from_controls(patient)
        if entry.doubt is None:
            entry.confirmed = patient

    def _doubt_from_controls(self, outcome: Outcome) -> str | None:
        """Takes from the outcome each symptom that a run with no fault has too."""
        is_a_step = all(symptom.kind == "step" for symptom in outcome.symptoms)
        lacking = 0 if is_a_step else _CLEAN_RUNS_BEHIND_A_DIFFERENCE - len(self._journal.pictures())
        for _ in range(max(lacking, 1)):
            earlier = self._journal.pictures()
            control = self._run(None)
            if control.outcome.verdict != "passed":
                return f"the control, with no fault, went wrong too ({control.outcome})"
            assert control.picture
            self._journal.add_picture(control.picture)
            noise = {symptom.key for symptom in control.picture.departures_from(earlier, self._ignored)}
            outcome.symptoms = [symptom for symptom in outcome.symptoms if symptom.key not in noise]
            if not outcome.symptoms:
                return "a control, with no fault, showed the same"
        return None


def _doubt_from(number: int, replay: Outcome) -> str:
    if replay.verdict == "suspect":
        return f"replay {number} went wrong in another way"
    return f"replay {number}: {replay.verdict}{f' ({replay})' if replay.observed else ''}"
