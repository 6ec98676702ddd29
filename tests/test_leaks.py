"""Specs that a process remembers, with a build that needs no cluster."""

import random
from types import SimpleNamespace

import pytest
from histories import history, seen
from runs import PLAIN, SCENARIO, expecting, recording

from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.history.records import StepEnded
from pytest_spurconform.profiles.operator.generated_spec import fresh
from pytest_spurconform.profiles.operator.leaks import LeakGuard


def service(port):
    return seen("Service", "web", spec={"port": port})


class Forgetful:
    """Once it has served a spec whose number is in `leaking`, every Service of that process has another port."""

    twin = SCENARIO

    def __init__(self, leaking, port=80):
        self.deployment = SimpleNamespace(needs_new_pods=False)
        expected = expecting(*(recording(PLAIN, [service(80)]) for _ in range(2)))
        self.stage = SimpleNamespace(expected=expected, observer=SimpleNamespace(deployment=self.deployment))
        self.batches = 0
        self._leaking = leaking
        self._port = self._first_port = port

    def company(self, job):
        return "generated"

    def run(self, jobs):
        self.batches += 1
        if self.deployment.needs_new_pods or jobs[0].on_new_pods:
            self.deployment.needs_new_pods = False
            self._port = self._first_port
        if any(job in map(spec, self._leaking) for job in (Job(scenario=one.scenario) for one in jobs)):
            self._port = 9121
            self.stage.expected.background = ["Service.spec.port"] * (len(jobs) > 1)
        steps = [StepEnded(time=0, text=""), StepEnded(time=5, text="alike", like=SCENARIO.name)]
        return [Recording(job, history(*steps, service(self._port)), notes=[self._port]) for job in jobs]


def spec(number):
    return Job(scenario=fresh("Note note", [{"path": ["spec", f"field{number}"], "value": 1}]))


@pytest.mark.parametrize("seed", range(20))
def test_only_the_leaking_specs_meet_their_leak(seed):
    chance = random.Random(seed)
    jobs = [spec(number) for number in range(chance.randint(4, 40))]
    leaking = sorted(chance.sample(range(len(jobs)), chance.randint(1, 3)))
    build = Forgetful(leaking)
    guard = LeakGuard(build)

    runs = guard.run(jobs)

    assert [run.job.scenario for run in runs] == [job.scenario for job in jobs]
    assert [number for number, run in enumerate(runs) if run.notes != [80]] == leaking
    assert [number for number, job in enumerate(jobs) if not guard.company(job)] == leaking
    assert build.stage.expected.background == []


def test_known_leak_does_not_reach_the_next_run():
    guard = LeakGuard(Forgetful([0]))
    guard.run([spec(0), spec(1)])

    assert [guard.run([spec(number)])[0].notes for number in (0, 1)] == [[9121], [80]]


@pytest.mark.parametrize(
    ("port", "batches"), [(80, 1), (81, 2)], ids=["no leak", "it differs in any process"]
)
def test_batch_is_not_halved_in_vain(port, batches):
    build = Forgetful([], port)

    LeakGuard(build).run([spec(number) for number in range(20)])

    assert build.batches == batches
