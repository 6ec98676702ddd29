"""A trial's clean-up, and the stalls that it notices, on a real control plane."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

from pytest_spurconform import HarnessError, Hole, Nonconformance, Stall, Trial
from pytest_spurconform._base.options import Options
from pytest_spurconform.deploy.sidecar import SIDECAR
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.session import Session

pytestmark = pytest.mark.cluster

TARGET = """
apiVersion: spurconform/v1
kind: Target
implementation: {organization: tests, project: sleeper, version: "1"}
profiles:
  custom:
    timings: {reaction: 10s, cleanup: 1s, window: 200ms}
    components:
      sleeper: {command: [sh, -c, "sleep 600; true"]}
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    file = tmp_path_factory.mktemp("trial") / "target.yaml"
    file.write_text(TARGET)
    with contextlib.closing(Session(RunConfig(Options(target=str(file), cluster="local")))) as session:
        yield session


@pytest.fixture
def trial(session):
    with Trial(session.deployment("custom")) as trial:
        trial.deployment.start()
        yield trial


def config_map(name, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}


def fail_with(error):
    def step():
        raise error

    return step


def test_a_trial_needs_no_pytest():
    code = "import sys; from pytest_spurconform import Trial, Leadership; sys.exit('pytest' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_clean_up_goes_on_past_each_error_and_tells_of_it(trial):
    kube, undone = trial.deployment.kube, []
    node = trial.nodes.create()
    made = trial.objects.create(config_map("a"))
    trial.objects.adopt({"apiVersion": "no.such/v1", "kind": "Thing", "metadata": {"name": "b"}})
    trial.objects.at_end(lambda: undone.append("older"))
    trial.objects.at_end(fail_with(HarnessError("an undo broke")))
    trial.at_end(fail_with(HarnessError("a driver broke")))

    trial.close()

    assert (kube.nodes.get(node), kube.refresh(made), undone) == (None, None, ["older"])
    assert {"a driver broke", "an undo broke"} < set(trial.cleanup.problems)
    assert trial.deployment.needs_new_pods


def test_mistake_in_a_user_s_undo_is_raised_after_the_rest_is_done(session):
    with pytest.raises(ZeroDivisionError), Trial(session.deployment("custom")) as trial:
        node = trial.nodes.create()
        trial.objects.at_end(lambda: 1 / 0)

    assert trial.deployment.kube.nodes.get(node) is None


def test_object_whose_finalizer_nobody_drops_is_removed_by_force(trial):
    stuck = trial.objects.create(config_map("a", finalizers=["example.com/never"]))

    trial.close()

    assert (trial.deployment.kube.refresh(stuck), trial.cleanup.problems) == (None, [])


def test_rules_and_history_end_with_their_trial(trial):
    rule = trial.deployment["sleeper"].api.fail(500)
    trial.objects.watch("v1", "Namespace")
    trial.close()

    with Trial(trial.deployment) as second:
        second.require_sound(has_failed=False)
        assert (second.objects.watches, rule.fired) == ([], 0)
        assert "Fault" not in second.history.dumps()


def test_hole_leaves_neither_a_pass_nor_a_failure(trial):
    trial.history.append(Hole(time=0, until=time.monotonic(), reason="a watch expired"))

    for has_failed in (False, True):
        with pytest.raises(HarnessError, match="a watch expired"):
            trial.require_sound(has_failed=has_failed)


def pid_of(who, session, trial):
    if who in session.cluster.pids:
        return session.cluster.pids[who][0]
    container = SIDECAR if who == "proxy" else "sleeper"
    [pid] = trial.deployment.context.runtime.pids(trial.deployment["sleeper"].replica.pod, container)
    while who == "build" and (children := subprocess.getoutput(f"pgrep -P {pid}").split()):
        pid = int(children[0])
    return pid


@contextlib.contextmanager
def stopped(pid, seconds):
    os.kill(pid, signal.SIGSTOP)
    with subprocess.Popen(["sh", "-c", f"sleep {seconds}; kill -CONT {pid}"]) as waker:
        yield waker


@pytest.mark.parametrize("who", ["etcd", "kube-apiserver", "kube-controller-manager", "proxy", "build"])
def test_stall_keeps_a_window_open_and_leaves_no_failure(session, trial, who):
    judge = trial.judge
    with stopped(pid_of(who, session, trial), 2) as waker, pytest.raises(Nonconformance, match="woke"):
        judge.expect_never(
            "it sleeps", lambda: waker.poll() is not None and "it woke", judge.timings["window"]
        )

    assert trial.history.spans(Stall)
    with pytest.raises(HarnessError, match="stood still"):
        trial.require_sound(has_failed=True)
    trial.require_sound(has_failed=False)
    before = trial.deployment["sleeper"].replica
    with Trial(trial.deployment):
        assert before.is_leaving
