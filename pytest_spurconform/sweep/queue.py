"""The sweep of one scenario, as one worker's share of it."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Protocol

from pytest_spurconform._base.errors import HarnessError, Nonconformance
from pytest_spurconform._base.files import write_atomically
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.engine import plans, stored, symptoms
from pytest_spurconform.engine.expected import Expected
from pytest_spurconform.engine.plan import SweepPlan
from pytest_spurconform.engine.recording import Recording
from pytest_spurconform.engine.scenario import Scenario
from pytest_spurconform.engine.search import ALIKE, Runner, Search, cause_of
from pytest_spurconform.engine.verdict import Case, Verdict
from pytest_spurconform.oracles import user_agents
from pytest_spurconform.oracles.symptom import Symptom
from pytest_spurconform.report import text
from pytest_spurconform.report.model import Evidence
from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.sweep.journal import Agenda, Entry, Journal

_COST_OF_A_COPY = 0.25  # against that of its batch, which is mostly waiting
_WORDS = {"failed": "FINDING", "error": "undecided"}


class Subject(Protocol):
    """A scenario, and the means to run it."""

    scenario: Scenario
    expected: Expected

    @property
    def runner(self) -> Runner: ...

    @property
    def deployment(self) -> Deployment: ...

    def possible_plans(self) -> list[SweepPlan]:
        """Makes the baselines. It raises if the scenario does not pass with no fault."""


@dataclass
class Queue:
    subject: Subject
    journal: Journal
    redactor: Redactor
    evidence_of: Callable[[Recording], Evidence]
    say: Callable[[str], None]

    def work_off(self, blank: Agenda, saved: list[SweepPlan], budget: float) -> None:
        """Tries the `saved` plans if there are any, else those that the baselines suggest."""
        agenda = self.journal.agenda()
        if agenda and all(map(self.journal.has_entry, agenda.own_plans)):
            return
        # Each worker makes baselines of its own, since each cluster has other uids, addresses and certificates.
        own = self._agenda(blank, saved)
        with self.journal.claim("agenda", wait=True):
            if not (agenda := self.journal.agenda()):
                self.journal.save(agenda := own)
                self.say(own.error or f"passes with no fault; {len(own.own_plans)} plans")
        if not own.error:
            self._try_all(agenda.own_plans, budget)

    def _agenda(self, agenda: Agenda, saved: list[SweepPlan]) -> Agenda:
        subject = self.subject
        try:
            possible = subject.possible_plans()
        except (HarnessError, Nonconformance) as error:
            return agenda.model_copy(
                update={"error": self.redactor.text(f"with no fault, it does not pass: {error}")}
            )
        baselines = subject.expected.baselines[subject.scenario.name]
        if any(symptoms.of(run, subject.expected, is_plain=True).symptoms for run in baselines):
            possible.insert(0, plans.make(agenda.scenario, next(iter(subject.deployment.components)), "none"))
        client_version = user_agents.client_version(subject.deployment.context.history)
        known = {
            "plans": saved or possible,
            "version": subject.deployment.version,
            "client_version": client_version,
        }
        return agenda.model_copy(update=known)

    def _try_all(self, all_plans: list[SweepPlan], budget: float) -> None:
        subject = self.subject
        search = Search(subject.runner, subject.expected)
        cases = [Case(subject.scenario, plan, is_plain=plan.fault == "none") for plan in all_plans]
        began = time.monotonic()
        batches = search.in_batches(cases)
        costs = [(case.plan, 1 / len(batch) + _COST_OF_A_COPY) for batch in batches for case in batch]

        def cost_left() -> float:
            return sum(cost for plan, cost in costs if not self.journal.has_entry(plan))

        whole = cost_left()
        for batch in batches:
            if time.monotonic() > began + budget:
                return
            with contextlib.ExitStack() as claims:
                ours = [case for case in batch if claims.enter_context(self.journal.claim(case.plan.id))]
                ours = [case for case in ours if not self.journal.has_entry(case.plan)]
                verdicts = search.decide(ours, confirmed=self._causes()) if ours else {}
                for case, verdict in verdicts.items():
                    self.journal.save(self._entry(case, verdict))
                    case.runs.clear()
            if not verdicts:
                continue
            done = sum(map(self.journal.has_entry, all_plans))
            spent = time.monotonic() - began
            to_do = cost_left()
            left = text.time_left(min(spent * to_do / max(whole - to_do, _COST_OF_A_COPY), budget - spent))
            for case, verdict in verdicts.items():
                word = "alike" if verdict.reason == ALIKE else _WORDS.get(verdict.outcome, verdict.outcome)
                self.say(f"{done:>3}/{len(cases):<4}{word:<12}{case.plan} ({left} in this scenario)")
            search.verdicts.clear()

    def _causes(self) -> Sequence[frozenset[str]]:
        return [
            cause_of(one.symptoms)
            for one in self.journal.entries()
            if one.outcome == "failed" and one.reason != ALIKE
        ]

    def _entry(self, case: Case, verdict: Verdict) -> Entry:
        run = verdict.shown_by
        expected = self.subject.expected
        evidence = None
        if verdict.outcome in ("failed", "error"):
            write_atomically(
                self.journal.recording_of(case.plan),
                stored.packed([case], expected, self.redactor),
            )
            evidence = self.redactor.model(self.evidence_of(run)) if run else None
        warnings = [note for one in case.runs for note in one.warnings]
        if changing := [*expected.unsettled, *expected.background]:
            warnings.append(f"not compared, since they change by themselves: {', '.join(changing)}")
        return Entry(
            plan=case.plan,
            outcome=verdict.outcome,
            reason=self.redactor.text(verdict.reason),
            symptoms=[
                Symptom(**self.redactor.data(asdict(one)) | {"kind": one.kind}) for one in verdict.symptoms
            ],
            proof=self.redactor.text((run and run.proof) or "no fault was injected"),
            late_seconds=verdict.late_seconds,
            warnings=self.redactor.data(warnings),
            evidence=evidence,
        )
