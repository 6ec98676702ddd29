"""pytest-xdist: how many workers there are, what each runs, and on which cluster."""

import contextlib
import fnmatch
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.plugin import _compat, turns
from pytest_spurconform.plugin.state import requirement_of
from pytest_spurconform.profiles import registry
from pytest_spurconform.run import room, shares
from pytest_spurconform.run.config import RunConfig
from pytest_spurconform.run.session import Session

_KEY = "spurconform_cluster"
_LANES_KEY = "spurconform_lanes"
_ALONE_KEY = "spurconform_alone"
# In the reference's seconds. It is bound by the processor, whereas a real build waits for its own timers.
_SHORTEST_PART = 2
_SHORTEST_PART_OF_REFERENCE = 100


def start(config: pytest.Config, session: Session, own_paths: Sequence[str]) -> None:
    """Most of a run is waiting, so unless -n says otherwise, requirements overlap."""
    if config.option.collectonly:
        return
    if may_choose_workers(config) and not is_narrowed(config) and not _holds_own_tests(config, own_paths):
        lanes = _lanes(session.config, workers_worth_having(session.config))
        if len(lanes) > 1:
            turns.start_workers(config, len(lanes))
    else:
        lanes = _lanes(session.config, _compat.worker_count(config)) if _compat.has_workers(config) else []
    if _compat.has_workers(config):
        config.pluginmanager.register(Controller(session, config, lanes))


def may_choose_workers(config: pytest.Config) -> bool:
    option = config.option
    is_watched = option.usepdb or option.collectonly or option.capture == "no"
    is_measured = getattr(option, "cov_source", None)  # pytest-cov has already settled on one process
    return _compat.is_worker_count_open(config) and not (is_watched or is_measured)


def is_narrowed(config: pytest.Config) -> bool:
    """By something that only collection can work out."""
    return bool(config.option.keyword or getattr(config.option, "lf", False))


def _holds_own_tests(config: pytest.Config, paths: Sequence[str]) -> bool:
    """Those may not be safe to run side by side, and nothing has been collected yet that could tell."""

    def fits(name: str, setting: str) -> bool:
        return any(fnmatch.fnmatch(name, Path(pattern).name) for pattern in config.getini(setting))

    for given in paths:
        path = config.invocation_params.dir / given.partition("::")[0]
        if not path.is_dir() and not registry.suite_module(path):
            return True
        for folder, subfolders, files in os.walk(path):
            subfolders[:] = [name for name in subfolders if not fits(name, "norecursedirs")]
            if "pyvenv.cfg" in files:
                subfolders.clear()
            if any(
                fits(name, "python_files") and not registry.suite_module(Path(folder, name)) for name in files
            ):
                return True
    return False


def workers_worth_having(run: RunConfig) -> int:
    """More only add work for the reference, and for a profile whose every part first repeats its baselines."""
    if run.profiles == ["operator"]:
        return room.batching_workers()
    real = [name for name in run.profiles if not run.target.profiles[name].is_borrowed]
    mostly_waits = any(not registry.get(name).simulates_workloads for name in real)
    return room.most_workers() if mostly_waits else room.busy_workers()


def _lanes(run: RunConfig, workers: int) -> list[shares.Lane]:
    profiles: defaultdict[str, dict[str, float]] = defaultdict(dict)
    groups: defaultdict[tuple[str, object], dict[str, float]] = defaultdict(dict)
    for id, seconds in run.expected_seconds().items():
        profile = registry.get(run.catalogue[id].profile)
        lane = next(
            (lane for lane in profile.lanes if id in (f"{profile.prefix}-{number}" for number in lane)), ()
        )
        groups[profile.name, tuple(lane) if profile.lanes else id][id] = seconds
    for (name, _), group in groups.items():
        profiles[name][" ".join(group)] = sum(group.values())
    shortest_part = {
        name: _SHORTEST_PART_OF_REFERENCE if run.target.profiles[name].is_borrowed else _SHORTEST_PART
        for name in profiles
    }
    # Simulated Nodes are seen by all, so on a shared cluster such a profile keeps the others waiting.
    is_cheap = provide.is_cheap_to_start(run.options)
    alone = [name for name in profiles if is_cheap and registry.get(name).simulates_workloads]
    whole = shares.lanes(profiles, workers, shortest_part={}, alone=alone)
    split = shares.lanes(profiles, workers, shortest_part=shortest_part, alone=alone)
    chosen = split if split != whole and provide.can_overlap_builds(run.options) else whole
    return [shares.Lane(frozenset(" ".join(lane.ids).split()), lane.is_alone) for lane in chosen]


class Controller:
    """Starts the shared cluster while the workers collect, and tells them of it before the first test is sent."""

    def __init__(self, session: Session, config: pytest.Config, lanes: list[shares.Lane]) -> None:
        self._session = session
        self._lanes = lanes
        held = contextlib.ExitStack()
        config.add_cleanup(held.close)
        self._notice = held.enter_context(processes.scratch_folder()) / "cluster"

    def pytest_configure_node(self, node: Any) -> None:
        given = _compat.worker_input(node)
        given[_KEY] = str(self._notice)
        given[_LANES_KEY] = [sorted(lane.ids) for lane in self._lanes]
        given[_ALONE_KEY] = [id for lane in self._lanes if lane.is_alone for id in lane.ids]

    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        catalogue = self._session.config.catalogue
        groups = {_short(catalogue[id].test): min(lane.ids) for lane in self._lanes for id in lane.ids}
        return _compat.scheduler_by_group(config, log, lambda nodeid: groups.get(_short(nodeid)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        if self._lanes and all(lane.is_alone for lane in self._lanes):
            return
        try:
            self._notice.write_text(self._session.start_cluster().dumps())
        except HarnessError as error:
            self._notice.with_suffix(".error").write_text(str(error))


def _short(test: str) -> str:
    """A test's own name, which is all that a node id is sure to hold."""
    return test.partition("[")[0].rpartition("::")[2].rpartition(".")[2]


class Worker:
    """Takes the shared cluster, unless its first test needs its own. With none given, the session starts one."""

    def __init__(self, session: Session, config: pytest.Config) -> None:
        self._session = session
        self._notice = _compat.worker_input(config).get(_KEY)
        session.config.lanes = _compat.worker_input(config).get(_LANES_KEY, [])
        self._alone = _compat.worker_input(config).get(_ALONE_KEY, [])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        if self._notice is None:
            return
        notice = Path(self._notice)
        self._notice = None
        requirement = requirement_of(item)
        if notice.with_suffix(".error").exists():
            self._session.cluster_failure = HarnessError(notice.with_suffix(".error").read_text())
        elif notice.exists() and not (requirement and requirement.id in self._alone):
            self._session.cluster = ClusterInfo.loads(notice.read_text())
