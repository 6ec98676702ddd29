"""A pytest plugin for ci/stall-soak: at one step of each test, stops one of the run's own processes for a while."""

import json
import os
import random
import signal
import subprocess
import threading
from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_spurconform import History, Step, Trial
from pytest_spurconform.deploy.sidecar import SIDECAR
from pytest_spurconform.history.records import Record
from pytest_spurconform.plugin.state import SESSION, TRIAL, requirement_of

VICTIMS = ("etcd", "kube-apiserver", "proxy", "pytest", "build")
_SHARE_LEFT_ALONE = 0.1
_LATEST_STEP = 7


def _processes(victim: str, item: pytest.Item, trial: Trial, choose: random.Random) -> list[int]:
    cluster = item.config.stash[SESSION].start_cluster()
    if victim in cluster.pids:
        return [cluster.pids[victim][0]]
    if victim == "pytest":
        return [os.getpid()]
    runtime = trial.deployment.context.runtime
    running = [
        runtime.pids(replica.pod, SIDECAR if victim == "proxy" else component.container) or []
        for component in trial.deployment.components.values()
        for replica in component.replicas
    ]
    return choose.choice(list(filter(None, running)) or [[]])


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    choose = random.Random(f"{os.environ['SOAK_SEED']} {item.name}")
    victim = choose.choice(VICTIMS)
    seconds = round(choose.choice([choose.uniform(0.1, 1), choose.uniform(1, 4), choose.uniform(4, 12)]), 2)
    steps_left = -1 if choose.random() < _SHARE_LEFT_ALONE else choose.randint(1, _LATEST_STEP)
    trial = item.stash[TRIAL]
    requirement = requirement_of(item)
    assert trial and requirement
    wakers = []
    append = History.append

    def append_and_stall(history: History, record: Record, *, wire_bytes: int = 0) -> None:
        nonlocal steps_left
        append(history, record, wire_bytes=wire_bytes)
        if not isinstance(record, Step) or threading.current_thread() is not threading.main_thread():
            return
        steps_left -= 1
        for pid in _processes(victim, item, trial, choose) if steps_left == 0 else []:
            with Path(os.environ["SOAK_STALLS"]).open("a") as log:
                print(json.dumps([requirement.id, victim, seconds, record.text]), file=log)
            wakers.append(subprocess.Popen(["sh", "-c", f"sleep {seconds}; kill -CONT {pid} 2>/dev/null"]))
            os.kill(pid, signal.SIGSTOP)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(History, "append", append_and_stall)
        try:
            yield
        finally:
            for waker in wakers:
                waker.wait()
