"""Selects requirements, and turns each test's ending into a result. Under xdist this runs in the workers."""

import contextlib
import signal
import threading
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_spurconform import profiles
from pytest_spurconform._base.errors import HarnessError, NotStarted
from pytest_spurconform._base.paths import SUITES
from pytest_spurconform.deploy.deployment import Deployment
from pytest_spurconform.plugin import outcomes
from pytest_spurconform.plugin.recorder import blank_result
from pytest_spurconform.report import text
from pytest_spurconform.run import provenance
from pytest_spurconform.run.session import Session
from pytest_spurconform.testing.objects import Objects
from pytest_spurconform.testing.requirement import import_suite, requirement_of

SESSION = pytest.StashKey[Session]()
DEPLOYMENT = pytest.StashKey[Deployment]()
OBJECTS = pytest.StashKey[Objects]()


def profile_of(item: pytest.Item) -> str:
    if marker := item.get_closest_marker("spur_profile"):
        return str(marker.args[0])
    requirement = requirement_of(item)
    return requirement.profile if requirement else profiles.CUSTOM


class SuiteModule(pytest.Module):
    """Imported by the name that it has in a wheel, wherever its file is."""

    def _getobj(self) -> Any:
        return import_suite(self.path.resolve())


class Hooks:
    def __init__(self, run: Session) -> None:
        self._run, self._plan = run, run.config
        self._cases: Counter[str] = Counter()  # how many tests each requirement has

    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.Module | None:
        is_suite = module_path.resolve().is_relative_to(SUITES)
        return SuiteModule.from_parent(parent, path=module_path) if is_suite else None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if requirement := requirement_of(item):
            self._cases[requirement.id] += 1

    @pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        order = {id: place for place, id in enumerate(self._plan.catalogue)}
        kept: list[pytest.Item] = []
        dropped: list[pytest.Item] = []
        for item in items:
            requirement = requirement_of(item)
            is_wanted = self._plan.is_selected(requirement) if requirement else not self._plan.only
            (kept if is_wanted else dropped).append(item)
        if dropped:
            config.hook.pytest_deselected(items=dropped)
        items[:] = sorted(
            kept, key=lambda item: order.get(getattr(requirement_of(item), "id", ""), len(order))
        )

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)

            def restore() -> None:
                signal.signal(signal.SIGTERM, before)

            session.config.add_cleanup(restore)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        # Here, output is not captured, so a first download can show its progress.
        needy = {
            profile_of(item) for item in session.items if "deployment" in getattr(item, "fixturenames", ())
        }
        if not (session.config.option.collectonly or hasattr(session.config, "workerinput")):
            for profile in needy & self._plan.target.profiles.keys():
                with contextlib.suppress(HarnessError):  # each test reports it
                    self._run.check_programs(profile)
                    self._run.start_cluster()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if (requirement := requirement_of(item)) and (why := self._plan.why_not_applicable(requirement)):
            pytest.skip(why)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        deployment = item.stash.get(DEPLOYMENT, None)
        if deployment:
            deployment.has_reached_a_test = True
        try:
            yield
        except (AssertionError, pytest.fail.Exception):
            if deployment and (doubt := outcomes.doubt(deployment, has_failed=True)):
                raise doubt from None
            raise
        if deployment and (doubt := outcomes.doubt(deployment, has_failed=False)):
            raise doubt

    @pytest.hookimpl(wrapper=True, trylast=True)  # innermost, so that Secrecy comes next
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        error = call.excinfo.value if call.excinfo else None
        deployment, requirement = item.stash.get(DEPLOYMENT, None), requirement_of(item)
        if deployment and report.failed:
            deployment.is_spoiled = True
        if isinstance(error, HarnessError):
            report.longrepr = text.printable(str(error))
            report.spur_error = True  # type: ignore[attr-defined]
            if deployment and isinstance(error, NotStarted) and not deployment.has_reached_a_test:
                self._run.failures[deployment.profile.name] = error
        if requirement:
            entry = blank_result(self._plan, requirement).model_dump()
            report.spur_case = [entry, self._cases[requirement.id]]  # type: ignore[attr-defined]
        if requirement is None or (call.when != "call" and error is None):
            return report

        blank = blank_result(self._plan, requirement)
        result = (
            blank
            if blank.outcome == "not-applicable"
            else outcomes.judged(blank, error, may_fail=call.when == "call")
        )
        result.seconds = round(call.duration, 2)
        carried: dict[str, Any] = {}
        if deployment:
            outcomes.add_evidence(result, deployment, item.stash.get(OBJECTS, None))
            origins = provenance.origins(self._plan, requirement.profile, deployment)
            carried = {"version": deployment.version, "origins": [origin.model_dump() for origin in origins]}
            carried["client"] = provenance.client_version(deployment)
        if result.outcome in ("failed", "error"):
            result.rerun = self._plan.rerun_command(requirement)
            report.longrepr = text.explain(result)
            report.spur_error = result.outcome == "error"  # type: ignore[attr-defined]
        if result.outcome == "failed" and result.known_failure:
            report.outcome, report.wasxfail = "skipped", result.known_failure
        report.spurconform = {"result": result.model_dump(), **carried}  # type: ignore[attr-defined]
        return report

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("error", "E", "ERROR") if report.failed and getattr(report, "spur_error", False) else None

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._run.close()
