"""The runs of one scenario: the clean ones, a plan's, and the replays and controls that confirm a suspect."""

from collections.abc import Callable, Sequence

from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.sweep import plans
from pytest_spurconform.sweep.attempt import Attempt
from pytest_spurconform.sweep.journal import Baseline, Entry, Journal
from pytest_spurconform.sweep.outcome import Outcome
from pytest_spurconform.sweep.picture import Picture
from pytest_spurconform.sweep.plan import SweepPlan

_REPLAYS = 3
_CLEAN_RUNS_BEHIND_A_DIFFERENCE = 5  # two agree by chance too often
_MOST_SPOILED_RUNS = 3


class Experiment:
    """`run_trial` runs the scenario once, inside the attempt that it is given."""

    def __init__(
        self, run_trial: Callable[[Attempt], None], journal: Journal, ignored: Sequence[str]
    ) -> None:
        self.journal = journal
        self._run_trial = run_trial
        self._ignored = ignored
        self._can_reuse_pods = False
        self._has_own_picture = False

    def record(self, baseline: Baseline) -> Attempt:
        """Fills in the baseline from two clean runs, and returns the last one made.

        The second is on the pods of the first, so that what they count up shows as noise.
        """
        self.journal.forget_pictures()
        possible = []
        for is_first in (True, False):
            attempt = self._run(None, on_new_pods=is_first)
            if attempt.outcome.verdict != "passed" and not is_first:
                baseline.needs_new_pods = True
                attempt = self._run(None)
            if attempt.outcome.verdict != "passed":
                baseline.error = f"with no fault, it does not pass: {attempt.outcome}"
                return attempt
            assert attempt.picture and attempt.clean_run
            self._add_picture(attempt.picture)
            attempt.clean_run.is_command = baseline.is_command
            possible.append(plans.possible_in(baseline.scenario, attempt.clean_run))
        baseline.version = attempt.kubernetes_version
        baseline.client_version = attempt.client_version
        baseline.plans = plans.derive(*possible)
        return attempt

    def try_once(self, plan: SweepPlan, baseline: Baseline) -> Entry:
        """Starting pods is much of a run's cost, so those that came through the last plan serve again.

        That plan may have done harm that did not show, so only new pods can make a suspect.
        """
        on_new_pods = baseline.needs_new_pods or not self._can_reuse_pods
        outcome = self._run(plan, on_new_pods=on_new_pods).outcome
        # Another worker made the clean runs, and its cluster has other uids, addresses and certificates.
        may_be_the_cluster = not self._has_own_picture and _is_only_in_fields(outcome)
        if may_be_the_cluster:
            self._doubt_from_controls(outcome.model_copy(), 1)
        if outcome.verdict == "suspect" and (may_be_the_cluster or not on_new_pods):
            outcome = self._run(plan).outcome
        return Entry(plan=plan, outcome=outcome)

    def replay(self, entry: Entry, matters: Callable[[Symptom], bool] = lambda _: True) -> None:
        """Confirms a suspect or doubts it. If it is confirmed, the last run made is one that went wrong.

        The first replay gives the build all the time that it may take.
        """
        is_disturbed = entry.plan.fault != "none"
        if is_disturbed and not _is_a_step(entry.outcome):  # before the long wait, since most noise ends here
            lacking = _CLEAN_RUNS_BEHIND_A_DIFFERENCE - len(self.journal.pictures())
            entry.doubt = self._doubt_from_controls(entry.outcome.model_copy(), lacking)
            if entry.doubt:
                return
        patient = self._run(entry.plan, is_patient=True).outcome
        if patient.verdict == "passed" and patient.late_seconds:
            entry.outcome = patient
            return
        shows_only_late = patient.keys.isdisjoint(entry.outcome.keys)
        patient.symptoms = list(filter(matters, patient.symptoms))
        if not patient.symptoms:
            _doubt(entry, 1, patient)
            return
        if is_disturbed:
            entry.doubt = self._last_doubt(patient, entry.outcome.pace)
            if entry.doubt:
                return
        for number in range(2, _REPLAYS + 1):
            again = self._run(entry.plan, is_patient=shows_only_late).outcome
            patient.symptoms = [symptom for symptom in patient.symptoms if symptom.key in again.keys]
            if not patient.symptoms:
                _doubt(entry, number, again)
                return
        entry.confirmed = patient

    def _run(
        self,
        plan: SweepPlan | None,
        *,
        on_new_pods: bool = True,
        is_patient: bool = False,
        pace: Sequence[float] = (),
    ) -> Attempt:
        for _ in range(_MOST_SPOILED_RUNS):
            attempt = Attempt(
                plan,
                self.journal.pictures(),
                self._ignored,
                on_new_pods=on_new_pods,
                is_patient=is_patient,
                pace=pace,
            )
            self._run_trial(attempt)
            if not attempt.outcome.is_spoiled:
                break
        self._can_reuse_pods = attempt.outcome.verdict in ("passed", "not fired")
        return attempt

    def _add_picture(self, picture: Picture) -> None:
        self.journal.add_picture(picture)
        self._has_own_picture = True

    def _last_doubt(self, outcome: Outcome, pace: Sequence[float]) -> str | None:
        if _is_a_step(outcome):
            return self._doubt_from_controls(outcome, 1)
        lacking = _CLEAN_RUNS_BEHIND_A_DIFFERENCE - len(self.journal.pictures())
        if doubt := self._doubt_from_controls(outcome, lacking):
            return doubt
        # A fault takes time, and time alone may change the end. A scenario that cannot wait shows nothing.
        self._drop_what_it_shows_too(self._run(None, pace=pace), outcome)
        return None if outcome.symptoms else "a control that was as slow, with no fault, showed the same"

    def _doubt_from_controls(self, outcome: Outcome, count: int) -> str | None:
        """Takes from the outcome each symptom that a run with no fault has too."""
        for _ in range(count):
            control = self._run(None)
            if control.outcome.verdict != "passed":
                return f"the control, with no fault, went wrong too ({control.outcome})"
            assert control.picture
            self._drop_what_it_shows_too(control, outcome)
            self._add_picture(control.picture)
            if not outcome.symptoms:
                return "a control, with no fault, showed the same"
        return None

    def _drop_what_it_shows_too(self, control: Attempt, outcome: Outcome) -> None:
        if control.picture:
            departures = control.picture.departures_from(self.journal.pictures(), self._ignored)
            noise = {symptom.key for symptom in departures}
            outcome.symptoms = [symptom for symptom in outcome.symptoms if symptom.key not in noise]


def _is_a_step(outcome: Outcome) -> bool:
    return all(symptom.kind == "step" for symptom in outcome.symptoms)


def _is_only_in_fields(outcome: Outcome) -> bool:
    return {symptom.kind for symptom in outcome.symptoms} == {"field"}


def _doubt(entry: Entry, number: int, replay: Outcome) -> None:
    entry.lacks_a_replay = replay.verdict == "no verdict"
    if replay.verdict == "suspect":
        entry.doubt = f"replay {number} went wrong in another way"
    else:
        entry.doubt = f"replay {number}: {replay.verdict}{f' ({replay})' if replay.observed else ''}"
