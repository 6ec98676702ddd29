"""Makes the runs that the verdicts ask for: many at once where it can, and each suspect alone."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Protocol

from pytest_spurconform.engine.expected import Expected
from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.engine.verdict import Case, Need, Verdict, verdict
from pytest_spurconform.oracles.symptom import Symptom

ALIKE = "it has the symptoms of a confirmed failure, and was not run again"
_MOST_LONE_RUNS_OF_A_CAUSE = 12
_MOST_CAUSES_CONFIRMED_ALONE = 6
_MOST_DOUBTFUL_BASELINES = 4
Cause = frozenset[str]


class Runner(Protocol):
    def company(self, job: Job) -> Hashable | None:
        """Jobs with the same can run in one batch. With None, the job runs alone."""

    def most_at_once(self) -> int: ...

    def run(self, jobs: Sequence[Job]) -> list[Recording]: ...


def cause_of(symptoms: Collection[Symptom]) -> Cause:
    """From outside, equal symptoms are what one cause looks like."""
    return frozenset(symptom.key for symptom in symptoms)


class Search:
    """`on_verdict` hears of each case as soon as it is decided."""

    def __init__(
        self,
        runner: Runner,
        expected: Expected,
        on_verdict: Callable[[Case, Verdict], None] = lambda *_: None,
    ) -> None:
        self._runner = runner
        self._expected = expected
        self._on_verdict = on_verdict
        self._doubtful: Counter[str] = (
            Counter()
        )  # baselines that went wrong in a batch or a stall, by scenario
        self.verdicts: dict[Case, Verdict] = {}

    def decide(
        self, cases: Sequence[Case], riders: Sequence[Case] = (), confirmed: Collection[Cause] = ()
    ) -> dict[Case, Verdict]:
        """`riders` are of no concern yet, but get their first run if a batch has room. `confirmed` needs no more runs."""
        causes = list(confirmed)
        spent: Counter[Cause] = Counter()
        while needs := self._needs(cases, causes, spent):
            baselines = {need.job.scenario.name: need for need in needs.values() if need.baselines}
            if baselines:
                self.make_baselines([need.job for need in baselines.values() for _ in range(need.baselines)])
                continue
            for case in needs if len(causes) >= _MOST_CAUSES_CONFIRMED_ALONE else ():
                case.rigour = "twice" if case.rigour == "alone" and self._company(case.job) else case.rigour
            # All are screened before any is confirmed, and each suspect is tried once before any is tried twice.
            first = min(
                needs, key=lambda case: (needs[case].job.is_alone and bool(case.runs), len(case.runs))
            )
            spent[cause_of(needs[first].suspected)] += needs[first].job.is_alone
            self._run(first, needs, riders)
        return {case: self.verdicts[case] for case in cases}

    def in_batches(self, cases: Sequence[Case]) -> list[list[Case]]:
        """As their first runs would be made."""
        groups: dict[Hashable, list[Case]] = {}
        for case in cases:
            groups.setdefault(self._company(case.job) or case, []).append(case)
        most = self._runner.most_at_once()
        return [
            group[start : start + most] for group in groups.values() for start in range(0, len(group), most)
        ]

    def _needs(self, cases: Sequence[Case], causes: list[Cause], spent: Counter[Cause]) -> dict[Case, Need]:
        answers = {case: self.verdicts.get(case) or verdict(case, self._expected) for case in cases}
        for answer in answers.values():
            if isinstance(answer, Verdict) and answer.outcome == "failed" and answer.reason != ALIKE:
                causes += [cause_of(answer.symptoms)] * (cause_of(answer.symptoms) not in causes)
        needs = {}
        for case, answer in answers.items():
            if isinstance(answer, Need) or answer.outcome == "error":
                answer = _cut_short(case, answer, causes, spent)
            if isinstance(answer, Need):
                needs[case] = answer
            elif self.verdicts.get(case) is not answer:
                self.verdicts[case] = answer
                self._on_verdict(case, answer)
        return needs

    def _company(self, job: Job) -> Hashable | None:
        company = None if job.is_alone else self._runner.company(job)
        return company and (company, job.among)

    def make_baselines(self, jobs: Sequence[Job]) -> None:
        """As many of them as can run together."""
        jobs = [
            job.model_copy(update={"is_alone": True}) if self._doubtful[job.scenario.name] else job
            for job in jobs
        ]
        company = self._company(jobs[0])
        batch = [job for job in jobs if self._company(job) == company] if company else jobs[:1]
        for run in self._runner.run(batch[: self._runner.most_at_once()]):
            name = run.job.scenario.name
            is_in_doubt = bool(run.error or run.failed_step) and (run.is_spoiled or not run.job.is_alone)
            self._doubtful[name] += is_in_doubt
            if not is_in_doubt or self._doubtful[name] > _MOST_DOUBTFUL_BASELINES:
                self._expected.add(run)

    def _run(self, first: Case, needs: dict[Case, Need], riders: Sequence[Case]) -> None:
        company = self._company(needs[first].job)
        chosen = {first.plan.id: (first, needs[first].job)}
        if company:
            fresh = {case: verdict(case, self._expected) for case in riders if not case.runs}
            for case, need in (needs | fresh).items():
                if isinstance(need, Need) and not need.baselines and self._company(need.job) == company:
                    chosen.setdefault(case.plan.id, (case, need.job))
        batch = list(chosen.values())[: self._runner.most_at_once()][: needs[first].job.among or None]
        jobs = [_with_its_patience(case, job, is_batched=bool(company)) for case, job in batch]
        for (case, _), run in zip(batch, self._runner.run(jobs), strict=True):
            case.runs.append(run)


def _with_its_patience(case: Case, job: Job, *, is_batched: bool) -> Job:
    """Waits overlap in a batch, so a first run there can afford the long one. So must one that has no baseline."""
    is_worth_it = (is_batched or not job.plan) and not case.runs and not job.scenario.is_generated
    return job.model_copy(update={"is_patient": case.rigour != "quick" and (job.is_patient or is_worth_it)})


def _cut_short(
    case: Case, answer: Need | Verdict, causes: list[Cause], spent: Counter[Cause]
) -> Need | Verdict:
    suspected = answer.suspected if isinstance(answer, Need) else answer.symptoms
    if not suspected:
        return answer
    if any(cause_of(suspected) <= cause for cause in causes):
        return Verdict("failed", ALIKE, suspected, case.runs[-1])
    if isinstance(answer, Need) and spent[cause_of(suspected)] >= _MOST_LONE_RUNS_OF_A_CAUSE:
        return Verdict(
            "error", f"{suspected[0].text}, in a batch but in no run alone", suspected, case.runs[0]
        )
    return answer
