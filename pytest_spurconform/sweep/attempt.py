"""What a sweep adds to one trial of a scenario: a plan's fault, or none, and the oracles."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence

from pytest_spurconform._base.errors import GaveUp, Nonconformance
from pytest_spurconform._base.timings import Deadline
from pytest_spurconform.history.records import Note
from pytest_spurconform.oracles import trust, user_agents
from pytest_spurconform.oracles.edits import edits_of
from pytest_spurconform.oracles.noise import masked
from pytest_spurconform.oracles.symptom import Symptom, gravest_first
from pytest_spurconform.report.model import Result
from pytest_spurconform.sweep import faults, locks
from pytest_spurconform.sweep.clean_run import CleanRun
from pytest_spurconform.sweep.ending import Ending
from pytest_spurconform.sweep.faults.injection import Injection, TrafficInjection
from pytest_spurconform.sweep.observer import Observer
from pytest_spurconform.sweep.outcome import Outcome
from pytest_spurconform.sweep.pacer import Pacer
from pytest_spurconform.sweep.picture import Picture
from pytest_spurconform.sweep.plan import SweepPlan
from pytest_spurconform.testing.trial import Trial

_LEAST_QUIET_SECONDS = 3.0  # client-go waits up to this long before it lists again
_LONGEST_SEEN_IN_A_TITLE = 80
_MOST_SYMPTOMS_SHOWN = 12


class Attempt:
    """`clean` holds what to compare with. A run with no plan leaves a `picture` and a `clean_run`."""

    def __init__(
        self,
        plan: SweepPlan | None,
        clean: Sequence[Picture],
        ignored: Sequence[str],
        *,
        on_new_pods: bool = True,
        is_patient: bool = False,
        pace: Sequence[float] = (),
    ) -> None:
        self.on_new_pods = on_new_pods
        self.outcome = Outcome(verdict="no verdict", observed="the scenario did not run")
        self.picture: Picture | None = None
        self.clean_run: CleanRun | None = None
        self.kubernetes_version: str | None = None
        self.client_version: str | None = None
        self.plan = plan
        self._clean = clean
        self._ignored = ignored
        self.is_patient = is_patient
        self.pace_to_keep = pace
        self._pace: list[float] = []
        self._trial: Trial | None = None
        self._injection: Injection | None = None
        self._symptoms: list[Symptom] = []
        self._late_seconds = 0.0

    def begin(self, trial: Trial, observer: Observer) -> None:
        """Before the scenario's fixtures, whose objects are judged too."""
        self._trial = trial
        observer.begin(trial.history)
        self._ending = Ending(trial, observer, self._clean, self._ignored)
        locks.release_abandoned(trial.deployment)

    @contextlib.contextmanager
    def around_scenario(self, trial: Trial) -> Iterator[None]:
        waiter = trial.deployment.context.waiter
        if self.plan and self.plan.fault != "none":
            self._injection = faults.KINDS[self.plan.fault](self.plan, trial, self._ending.not_compared)
        trial.deployment.flush()
        pacer = self._make_pacer(trial)
        try:
            with waiter.allowing(waiter.timings["recovery"] if self._injection else None):
                with self._injection or contextlib.nullcontext(), waiter.guided_by(pacer):
                    pacer.go_on()
                    yield
                    self._await_fault_in_the_tail(trial, pacer)
                with waiter.guided_by(pacer):
                    self._judge_ending(trial, pacer)
        except GaveUp as error:
            if not self._injection:
                raise
            raise error.as_failure() from error  # the clean runs got past this wait, so the build owes it
        finally:
            self._late_seconds = pacer.late_seconds
            self._pace = pacer.pace
            _note_edits(trial)

    def conclude(self, result: Result, redact: Callable[[str], str]) -> None:
        """Takes the trial's result, which is fit to be shown."""
        injection = self._injection
        proof = injection.proof if injection else "no fault was injected"
        if injection and injection.is_skipping:  # the scenario cannot do without what was hidden
            self.outcome = Outcome(verdict="not fired")
        elif result.outcome not in ("passed", "failed"):
            self.outcome = Outcome(
                verdict="no verdict",
                observed=result.reason or "",
                is_spoiled=self._is_spoiled(),
                evidence=result.evidence,
            )
        elif not proof:
            self.outcome = Outcome(verdict="not fired")
        elif result.outcome == "passed":
            self.outcome = Outcome(late_seconds=self._late_seconds)
        else:
            symptoms = self._symptoms or [_failed_step(result)]
            self.outcome = Outcome(
                verdict="suspect",
                proof=redact(proof),
                expected=result.expected or "",
                observed=result.observed or "",
                symptoms=[Symptom(one.kind, one.subject, redact(one.text)) for one in symptoms],
                pace=self._pace,
                evidence=result.evidence,
            )

    def note_failed_teardown(self, reason: str) -> None:
        """A pass does not stand: the fixture may have had a check of its own to make."""
        if self.outcome.verdict == "passed":
            self.outcome = Outcome(verdict="no verdict", observed=f"a fixture's teardown failed: {reason}")
        else:
            self.outcome.warnings.append(f"a fixture's teardown failed: {reason}")

    def _make_pacer(self, trial: Trial) -> Pacer:
        quiet = max([_LEAST_QUIET_SECONDS, *(picture.longest_silence * 1.5 for picture in self._clean)])
        return Pacer(
            trial.deployment.context.waiter,
            trial.history,
            self._injection,
            self._ending.not_compared,
            quiet,
            is_patient=self.is_patient,
            pace=self.pace_to_keep,
        )

    def _await_fault_in_the_tail(self, trial: Trial, pacer: Pacer) -> None:
        """A build may go on working after the last step, as when it tidies up behind a deleted object."""
        injection = self._injection
        if isinstance(injection, TrafficInjection):
            tail = Deadline(max([1, *(picture.tail_seconds * 1.5 for picture in self._clean)]), "the tail")
            waiter = trial.deployment.context.waiter
            waiter.until(
                lambda: injection.has_begun or pacer.seconds_at_rest() >= tail.seconds,
                tail + waiter.timings["reaction"],
            )

    def _judge_ending(self, trial: Trial, pacer: Pacer) -> None:
        if self._injection:
            if self._injection.proof:
                symptoms = self._ending.of_disturbed_run(pacer, self._injection.excuses)
                self._fail_if(
                    symptoms, "things end as they do with no fault, and nothing goes wrong on the way"
                )
        elif self.plan:
            symptoms = self._ending.of_clean_run(pacer, is_thorough=True).bugs
            self._fail_if(symptoms, "things come to rest, and nothing goes wrong on the way")
        else:
            self.picture = self._ending.of_clean_run(pacer, is_thorough=not self._clean)
            self.clean_run = CleanRun.of(trial, pacer.steps)
            self.kubernetes_version = trial.deployment.version
            self.client_version = user_agents.client_version(trial.deployment.context.history)

    def _fail_if(self, symptoms: list[Symptom], expected: str) -> None:
        self._symptoms = gravest_first(symptoms)
        if symptoms:
            lines = [symptom.text for symptom in self._symptoms[:_MOST_SYMPTOMS_SHOWN]]
            if len(symptoms) > len(lines):
                lines.append(f"and {len(symptoms) - len(lines)} more")
            raise Nonconformance(expected, "\n".join(lines))

    def _is_spoiled(self) -> bool:
        trial = self._trial
        return bool(trial and (trust.first_hole(trial.history) or trust.long_stall(trial.history, 1)))


def _note_edits(trial: Trial) -> None:
    noted = {note.text for note in trial.history.of(Note) if note.text.startswith("creates ")}
    for edit in edits_of(trial.history):
        if str(edit) not in noted:
            trial.history.append(Note(time=edit.change.time, lane="test", kind="change", text=str(edit)))


def _failed_step(result: Result) -> Symptom:
    owed = re.sub(r", (within|for) [\d.]+ s \(.*\)$", "", result.expected or "")
    seen = (result.observed or "").partition("\n")[0]
    # A step's words may hold a dict, as in "it says {'size': 2}".
    plain = re.sub(r"\{.*\}", lambda found: re.sub(r"[{}'\"]", "", found[0]), owed)
    text = f'the step "{plain}" fails'
    is_prose = "{" not in seen and "[" not in seen and seen != "it did not happen"
    if is_prose and 0 < len(seen) <= _LONGEST_SEEN_IN_A_TITLE:
        text += f": {seen}"
    return Symptom("step", masked(owed), text)
