"""Specs that a process remembers, with a build that needs no cluster."""

import contextlib
import random
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from histories import history, seen
from runs import PLAIN, SCENARIO, expecting, recording

from pytest_spurconform import cli
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.engine import stored, symptoms
from pytest_spurconform.engine.recording import Job, Recording
from pytest_spurconform.engine.verdict import Verdict
from pytest_spurconform.history.records import StepEnded
from pytest_spurconform.profiles.operator import generated
from pytest_spurconform.profiles.operator.generated_spec import fresh
from pytest_spurconform.profiles.operator.leaks import LeakGuard


def service(port, time=1):
    return seen("Service", "web", spec={"port": port}, time=time)


def spec(number):
    return Job(scenario=fresh("Note note", [{"path": ["spec", f"field{number}"], "value": 1}]))


class Remembering:
    """Once a process has served the leaking spec, each Service gets another port: that spec's own first."""

    twin = SCENARIO
    has_restarted = fails_to_restart = False

    def __init__(self, leaking, port=80):
        self.stage = MagicMock(expected=expecting(*(recording(PLAIN, [service(80)]) for _ in range(2))))
        self._leaking = spec(leaking).scenario.actions[0]
        self._port = self._first_port = port

    def run(self, jobs):
        if jobs[0].on_new_pods:
            self._port = self._first_port
            self.has_restarted = True
        if any(self._leaking in job.scenario.actions for job in jobs):
            self._port = 9121
            self.stage.expected.background = ["Service.spec.port"] * (len(jobs) > 1)  # as its twin would show
        return [self._run(job) for job in jobs]

    def _run(self, job):
        changes = [service(80), service(self._port, time=2 if self._leaking in job.scenario.actions else 3)]
        steps = [StepEnded(time=0, text=""), StepEnded(time=5, text="alike", like=SCENARIO.name)]
        error = "no pod" if self.has_restarted and self.fails_to_restart else None
        return Recording(job, history(*steps, *changes), error=error)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("at_once", [True, False], ids=["in a batch", "one at a time"])
def test_only_the_spec_that_leaks_is_blamed_for_it(seed, at_once):
    chance = random.Random(seed)
    jobs = [spec(number) for number in range(chance.randint(2, 40))]
    leaking = chance.randrange(len(jobs))
    build = Remembering(leaking)
    guard = LeakGuard(build)

    build.twin = SCENARIO if at_once else None
    runs = guard.run(jobs) if at_once else [guard.run([job])[0] for job in jobs]
    guard.look_back(SCENARIO)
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


def test_broken_run_in_a_new_process_confirms_no_leak():
    build = Remembering(leaking=0)
    build.fails_to_restart = True

    LeakGuard(build).run([spec(0), spec(1)])

    assert build.stage.expected.leaked == []


@pytest.mark.parametrize("outcome", ["passed", "failed"])
def test_leak_that_no_spec_explains_is_no_pass(monkeypatch, outcome):
    monkeypatch.setattr(generated, "_edits", lambda _: iter([]))
    examiner = SimpleNamespace(
        expected=expecting(leaked=["Service.spec.port"]),
        leaks=SimpleNamespace(suspects=["a suspect"]),
        case=str,
        verdicts_of=lambda cases: dict.fromkeys(cases, Verdict(outcome)),
    )

    with (
        pytest.raises(HarnessError, match="another Service")
        if outcome == "passed"
        else contextlib.nullcontext()
    ):
        assert list(generated.paths(examiner)) == [["a suspect"]]


def test_leaked_field_can_be_ignored_like_any_other():
    file = Path(__file__).with_name("recordings") / "remembers-the-image/OP-23.json.gz"
    _, expected = stored.read(file)

    assert cli.main(["judge", str(file), *(f"--ignore={field}" for field in expected.leaked)]) == 0
