"""Starts the cluster before the first test, and ends it however the run ends."""

import contextlib
import gc
import signal
import threading

import pytest

from pytest_spurconform._base.errors import HarnessError
from pytest_spurconform.cluster import provide
from pytest_spurconform.plugin import _compat
from pytest_spurconform.plugin.state import profile_of
from pytest_spurconform.run.session import Session


class Lifecycle:
    def __init__(self, session: Session) -> None:
        self._session = session

    def pytest_report_header(self) -> list[str]:
        run = self._session.config
        return [f"spurconform: {notice}" for notice in (f"the target is {run.target_name}", *run.notices())]

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        config = session.config
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        if terminal and config.option.no_header and config.option.verbose >= 0:  # as under `spurconform run`
            terminal.write_line("\n".join(self.pytest_report_header()))
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)

            def restore() -> None:
                signal.signal(signal.SIGTERM, before)

            session.config.add_cleanup(restore)

    def pytest_collection_finish(self) -> None:
        # What is loaded by now stays. Each full collection would stall every thread to look at it again.
        gc.freeze()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        # Here, output is not captured, so a first download can show its progress.
        if session.config.option.collectonly or _compat.is_worker(session.config):
            return
        if provide.comes_from_fixture(self._session.config.options):
            return
        needed = {
            profile_of(item) for item in session.items if "spur_trial" in getattr(item, "fixturenames", ())
        }
        for profile in needed & self._session.config.target.profiles.keys():
            with contextlib.suppress(HarnessError):  # each test reports it
                self._session.check_programs(profile)
                self._session.start_cluster()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._session.close()
