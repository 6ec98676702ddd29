"""pytest-xdist: one cluster for all workers, and each profile on one worker."""

import contextlib
from pathlib import Path
from typing import Any

import pytest
from xdist.scheduler import LoadScopeScheduling

from pytest_spurconform import profiles
from pytest_spurconform._base import processes
from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster.info import ClusterInfo
from pytest_spurconform.run.session import Session

_KEY = "spurconform_cluster"


class ByProfile(LoadScopeScheduling):  # type: ignore[misc]
    def _split_scope(self, nodeid: str) -> str:
        folder = Path(nodeid.partition("::")[0]).parent.name
        return folder if folder in profiles.known() else str(super()._split_scope(nodeid))


class Controller:
    """Starts the cluster while the workers collect, and tells them of it before the first test is sent."""

    def __init__(self, run: Session, config: pytest.Config) -> None:
        self._run = run
        held = contextlib.ExitStack()
        config.add_cleanup(held.close)
        self._notice = held.enter_context(processes.scratch_folder()) / "cluster"

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_KEY] = str(self._notice)

    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> ByProfile:
        return ByProfile(config, log)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        try:
            self._notice.write_text(self._run.start_cluster().dumps())
        except HarnessError as error:
            self._notice.with_suffix(".error").write_text(str(error))


class Worker:
    def __init__(self, run: Session, config: Any) -> None:
        self._run, self._notice = run, config.workerinput.get(_KEY)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> None:
        if self._notice:
            notice, self._notice = Path(self._notice), None
            if notice.exists():
                self._run.cluster = ClusterInfo.loads(notice.read_text())
            else:
                self._run.failures[""] = HarnessError(notice.with_suffix(".error").read_text())
