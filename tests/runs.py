"""Recordings made by hand, and a build that gives them with no cluster."""

from collections import Counter

from histories import history, seen

from pytest_spurconform.engine import plans
from pytest_spurconform.engine.expected import Expected
from pytest_spurconform.engine.recording import END, Job, Recording
from pytest_spurconform.engine.scenario import Scenario
from pytest_spurconform.engine.search import Search
from pytest_spurconform.engine.verdict import Case
from pytest_spurconform.history.records import Output, Restart, StepEnded

SCENARIO = Scenario(name="custom/test_it")
PLAIN = Job(scenario=SCENARIO)
STEP = "it is ready"


def plan(fault="error", **trigger):
    if not trigger.keys() & {"step", "event", "call"}:
        trigger["call"] = {"verb": "update", "resource": "notes"}
    return plans.make(SCENARIO.name, "operator", fault, **trigger)


def job(fault="error", **trigger):
    return Job(scenario=SCENARIO, plan=plan(fault, **trigger), is_alone=True)


def recording(job, records, *, problem=None, late=0, **facts):
    """Its one step ends at 5 s, and the run at 6 s."""
    steps = [StepEnded(time=0, text=""), StepEnded(time=5, text=STEP, problem=problem, late_seconds=late)]
    if problem is None:
        steps.append(StepEnded(time=6, text=END, like=job.scenario.name if job.plan else None))
    facts = {"proof": job.plan and "it hit", "ended": 6} | facts
    return Recording(job, history(*steps, *records), **facts)


def expecting(*runs, **keys):
    expected = Expected(plain=SCENARIO.name, **keys)
    for run in runs:
        expected.add(run)
    return expected


def exits(component="operator", time=2):
    return Restart(time=time, component=component, replica="pod", is_crash=True)


def panics(component="operator"):
    return Output(time=2, component=component, text="panic: nil map\n\t/src/main.go:7")


def ends(phase="Up", *more, **facts):
    """What a build does in one run, as `recording` takes it."""
    return {"records": [seen(status={"phase": phase}), *more], **facts}


class Build:
    """A runner. Each function gets the job, and its number among the runs of its plan or among the baselines."""

    def __init__(self, faulted, baseline=lambda job, number: ends(), at_once=1):
        self._faulted = faulted
        self._baseline = baseline
        self._at_once = at_once
        self._counts = Counter()
        self.batches = []

    @property
    def faulted_jobs(self):
        return [job for batch in self.batches for job in batch if job.plan]

    def company(self, job):
        return "calm" if self._at_once > 1 else None

    def most_at_once(self):
        return self._at_once

    def run(self, jobs):
        jobs = [job.model_copy(update={"is_alone": len(jobs) == 1, "among": len(jobs)}) for job in jobs]
        self.batches.append(jobs)
        assert len(self.batches) < 200, "the search does not end"
        return [self._run(job) for job in jobs]

    def _run(self, job):
        name = job.plan and job.plan.id
        self._counts[name] += 1
        behaviour = self._faulted if job.plan else self._baseline
        return recording(job, **{"had_twin": not job.is_alone} | behaviour(job, self._counts[name]))


def cases(count):
    return [Case(SCENARIO, plan(occurrence=number + 1)) for number in range(count)]


def decide(build):
    """The verdict on one case."""
    [verdict] = Search(build, expecting()).decide(cases(1)).values()
    return verdict
