"""What one operator has shown so far. Each requirement asks it for cases, and has them decided."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from pytest_spurconform._base.errors import HarnessError, Nonconformance
from pytest_spurconform.engine import findings, plans, stored
from pytest_spurconform.engine.plan import Fault, SweepPlan
from pytest_spurconform.engine.points import Baseline, Setting, is_write
from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.engine.scenario import Scenario
from pytest_spurconform.engine.search import Search
from pytest_spurconform.engine.verdict import Case, Verdict, describe
from pytest_spurconform.history.records import ApiCall
from pytest_spurconform.oracles import work
from pytest_spurconform.profiles.operator import fitting, scenarios
from pytest_spurconform.profiles.operator.leaks import LeakGuard
from pytest_spurconform.profiles.operator.runner import CopyRunner
from pytest_spurconform.report.redaction import Redactor
from pytest_spurconform.target.schema import ProfileSpec

_BASELINES_FOR_PLANS = 2


class Examiner:
    def __init__(self, runner: CopyRunner, spec: ProfileSpec, redactor: Redactor, seed: int | None) -> None:
        self.seed = seed
        self.runner = runner
        self.spec = spec
        self.files = runner.files
        self.expected = runner.stage.expected
        self.life = scenarios.life(len(self.files.edits))
        self.expected.plain = self.life.name
        self.on_verdict: Callable[[Case, Verdict], None] = lambda case, verdict: None
        self.leaks = LeakGuard(runner)
        self.search = Search(self.leaks, self.expected, lambda case, verdict: self.on_verdict(case, verdict))
        self.notes: list[str] = []
        """On how the operator is run."""
        self.coverage: list[str] = []
        """The notes of the requirement that is asking."""
        self.asking = ""
        self.memory: dict[str, Any] = {}
        """For what requirements work out for each other."""
        self._redactor = redactor
        self._runs: defaultdict[str, list[Recording]] = defaultdict(list)  # by plan
        self._prerequisites: dict[str, Case] = {}
        self._answers: dict[Case, Verdict] = {}  # on those
        self._is_fitted = False
        self._ids: defaultdict[str, list[str]] = defaultdict(list)  # of requirements, by job

    def case(self, scenario: Scenario, plan: SweepPlan | None = None, **options: Any) -> Case:
        """Cases of one plan share their runs."""
        plan = plan or plans.make(scenario.name, next(iter(self.spec.components)), "none")
        if scenario not in (self.life, scenarios.DELETION, scenarios.SECOND_LIFE):
            plan = plan.model_copy(update={"definition": scenario})
        return Case(scenario, plan, self._runs[plan.id], **options)

    def prerequisite_case(self, scenario: Scenario) -> Case:
        return self._prerequisite(scenario)[0]

    def assign(self, id: str, cases: Sequence[Case]) -> None:
        for case in cases:
            self._ids[_key(case.job)].append(id)

    def ids_of(self, jobs: Sequence[Job]) -> str:
        ids = {id for job in jobs for id in self._ids[_key(job)]} | {self.asking}
        return ", ".join(sorted(ids, key=lambda id: (len(id), id)))

    def owner_of(self, case: Case) -> str | None:
        """Of a case that other requirements build on."""
        if self._prerequisites.get(case.scenario.name) is not case:
            return None
        return "OP-1" if case.scenario is self.life else "OP-10"

    def is_decided(self, case: Case) -> bool:
        return case in self.search.verdicts

    def verdicts_of(self, cases: Sequence[Case]) -> dict[Case, Verdict]:
        return {case: self.search.verdicts[case] for case in cases}

    def have_passed(self, cases: Sequence[Case]) -> bool:
        return all(one.outcome in ("passed", "not-applicable") for one in self.verdicts_of(cases).values())

    def has_passed_plainly(self, scenario: Scenario) -> bool:
        """With no fault, and with no refusal to excuse a difference."""
        found = [one for case, one in self.search.verdicts.items() if case.scenario.name == scenario.name]
        return any(
            one.outcome == "passed" and all("refused" not in rule.name for rule in one.rules) for one in found
        )

    def require(self, scenario: Scenario | None = None) -> None:
        """Raises unless that scenario, or else the plain one, works with no fault."""
        scenario = scenario or self.life
        if scenario is not self.life:
            self.require()
            self.fit()
        case, verdict = self._prerequisite(scenario)
        if verdict.outcome == "error":
            raise HarnessError(verdict.reason)
        if verdict.outcome == "failed":
            stored.teach(self._redactor, [case], self.expected)
            failure = Nonconformance(verdict.symptoms[0].expected, findings.observed(verdict.symptoms))
            failure.blocked_by = self.owner_of(case)
            raise failure

    def can(self, scenario: Scenario) -> bool:
        return self._prerequisite(scenario)[1].outcome == "passed"

    def require_any_work(self) -> None:
        """For what can be judged of an operator whose samples never get ready."""
        case, _ = self._prerequisite(self.life)
        if not any(work.has_written(run.history, run.made_at) for run in case.runs):
            self.require()

    def fit(self) -> None:
        """Finds out how many copies can run at once. That gives the first baselines."""
        case, verdict = self._prerequisite(self.life)
        if not self._is_fitted:
            self._is_fitted = True
            plain = self.life if verdict.outcome == "passed" else scenarios.ATTEMPT
            self.expected.plain = plain.name
            self.notes += fitting.fit(
                self.runner, plain, case.runs[-1], [scenarios.DELETION] * (plain is self.life)
            )

    def baselines(self, scenario: Scenario) -> list[Recording]:
        self.require()
        self.fit()
        if any(action.do == "delete" for action in scenario.actions):
            self.require(scenarios.DELETION)
        self.make_baselines([scenario])
        if len(self.expected.baselines[scenario.name]) < _BASELINES_FOR_PLANS:
            broken = self.expected.broken[scenario.name]
            raise HarnessError(f"when {scenario.about} with no fault, it does not pass: {describe(broken)}")
        return self.expected.baselines[scenario.name]

    def make_baselines(self, chosen: Sequence[Scenario]) -> None:
        """Of each, unless it turns out not to work."""
        expected = self.expected
        while jobs := [
            Job(scenario=one, is_patient=True)
            for one in chosen
            for _ in range(len(expected.baselines[one.name]), _BASELINES_FOR_PLANS)
            if one.name not in expected.broken
        ]:
            self.search.make_baselines(jobs)

    def points(self, scenario: Scenario, *, with_followers: bool = False) -> list[Baseline]:
        deployment = self.runner.stage.observer.deployment
        replicas = {
            name: max(one.manifest["spec"].get("replicas", 1), 1 + with_followers)
            for name, one in deployment.components.items()
        }
        setting = Setting(
            replicas, has_optional_webhooks=self.runner.has_optional_webhooks, lease=self.spec.lease
        )
        runs = self.baselines(scenario)
        # Among many copies a build merges its passes, so its first run, which was alone, may have made more calls.
        alone = self._prerequisite(self.life)[1].shown_by if scenario is self.life else None
        return [Baseline(run, setting) for run in dict.fromkeys([*runs, *filter(None, [alone])])]

    def plans(self, scenario: Scenario, *faults: Fault, with_followers: bool = False) -> list[SweepPlan]:
        """Of those faults, or of all."""
        possible = [
            plans.possible_in(scenario.name, one, faults)
            for one in self.points(scenario, with_followers=with_followers)
        ]
        return plans.derive(*possible)

    def acting_components(self) -> list[str]:
        """Those that did something for the samples."""
        run = self.baselines(self.life)[0]
        writes = filter(is_write, run.history.of(ApiCall, run.steps[0].time))
        return list(dict.fromkeys(call.component for call in writes))

    def decide(self, cases: Sequence[Case], riders: Sequence[Case] = ()) -> dict[Case, Verdict]:
        if len({case.plan.id for case in [*cases, *riders] if not case.runs}) > _BASELINES_FOR_PLANS:
            self.fit()
        return self.search.decide(cases, riders)

    def _prerequisite(self, scenario: Scenario) -> tuple[Case, Verdict]:
        if scenario.name not in self._prerequisites:
            self._prerequisites[scenario.name] = self.case(scenario, kinds=("step",), is_plain=True)
        case = self._prerequisites[scenario.name]
        if case not in self._answers:
            case.runs += self.expected.baselines[scenario.name][:1]
            try:
                verdict = self.search.decide([case])[case]
            except HarnessError as error:  # it cannot start, and the next requirement need not wait for that
                verdict = Verdict("error", str(error))
            self._answers[case] = verdict
            if verdict.outcome == "passed" and verdict.shown_by:
                self.runner.stage.has_been_ready = True
                if verdict.shown_by not in self.expected.baselines[scenario.name]:
                    self.expected.add(verdict.shown_by)
        return case, self._answers[case]


def _key(job: Job) -> str:
    return job.plan.id if job.plan else job.scenario.name
