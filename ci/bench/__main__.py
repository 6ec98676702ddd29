"""Measures the other profiles' figures of docs/performance.md, as medians: `python ci/bench RUNS`."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from meter import measure

from pytest_spurconform._base import processes, tools
from pytest_spurconform._base.options import DEFAULT_VERSION, Options
from pytest_spurconform._base.paths import ROOT, cache_dir
from pytest_spurconform.cluster import kept
from pytest_spurconform.cluster.kind import images
from pytest_spurconform.cluster.local import control_plane

RUNS = int(sys.argv[1]) if sys.argv[1:] else 3
SHORT_RUNS = RUNS + 4  # for what takes seconds: those vary most, and the first one fills the caches
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
EVERYTHING = [*PYTEST, "-m", "conformance"]
EDITION_1 = [*EVERYTHING, "--spur-edition=1"]
ONE = [*EVERYTHING, "--spur-only=SPUR-2"]
ONE_KEPT = [*ONE, "--spur-keep"]


def median(once: Callable[[], float], runs: int = RUNS) -> float:
    return statistics.median(once() for _ in range(runs))


def seconds(argv: list[str], cwd: Path = ROOT) -> float:
    began = time.monotonic()
    processes.run(argv, cwd=cwd)
    return time.monotonic() - began


def peak_megabytes(argv: list[str]) -> float:
    with processes.scratch_folder() as folder:
        return measure(argv, ROOT, folder / "output.txt").megabytes


def floor() -> float:
    """etcd and kube-apiserver from start to ready, with etcd's own election timing and disk syncs."""
    flags, tuning = control_plane._etcd_flags, ("heartbeat-interval", "election-timeout", "unsafe-no-fsync")
    binaries = control_plane.find_binaries(DEFAULT_VERSION, None)

    def bare(*urls: str) -> dict[str, object]:
        return {flag: value for flag, value in flags(*urls).items() if flag not in tuning}

    with mock.patch.object(control_plane, "_etcd_flags", bare), processes.scratch_folder() as folder:
        began = time.monotonic()
        with control_plane.running(binaries, folder):
            return time.monotonic() - began


def inside(test: str, folder: Path) -> dict[str, float]:
    """What a test of measurements.py found, and the memory of its run."""
    os.environ["BENCH_RESULT"] = str(result := folder / "result.json")
    memory = peak_megabytes(
        [*PYTEST, f"{Path(__file__).parent}/measurements.py::{test}", "--spur-target=reference"]
    )
    return {"memory": memory, **json.loads(result.read_text())}


def show(what: str, value: float, unit: str) -> None:
    print(f"{what:<58}{value:8.1f} {unit}", flush=True)


def compare(what: str, value: float, unit: str, baseline: float) -> None:
    print(f"{what:<58}{value:8.1f} {unit:<3} {value / baseline:.2f} x {baseline:.1f}", flush=True)


def on_local(folder: Path) -> None:
    show("floor: bare etcd and kube-apiserver", base := median(floor, SHORT_RUNS), "s")
    compare("one requirement, new cluster", median(lambda: seconds(ONE), SHORT_RUNS), "s", base)
    (folder / "conda").symlink_to(cache_dir() / "conda")
    os.environ["SPURCONFORM_CACHE"] = str(folder)  # so that no cluster of the user's is reused or removed
    seconds(ONE_KEPT)
    compare("one requirement, kept cluster", median(lambda: seconds(ONE_KEPT), SHORT_RUNS), "s", base)
    list(kept.remove_all())
    compare("edition 1 on local", median(lambda: seconds(EDITION_1)), "s", base)
    show("peak memory of that run", median(lambda: peak_megabytes(EDITION_1)), "MB")
    compare("every profile on local", median(lambda: seconds(EVERYTHING)), "s", base)

    (folder / "test_unrelated.py").write_text("def test_it(): pass")
    for what, plugins in {
        "our plugin": ["spurconform"],
        "it, xdist and allure": ["spurconform", "xdist", "xdist.looponfail", "allure_pytest"],
    }.items():
        without = [*PYTEST, *(f"-pno:{plugin}" for plugin in plugins)]
        added = median(lambda: seconds(PYTEST, folder) - seconds(without, folder), 15)  # noqa: B023
        show(f"added to an unrelated run by {what}", added * 1000, "ms")

    latency = inside("test_latency", folder)
    for wire in ("API", "gRPC"):
        show(f"added to a request by the {wire} proxy", latency[wire] * 1000, "ms")
    small, large = ([inside(f"test_nodes[{count}]", folder) for _ in range(RUNS)] for count in (100, 1000))
    for key, unit in (("seconds", "s"), ("memory", "MB")):
        few, many = (statistics.median(run[key] for run in runs) for runs in (small, large))
        show(f"100 nodes, forgotten and registered again: {key}", few, unit)
        compare(f"1,000 nodes: {key}", many, unit, few)


def empty_kind_cluster(folder: Path) -> float:
    given = dict(
        option.removeprefix("--spur-").split("=", 1) for option in os.environ["KIND_OPTIONS"].split()
    )
    image = images.node_image(Options(k8s=given.get("k8s"), node_image=given.get("node-image")))
    (folder / "test_empty.py").write_text("def test_it(kind_cluster): pass")
    name, kind = f"bench-{os.getpid()}", str(tools.find("kind"))
    argv = [
        *PYTEST,
        "-pno:spurconform",
        "-oaddopts=",
        f"--cluster-name={name}",
        "--keep-cluster",
        f"--kind-image={image}",
        f"--kind-bin={kind}",
    ]
    try:
        with mock.patch.dict(os.environ, PYTEST_ADDOPTS=""):
            return seconds(argv, folder)
    finally:
        processes.run([kind, "delete", "cluster", f"--name={name}", f"--kubeconfig={folder / 'none'}"])


def on_kind(folder: Path) -> None:
    show("pytest-kind's empty one-node cluster", base := median(lambda: empty_kind_cluster(folder)), "s")
    compare("edition 1 on kind", median(lambda: seconds(EDITION_1)), "s", base)


os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a warm cache includes byte code
with processes.scratch_folder() as scratch:
    (on_kind if "KIND_OPTIONS" in os.environ else on_local)(scratch)
