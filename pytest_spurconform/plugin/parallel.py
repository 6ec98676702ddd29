"""pytest-xdist: one cluster for all workers, and each profile on one worker."""

import contextlib
import fnmatch
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import provide
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.plugin import _compat
from pytest_spurconform.plugin.state import profile_of
from pytest_spurconform.profiles import registry
from pytest_spurconform.run.session import Session

_KEY = "spurconform_cluster"
_MOST_WORKERS = 4  # each costs memory, and more do not shorten the longest profile


def start(config: pytest.Config, session: Session, own_paths: Sequence[str]) -> None:
    """Most of a run is waiting, so unless -n says otherwise, the profiles overlap."""
    run = session.config
    busy = {requirement.profile for requirement in run.catalogue.values() if run.is_selected(requirement)}
    if len(busy) > 1 and _may_choose_workers(config) and not _holds_own_tests(config, own_paths):
        _compat.start_workers(config, min(len(busy), _MOST_WORKERS))
    if _compat.has_workers(config) and not config.option.collectonly:
        config.pluginmanager.register(Controller(session, config))


def _may_choose_workers(config: pytest.Config) -> bool:
    option = config.option
    is_narrowed = option.keyword or getattr(option, "lf", False)
    is_watched = option.usepdb or option.collectonly or option.capture == "no"
    is_measured = getattr(option, "cov_source", None)  # pytest-cov has already settled on one process
    return _compat.is_worker_count_open(config) and not (is_narrowed or is_watched or is_measured)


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


class Controller:
    """Starts the cluster while the workers collect, and tells them of it before the first test is sent."""

    def __init__(self, session: Session, config: pytest.Config) -> None:
        self._session = session
        held = contextlib.ExitStack()
        config.add_cleanup(held.close)
        self._notice = held.enter_context(processes.scratch_folder()) / "cluster"

    def pytest_configure_node(self, node: Any) -> None:
        _compat.worker_input(node)[_KEY] = str(self._notice)

    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        profiles = {_short(one.test): one.profile for one in self._session.config.catalogue.values()}
        return _compat.scheduler_by_group(config, log, lambda nodeid: profiles.get(_short(nodeid)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        try:
            self._notice.write_text(self._session.start_cluster().dumps())
        except HarnessError as error:
            self._notice.with_suffix(".error").write_text(str(error))


def _short(test: str) -> str:
    """A test's own name, which is all that a node id is sure to hold."""
    return test.partition("[")[0].rpartition("::")[2].rpartition(".")[2]


class Worker:
    def __init__(self, session: Session, config: pytest.Config) -> None:
        self._session = session
        self._notice = _compat.worker_input(config).get(_KEY)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        if self._notice is None:
            return
        notice = Path(self._notice)
        self._notice = None
        if not notice.exists():
            self._session.cluster_failure = HarnessError(notice.with_suffix(".error").read_text())
        elif not self._needs_a_cluster_to_itself(item):
            self._session.cluster = ClusterInfo.loads(notice.read_text())

    def _needs_a_cluster_to_itself(self, item: pytest.Item) -> bool:
        """On `local`, a profile with simulated Nodes would keep all the others waiting."""
        profile = registry.profiles().get(profile_of(item))
        may_start_one = self._session.cluster_kind == "local" and provide.can_start_several(
            self._session.config.options
        )
        return bool(profile and profile.simulates_workloads and may_start_one)
