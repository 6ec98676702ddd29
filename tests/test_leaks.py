"""Specs that a process remembers, with a build that needs no cluster."""

import random
from types import SimpleNamespace

import pytest
from histories import history, seen
from runs import PLAIN, SCENARIO, expecting, recording

from pytest_spurconform.engine import symptoms
from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.history.records import StepEnded
from pytest_spurconform.profiles.operator.generated_spec import fresh
from pytest_spurconform.profiles.operator.leaks import LeakGuard


def service(port, time=1):
    return seen("Service", "web", spec={"port": port}, time=time)


def spec(number):
    return Job(scenario=fresh("Note note", [{"path": ["spec", f"field{number}"], "value": 1}]))


class Remembering:
    """Once a process has served the leaking spec, each Service gets another port: that spec's own first."""

    twin = SCENARIO

    def __init__(self, leaking, port=80):
        self.stage = SimpleNamespace(expected=expecting(*(recording(PLAIN, [service(80)]) for _ in range(2))))
        self._leaking = spec(leaking).scenario.actions[0]
        self._port = self._first_port = port

    def run(self, jobs):
        if jobs[0].on_new_pods:
            self._port = self._first_port
        if any(self._leaking in job.scenario.actions for job in jobs):
            self._port = 9121
            self.stage.expected.background = ["Service.spec.port"] * (len(jobs) > 1)  # as its twin would show
        return [self._run(job) for job in jobs]

    def _run(self, job):
        changes = [service(80), service(self._port, time=2 if self._leaking in job.scenario.actions else 3)]
        steps = [StepEnded(time=0, text=""), StepEnded(time=5, text="alike", like=SCENARIO.name)]
        return Recording(job, history(*steps, *changes))


@pytest.mark.parametrize("seed", range(10))
def test_only_the_spec_that_leaks_is_blamed_for_it(seed):
    chance = random.Random(seed)
    jobs = [spec(number) for number in range(chance.randint(2, 40))]
    leaking = chance.randrange(len(jobs))
    build = Remembering(leaking)
    guard = LeakGuard(build)

    runs = guard.run(jobs)
    runs += [guard.run([Job(scenario=suspect)])[0] for suspect in guard.suspects]

    assert [run.job for run in runs[: len(jobs)]] == jobs
    blamed = [run.job.scenario.name for run in runs if symptoms.of(run, build.stage.expected).symptoms]
    assert blamed == [f"{jobs[leaking].scenario.name} and undone"]


@pytest.mark.parametrize("port", [80, 81], ids=["no leak", "it differs in any process"])
def test_without_a_leak_every_field_is_still_compared(port):
    build = Remembering(leaking=None, port=port)
    guard = LeakGuard(build)

    guard.run([spec(number) for number in range(5)])

    assert (guard.suspects, build.stage.expected.not_compared) == ([], [])
