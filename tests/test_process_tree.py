"""Nothing that a component starts outlives it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform._base.timings import poll

PROGRAMS = Path(__file__).parent / "programs"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the local cluster needs Linux")


def daemons(file):
    return [sys.executable, PROGRAMS / "daemons.py", file]


def family(file):
    assert poll(file.exists, 60)
    pids = [int(pid) for pid in file.read_text().split()]
    assert living(pids) == pids
    return pids


def living(pids):
    return [pid for pid in pids if processes.birth(pid)]


@pytest.fixture
def start(tmp_path):
    trees = []

    def start(argv, log=None, env=os.environ):
        trees.append(processes.ProcessTree(argv, log or processes.Log(), env=env, cwd=tmp_path))
        return trees[-1]

    yield start
    for tree in trees:
        tree.kill()


def test_kill_ends_every_descendant_and_nothing_else(start, tmp_path):
    tree = start(daemons(tmp_path / "ours"))
    start(daemons(tmp_path / "others"))
    ours = family(tmp_path / "ours")
    others = family(tmp_path / "others")

    tree.kill()

    assert tree.pid == ours[0]
    assert living(ours + others) == others


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_descendants_end_with_the_program(start, tmp_path, number):
    tree = start(daemons(tmp_path / "pids"))
    pids = family(tmp_path / "pids")

    tree.signal(number)

    assert tree.popen.wait(60) == 128 + number
    assert living(pids) == []


def test_stopped_program_can_be_killed(start, tmp_path):
    tree = start(daemons(tmp_path / "pids"))
    pids = family(tmp_path / "pids")

    tree.signal(signal.SIGSTOP)
    assert poll(lambda: "(stopped)" in Path(f"/proc/{tree.pid}/status").read_text(), 60)
    tree.kill()

    assert living(pids) == []


def test_descendants_end_when_the_harness_is_killed(tmp_path):
    with subprocess.Popen(
        [sys.executable, PROGRAMS / "holds_tree.py", *daemons(tmp_path / "pids")]
    ) as harness:
        try:
            pids = family(tmp_path / "pids")
        finally:
            harness.kill()

    assert poll(lambda: not living(pids), 60)


def test_program_keeps_its_status_output_and_environment(start):
    log = processes.Log()
    tree = start(["/bin/sh", "-c", 'echo "$A $LC_CTYPE." >&2; exit 7'], log, env={"A": "a"})

    assert tree.popen.wait(60) == 7
    assert poll(lambda: str(log), 60) == "a .\n"


def test_missing_program_is_named(start):
    with pytest.raises(HarnessError, match=r"cannot run /no/such/program: .*No such file"):
        start(["/no/such/program"])
