"""What happens when the run, or the harness under it, dies."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pytest_spurconform import cli
from pytest_spurconform._base.paths import cache_dir
from pytest_spurconform._base.timings import poll

pytestmark = pytest.mark.cluster

CONTROL_PLANE = 5  # etcd, three programs of Kubernetes, and the relay to Services
WAITING_TEST = '''
from pathlib import Path
from pytest_spurconform import requirement

@requirement("SPUR-99", source="here")
def test_waits(spur, judge):
    """Expects what never comes."""
    Path("waiting").touch()
    judge.expect("a miracle", lambda: None, judge.timings["startup"] * 10)
'''


def processes_in(folder):
    """The command line of each process that works under `folder`, by id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found[int(process.name)] = (process / "cmdline").read_text()
    return found


@pytest.fixture
def waiting_run(tmp_path):
    (tmp_path / "test_waits.py").write_text(WAITING_TEST)
    (tmp_path / "tmp").mkdir()
    argv = [
        sys.executable,
        "-m",
        "pytest",
        "--spur-target=reference",
        "-k",
        "test_waits",
        "--spur-report=out",
    ]
    env = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    # A shell that ran us in the background would have left SIGINT ignored.
    run = subprocess.Popen(
        argv, cwd=tmp_path, env=env, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        assert poll(lambda: (tmp_path / "waiting").exists() or run.poll() is not None, 180)
        assert len(processes_in(tmp_path / "tmp")) == CONTROL_PLANE + 4  # two components and their proxies
        yield run
    finally:
        run.kill()
        run.wait()


def report_in(folder):
    return yaml.safe_load((folder / "out/report.yaml").read_text())


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name
)
def test_signal_leaves_nothing_behind(waiting_run, tmp_path, number):
    waiting_run.send_signal(number)

    assert waiting_run.wait(60) != 0
    assert poll(lambda: not processes_in(tmp_path) and not list((tmp_path / "tmp").iterdir()), 5)
    if number != signal.SIGKILL:
        assert report_in(tmp_path)["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    "victim",
    ["--listen-client-urls", "bin/kube-apiserver", "spurconform.proxy"],
    ids=["etcd", "API server", "proxy"],
)
def test_death_of_the_harness_is_never_blamed_on_the_build(waiting_run, tmp_path, victim):
    os.kill(
        next(pid for pid, argv in processes_in(tmp_path / "tmp").items() if victim in argv), signal.SIGKILL
    )

    assert waiting_run.wait(120) == pytest.ExitCode.TESTS_FAILED
    report = report_in(tmp_path)
    (result,) = (result for result in report["results"] if result["id"] == "SPUR-99")
    assert (report["verdict"], result["outcome"]) == ("inconclusive", "error")
    assert "has died" in result["reason"]


def test_kept_cluster_is_reused_without_its_mutant_and_goes_with_down(conform, tmp_path, monkeypatch):
    (tmp_path / "conda").symlink_to(cache_dir() / "conda")
    monkeypatch.setenv("SPURCONFORM_CACHE", str(tmp_path))
    try:
        first = conform("--spur-keep", "--spur-only=SPUR-2", "--spur-mutant=never-reregisters")
        kept = processes_in(tmp_path / "clusters")
        second = conform("--spur-keep", "--spur-only=SPUR-2")

        assert (first.outcomes["SPUR-2"], second.outcomes["SPUR-2"]) == ("failed", "passed")
        assert len(kept) == CONTROL_PLANE
        assert processes_in(tmp_path / "clusters") == kept
    finally:
        cli.main(["down"])
    assert not processes_in(tmp_path / "clusters")
